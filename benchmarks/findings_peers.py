"""Run medspaCy on the task that `findings.py --write-task` wrote.

    python benchmarks/findings_peers.py TASK PREDICTIONS

Run it with the Python of the peer's own environment: it does not import clinembed.
`findings.py --peers` scores the predictions.
"""

import argparse
import json
import re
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
    return {"plain": plain, "whole": whole, "rate": rate}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", type=Path)
    parser.add_argument("predictions", type=Path)
    given = parser.parse_args()
    result = run_medspacy(json.loads(given.task.read_text(encoding="utf-8")))
    given.predictions.write_text(json.dumps(result), encoding="utf-8")


if __name__ == "__main__":
    main()
