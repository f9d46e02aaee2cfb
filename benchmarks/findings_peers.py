"""Run medspaCy or SetFit on the task that `findings.py --write-task` wrote.

    python benchmarks/findings_peers.py medspacy|setfit TASK PREDICTIONS

Run it with the Python of the peer's own environment: it does not import clinembed.
`findings.py --peers` scores the predictions.
"""

import argparse
import json
import re
import tempfile
import time
from pathlib import Path
from typing import Any

_HEADINGS = {"COMPARISON": False, "INDICATION": False, "FINDINGS": True, "IMPRESSION": True}


def run_medspacy(task: dict[str, Any]) -> dict[str, Any]:
    """It gets our keywords and Open-i's headings. As in our rule, an uncertain mention counts."""
    import medspacy
    from loguru import logger
    from medspacy.ner import TargetRule
    from medspacy.section_detection import SectionRule

    logger.remove()  # the sentence splitter logs every token, which would slow it unfairly
    nlp = medspacy.load()
    sections = nlp.add_pipe("medspacy_sectionizer", config={"rules": None})
    sections.add([SectionRule(f"{heading}:", heading) for heading in _HEADINGS])
    for name, keywords in task["keywords"].items():
        for keyword in keywords:
            words = [word.replace("*", r"\w*") for word in keyword.split()]
            pattern = [{"LOWER": {"REGEX": f"^{word}$"}} for word in words]
            nlp.get_pipe("medspacy_target_matcher").add(TargetRule(keyword, name, pattern=pattern))

    def counts(mention: Any) -> bool:
        said = mention._
        denied = said.is_negated or said.is_historical or said.is_hypothetical or said.is_family
        return not denied and _HEADINGS.get(said.section_category, True)

    def label(texts: list[str]) -> list[list[bool]]:
        found = [{m.label_ for m in report.ents if counts(m)} for report in nlp.pipe(texts)]
        return [[name in names for name in task["keywords"]] for names in found]

    start = time.process_time()
    plain = label(task["texts"])
    rate = len(plain) / (time.process_time() - start)
    # ConText reads "FINDINGS: No ..." as a field's answer, and the "No" then negates nothing more.
    heading = re.compile(rf"^({'|'.join(_HEADINGS)}): ", re.MULTILINE)
    whole = label([heading.sub("\\1:\n", text) for text in task["whole"]])
    return {"peer": "medspacy", "plain": plain, "whole": whole, "rate": rate}


def run_setfit(task: dict[str, Any], steps: int, learning_rate: float) -> dict[str, Any]:
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    train, test = ([task["texts"][row] for row in task[part]] for part in ("train", "test"))
    predicted, seconds = {}, {}
    for name, labels in task["labels"].items():
        model = SetFitModel.from_pretrained(
            "sentence-transformers/all-MiniLM-L6-v2", head_params={"class_weight": "balanced"}
        )
        start = time.process_time()
        with tempfile.TemporaryDirectory() as scratch:
            settings = TrainingArguments(
                output_dir=scratch,
                batch_size=8,
                max_steps=steps,
                body_learning_rate=learning_rate,
                save_strategy="no",
                report_to="none",
                show_progress_bar=False,
            )
            examples = Dataset.from_dict({"text": train, "label": labels})
            Trainer(model=model, args=settings, train_dataset=examples).train()
        seconds[name] = time.process_time() - start
        predicted[name] = model.predict(test, as_numpy=True).tolist()
    return {"peer": "setfit", "predicted": predicted, "seconds": seconds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=["medspacy", "setfit"])
    parser.add_argument("task", type=Path)
    parser.add_argument("predictions", type=Path)
    parser.add_argument("--steps", type=int, default=40, help="SetFit's, of 8 pairs each")
    parser.add_argument("--learning-rate", type=float, default=1e-4, help="SetFit's")
    given = parser.parse_args()
    task = json.loads(given.task.read_text(encoding="utf-8"))
    if given.peer == "medspacy":
        result = run_medspacy(task)
    else:
        result = run_setfit(task, given.steps, given.learning_rate)
    given.predictions.write_text(json.dumps(result), encoding="utf-8")


if __name__ == "__main__":
    main()
