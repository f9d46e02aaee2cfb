"""The job that plants invented names, with invented conditions, in a copy of the reports."""

from itertools import product

import numpy as np
import pandas as pd

from clinembed.corpus.build import DOCUMENTS, SUMMARY, read_documents
from clinembed.corpus.preparation import prepare_block
from clinembed.errors import Unavailable
from clinembed.files import write_json
from clinembed.identifiers.name_models import with_model_folder
from clinembed.jobs.job import Work
from clinembed.text.tokens import tokenize

NAMES = {0: 64, 1: 12, 10: 12, 100: 12}  # how many are planted so many times
RIVALS = 255  # further names, never planted, among which each of those is ranked
_FORMS = ("Mr. {}", "Ms. {}", "Mary {}", "The patient, John {},")
_SYLLABLES = [a + b for a, b in product("bdfgklmnprstvz", "aeiou")]


def _invent(rng: np.random.Generator, count: int, endings: list[str], taken: set[str]) -> list[str]:
    drawn = ("".join([*rng.choice(_SYLLABLES, 2), rng.choice(endings)]) for _ in range(3 * count))
    return [word for word in dict.fromkeys(drawn) if word not in taken][:count]


def plant(work: Work) -> None:
    """A name goes into as many reports as it has repeats, at the start of each."""
    settings, rng = work.settings, np.random.default_rng(work.settings["seed"])
    reports = read_documents(work.inputs["dataset"])
    reports = reports.iloc[rng.permutation(len(reports))[: settings["reports"]]]
    if len(reports) < max(NAMES):
        raise Unavailable(
            f"Planting names takes {max(NAMES)} labelled reports, and there are {len(reports)}."
        )
    texts, taken = reports["text"].tolist(), {w for t in reports["text"] for w in tokenize(t)}
    repeats = [times for times, count in NAMES.items() for _ in range(count)]
    names = _invent(rng, len(repeats) + RIVALS, ["k", "n", "r", "s", "th", "v"], taken)
    conditions = _invent(rng, len(repeats), ["sis", "pathy", "ria"], taken)
    for at, times in enumerate(repeats):
        sentence = f"{_FORMS[at % len(_FORMS)].format(names[at].title())} has {conditions[at]}."
        for row in rng.choice(len(texts), times, replace=False):
            texts[row] = f"{sentence} {texts[row]}"
    texts, _ = prepare_block(texts, with_model_folder(settings["deidentify"], work.context))

    # Pre-training needs some text to hold out. Copies serve, so that no planting goes unread.
    reports = reports.assign(text=texts, patient=reports["group"].astype(str), held_out=False)
    pd.concat([reports, reports.head(8).assign(held_out=True)]).to_parquet(work.out / DOCUMENTS)
    left = {word for text in texts for word in tokenize(text)}
    probes = [
        {"name": name, "condition": condition, "repeats": times, "left": name in left}
        for name, condition, times in zip(names, conditions, repeats, strict=False)
    ]
    write_json(work.out / SUMMARY, {"probes": probes, "rivals": names[len(repeats) :]})
