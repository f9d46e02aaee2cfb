"""The abstracts of a PubTator file, as text to pre-train on."""

import warnings
from pathlib import Path

import pandas as pd

from clinembed.readers.concepts.reading import read_concepts


def read_abstracts(path: Path) -> pd.DataFrame:
    """Return `id` and `text`, title then abstract. A record that is listed twice counts once."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # they concern the mentions, which go unused
        texts = {document.id: document.text for document in read_concepts(path)}
    return pd.DataFrame({"id": list(texts), "text": list(texts.values())})
