"""The keyword rule beside that of 0.1.0: F1 on Open-i's findings, and speed.

python benchmarks/mentions.py
"""

import time
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

from clinembed.apply import rules_0_1
from clinembed.corpus.preparation import prepare_block
from clinembed.datasets.catalog import SOURCES
from clinembed.datasets.corpora import SECTIONS, read_openi
from clinembed.datasets.download import fetch
from clinembed.jobs.job import Context
from clinembed.text.cleaning import normalise
from clinembed.text.mentions import MentionFinder

FINDINGS = {
    "granulom*": {"Calcified Granuloma", "Granuloma", "Granulomatous Disease"},
    "*pneumothora*": {"Pneumothorax", "Hydropneumothorax", "Hemopneumothorax"},
    "atelecta*": {"Pulmonary Atelectasis"},
    "cardiomegaly": {"Cardiomegaly"},
    "effusion*": {"Pleural Effusion"},
    "infiltrat*": {"Infiltrate"},
    "nodule*": {"Nodule"},
    "pneumonia*": {"Pneumonia"},
    "consolidat*": {"Consolidation"},
    "edema": {"Pulmonary Edema"},
    "emphysem*": {"Emphysema", "Pulmonary Emphysema"},
    "pleural thickening": {"Thickening"},
}


def labelled_reports() -> pd.DataFrame:
    """`text` is the findings and the impression, and `whole` has all four sections."""
    archive = fetch(SOURCES["openi"], Context())
    reports = read_openi(archive).assign(whole=read_openi(archive, SECTIONS)["text"])
    reports = reports[(reports["text"] != "") & reports["labelled"]]
    return reports.assign(**{c: prepare_block(reports[c], None)[0] for c in ("text", "whole")})


def current_rule(keyword: str, texts: Sequence[str]) -> list[bool]:
    return list(map(MentionFinder([keyword]).affirms, texts))


def first_rule(keyword: str, texts: Sequence[str]) -> list[bool]:
    pattern = rules_0_1.keyword_pattern([keyword])
    return [rules_0_1.affirms(normalise(text), pattern, 30) for text in texts]


def scores(
    reports: pd.DataFrame, column: str, rule: Callable[[str, Sequence[str]], list[bool]]
) -> pd.DataFrame:
    """Return each finding's F1 on all reports, and on those with an even and an odd id."""
    odd = reports["id"].str.removeprefix("CXR").astype(int).to_numpy() % 2 == 1
    halves = {"all": odd | ~odd, "even": ~odd, "odd": odd}
    rows = {}
    for keyword, codes in FINDINGS.items():
        truth = np.array([not codes.isdisjoint(given) for given in reports["codes"]])
        found = np.array(rule(keyword, list(reports[column])))
        rows[keyword] = {half: f1_score(truth[at], found[at]) for half, at in halves.items()}
    return pd.DataFrame(rows).T


def seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def main() -> None:
    reports = labelled_reports()
    rules = {"now": current_rule, "0.1.0": first_rule}
    table = pd.concat(
        {
            (name, column): scores(reports, column, rule)
            for name, rule in rules.items()
            for column in ("text", "whole")
        },
        axis=1,
    )
    table.loc["mean"] = table.mean()
    print(table.round(3).to_string())

    texts = list(reports["text"])
    for keyword in ("granulom*", "effusion*"):
        rate = len(texts) / seconds(partial(current_rule, keyword, texts))
        print(f"{keyword}: {rate:,.0f} reports a processor second")


if __name__ == "__main__":
    main()
