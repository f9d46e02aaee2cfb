"""A chapter's outputs: numbered tables and figures, and sentences computed from results."""

import base64
import io
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd
from IPython.display import display
from matplotlib.figure import Figure

from clinembed.files import write_atomically
from clinembed.params.schema import Params
from clinembed.presentation.names import Names
from clinembed.presentation.style import BASELINE_LOOKS, Look, embedding_looks
from clinembed.presentation.tables import to_html, to_latex
from clinembed.results.classification import Result
from clinembed.sources.tables import as_text

# JupyterLab would otherwise typeset whatever lies between two dollar signs.
_PLAIN = "tex2jax_ignore mathjax_ignore"
_WITHHELD = (
    "Tables and passages that quote the reports are left out of this chapter. "
    "To see them, set 'examples: true' in the params."
)

# The tables with fixed names, under each chapter that writes them.
_FIXED = {
    "03c": "similarity.csv",
    "04b": "classification.csv",
    "04c": "classification.csv",
    "04d": "concepts.csv",
}


def discard_files(chapter: str, figures: Path, report_files: Path) -> None:
    """A file left by other settings would pass for a result of these."""
    for folder in (figures, figures / "tables", report_files):
        for pattern in filter(None, (f"{chapter}_*", _FIXED.get(chapter))):
            for old in folder.glob(pattern):
                old.unlink(missing_ok=True)


class Page:
    """Shows each output in the notebook and writes its files.

    All files go to the report's folder, and those that hold no report text also to `figures/`.
    A `private` table holds some, and is left out unless the params allow examples.
    """

    def __init__(self, chapter: str, params: Params, figures: Path, report_files: Path) -> None:
        self.chapter, self.params = chapter, params
        self.figures, self.report_files = figures, report_files
        self.names = Names(params)
        self.looks = embedding_looks(params)
        self._numbers: dict[str, dict[str, int]] = {"Table": {}, "Figure": {}}
        self._told: set[str] = set()
        discard_files(chapter, figures, report_files)

    def look(self, result: Result) -> Look:
        return BASELINE_LOOKS.get(result.model) or self.looks[result.embedding]

    def say(self, text: str) -> None:
        self._show(f'<p class="computed {_PLAIN}">{escape(text)}</p>', text, kind="sentence")

    def finding(self, text: str) -> None:
        """State a result that also opens the report."""
        self._show(f'<p class="finding {_PLAIN}">{escape(text)}</p>', text, kind="finding")

    def note(self, text: str) -> None:
        """Say something once, however many jobs bring it up."""
        if text not in self._told:
            self._told.add(text)
            self.say(text)

    def not_run(self, reason: str) -> None:
        if reason not in self._told:
            self._told.add(reason)
            body = f'<p class="not-run {_PLAIN}"><b>Not run.</b> {escape(reason)}</p>'
            self._show(body, reason, kind="not_run")

    def passage(self, versions: dict[str, str]) -> None:
        """Show marked-up text under headings. It goes to the report alone; its HTML is trusted."""
        if not self.params.shows_text:
            self.note(_WITHHELD)
            return
        parts = (f"<p><b>{escape(heading)}.</b> {body}</p>" for heading, body in versions.items())
        self._show(f'<div class="passage {_PLAIN}">{"".join(parts)}</div>', "A passage", "passage")

    def table(self, frame: pd.DataFrame, name: str, caption: str, private: bool = False) -> None:
        if private and not self.params.shows_text:
            self.note(_WITHHELD)
            return
        stem = f"{self.chapter}_{name}"
        files = {f"{stem}.csv": _csv(frame), f"{stem}.tex": to_latex(frame, caption, stem)}
        self._write(files, None if private else self.figures / "tables")
        heading = self._caption("Table", name, caption)
        body = f'{heading}<div class="scroll">{to_html(frame)}</div>'
        self._show_captioned(body, caption, "table", stem, list(files))

    def figure(self, figure: Figure, name: str, caption: str, headline: bool = False) -> None:
        stem = f"{self.chapter}_{name}"
        png, pdf = io.BytesIO(), io.BytesIO()
        figure.savefig(png, format="png", dpi=160, metadata={"Software": None})
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        files = {f"{stem}.png": png.getvalue(), f"{stem}.pdf": pdf.getvalue()}
        self._write(files, self.figures)
        source = "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
        image = f'<img src="{source}" alt="{escape(caption)}" width="800">'
        body = image + self._caption("Figure", name, caption)
        self._show_captioned(body, caption, "headline" if headline else "figure", stem, list(files))

    def data(self, frame: pd.DataFrame, name: str) -> None:
        """Write one of the tables whose name and columns are fixed, for programs to read."""
        self._write({f"{name}.csv": _csv(frame)}, self.figures / "tables")

    def _caption(self, kind: str, name: str, caption: str) -> str:
        numbers = self._numbers[kind]
        number = numbers.setdefault(name, len(numbers) + 1)
        label = f"{kind} {self.chapter.lstrip('0')}.{number}."
        return f"<figcaption><b>{label}</b> {escape(caption)}</figcaption>"

    def _write(self, files: dict[str, Any], public: Path | None) -> None:
        for folder in filter(None, (self.report_files, public)):
            for name, content in files.items():
                write_atomically(folder / name, content)

    def _show_captioned(self, body: str, text: str, kind: str, stem: str, files: list[str]) -> None:
        self._show(f'<figure id="{stem}" class="{_PLAIN}">{body}</figure>', text, kind, files)

    def _show(self, html: str, text: str, kind: str, files: list[str] | None = None) -> None:
        metadata = {"clinembed": {"kind": kind, "files": files or []}}
        display({"text/html": html, "text/plain": text}, raw=True, metadata=metadata)


def _csv(frame: pd.DataFrame) -> str:
    """A spreadsheet must not run a cell such as `=1+1`."""
    safe = frame.map(lambda cell: as_text(cell) if isinstance(cell, str) else cell)
    safe.columns = [as_text(str(column)) for column in frame.columns]
    return safe.to_csv(index=False, lineterminator="\n", float_format="%.6g")
