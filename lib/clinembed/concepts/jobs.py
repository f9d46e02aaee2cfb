"""The job that trains one tagger, and stores it with what it predicts."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from clinembed.concepts.corpora import dump_mentions, read_splits
from clinembed.concepts.dictionary import DictionaryTagger
from clinembed.corpus.build import read_summary
from clinembed.corpus.shared_words import is_published
from clinembed.files import write_json
from clinembed.jobs.devices import device_of, timed
from clinembed.jobs.job import Work

if TYPE_CHECKING:
    from clinembed.concepts.tagger import NeuralTagger

PREDICTIONS = "predictions.parquet"
WEIGHTS = "model"


def build_tagger(
    recipe: Mapping[str, Any], embedding: Path | None, seed: int = 0, device: str = "auto"
) -> "DictionaryTagger | NeuralTagger":
    """`recipe` gives the `model`, its `settings` and its `tags`."""
    if recipe["model"] == "dictionary":
        return DictionaryTagger()
    from clinembed.concepts.tagger import NeuralTagger

    assert embedding
    return NeuralTagger(
        recipe["model"], recipe["settings"], recipe["tags"], embedding, seed, device
    )


def _checkpoint(folder: Path, share: float) -> tuple[Path, int]:
    """Return the stored checkpoint nearest to a share of pre-training, and its step."""
    steps = read_summary(folder)["history"]["steps"]
    step = min(steps, key=lambda step: abs(step - share * steps[-1]))
    return folder if step == steps[-1] else folder / "checkpoints" / f"step-{step}", step


def run_tagger(work: Work) -> None:
    settings, splits = work.settings, read_splits(work.inputs["corpus"])
    embedding, step, tags = work.inputs.get("embedding"), None, []
    if embedding:
        from clinembed.concepts.tagger import tag_set

        tags = tag_set(splits["train"], settings["scheme"])
        if settings["checkpoint"]:
            embedding, step = _checkpoint(embedding, settings["checkpoint"])
    tagger = build_tagger(
        {**settings, "tags": tags}, embedding, settings["seed"], work.context.device
    )
    notes = tagger.fit(
        splits["train"],
        splits["development"],
        settings["scheme"],
        work.scratch / "state.safetensors",
    )
    if isinstance(tagger, DictionaryTagger) and not is_published(work.inputs["corpus"]):
        tagger.keep_shared([document.text for document in splits["train"]])

    device, texts = device_of(tagger), {name: [d.text for d in splits[name]] for name in splits}
    found = {"development": tagger.predict(texts["development"])}
    found["test"], seconds = timed(lambda: tagger.predict(texts["test"]), device)
    rows = [
        (document.id, split, dump_mentions(mentions))
        for split in found
        for document, mentions in zip(splits[split], found[split], strict=True)
    ]
    pd.DataFrame(rows, columns=["id", "split", "mentions"]).to_parquet(work.out / PREDICTIONS)
    (work.out / WEIGHTS).mkdir()
    tagger.save(work.out / WEIGHTS)
    notes |= {"tags": tags, "step": step, "device": device}
    notes["seconds_per_1000"] = 1000 * seconds / len(splits["test"])
    write_json(work.out / "summary.json", notes)
