"""Sets of rated term pairs: published ones, the built-in radiology set, and the user's."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from clinembed.datasets.download import source_of
from clinembed.jobs.job import Work
from clinembed.readers.pairs import read_pairs

RADIOLOGY = Path(__file__).parent / "radiology"
PAIRS = "pairs.parquet"


@dataclass(frozen=True, eq=False)
class PairBenchmark:
    """Model-labelled ratings are a language model's. They are shown, and count toward nothing."""

    name: str
    title: str
    pairs: pd.DataFrame
    model_labelled: bool = False


def store_pairs(work: Work) -> None:
    read_pairs(source_of(work)).to_parquet(work.out / PAIRS, index=False)
