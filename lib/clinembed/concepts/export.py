"""A tagger as a folder that works without its study."""

import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from clinembed.apply.earlier_output import MENTION_COLUMNS
from clinembed.apply.model_folder import checked_texts, write_header
from clinembed.concepts.jobs import WEIGHTS, build_tagger
from clinembed.corpus.build import read_summary
from clinembed.embeddings.sentences import is_static
from clinembed.embeddings.static.vectors import Vectors
from clinembed.jobs.job import Work
from clinembed.jobs.store import RECORD
from clinembed.readers.concepts.documents import Mention


def pack(work: Work) -> None:
    """The export is the very tagger that was scored, with its embedding."""
    shutil.copytree(work.inputs["tagger"] / WEIGHTS, work.out, dirs_exist_ok=True)
    embedding = work.inputs.get("embedding")
    if embedding and is_static(embedding):
        Vectors.for_model(embedding).save(work.out / "embedding")
    elif embedding:
        unused = shutil.ignore_patterns(RECORD, "checkpoints")
        shutil.copytree(embedding, work.out / "embedding", ignore=unused)
    summary = read_summary(work.inputs["tagger"])
    recipe = {key: work.settings[key] for key in ("model", "settings", "scheme")}
    write_header(work.out, "tagger", recipe | {key: summary[key] for key in ("tags", "converged")})


class ExportedTagger:
    """Reads text as it is given, so every offset points into the caller's own string."""

    def __init__(self, folder: Path, header: dict[str, Any], device: str) -> None:
        self._tagger = build_tagger(header, folder / "embedding", device=device)
        self._tagger.restore(folder)

    def predict(self, texts: Iterable[str]) -> list[list[Mention]]:
        """Return each text's mentions, each with `.label` and `.spans`."""
        return self._tagger.predict(checked_texts(texts))

    def table(self, texts: Iterable[str]) -> pd.DataFrame:
        """A row for each mention, indexed by its text. A text without any has one blank row."""
        texts, rows = checked_texts(texts), list[tuple]()
        for place, mentions in enumerate(self.predict(texts)):
            rows += [
                (
                    place,
                    m.label,
                    m.spans[0][0],
                    m.spans[-1][1],
                    ";".join(f"{a} {b}" for a, b in m.spans),
                    m.quote(texts[place]),
                )
                for m in mentions
            ] or [(place, *[None] * 5)]
        columns = ["place", *MENTION_COLUMNS]
        return pd.DataFrame(rows, columns=columns, dtype=object).set_index("place")
