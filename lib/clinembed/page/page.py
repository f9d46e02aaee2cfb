"""A chapter's outputs: numbered tables and figures, and sentences computed from results."""

import base64
import io
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import display
from matplotlib.figure import Figure

from clinembed.catalogue import NO_EMBEDDING
from clinembed.errors import InputError, nearest
from clinembed.files import make_private, write_atomically
from clinembed.page.names import Names
from clinembed.page.quotes import Quotes
from clinembed.page.readable import readable, with_bounds
from clinembed.page.style import (
    Look,
    embedding_looks,
    model_looks,
    plain_log_ticks,
    use_style,
)
from clinembed.page.tables import to_html, to_latex
from clinembed.params.schema import Params
from clinembed.readers.tables import as_text

# JupyterLab would otherwise typeset whatever lies between two dollar signs.
_PLAIN = "tex2jax_ignore mathjax_ignore"
_WITHHELD = (
    "Tables and passages that quote the reports are left out of this chapter. "
    "To see them, set 'examples: true' in the params."
)

Files = Mapping[str, Callable[[], str | bytes]]  # made only when they are written


def discard_files(pattern: str, figures: Path, report_files: Path) -> None:
    """A file left by other settings would pass for a result of these."""
    for folder in (figures, figures / "tables", report_files):
        for old in folder.glob(pattern):
            old.unlink(missing_ok=True)


class Page:
    """Shows each output in the notebook. Given `folders`, as in a run, it also writes its files.

    All files go to the report's folder, and those that hold no report text also to `figures/`.
    A private table holds some, and is left out unless the params allow examples.
    """

    def __init__(self, chapter: str, params: Params, folders: tuple[Path, Path] | None) -> None:
        self.chapter, self.params, self.folders = chapter, params, folders
        self.names, self.looks = Names(params), embedding_looks(params)
        self._models, self.quotes = model_looks(params), Quotes(params)
        self._named: dict[str, Look] = {}
        self._numbers: dict[str, dict[str, int]] = {"Table": {}, "Figure": {}}
        self._files: dict[str, dict[str, Callable[[], str | bytes]]] = defaultdict(dict)
        self._told: set[str] = set()
        self._heading: str | None = None
        use_style(literal_dollars=bool(folders))
        np.random.seed(params.seed)  # seaborn's jitter draws from it
        if folders:
            discard_files(f"{chapter}_*", *folders)

    @property
    def publishes(self) -> bool:
        """Whether a run executes this chapter, with nobody there to answer."""
        return self.folders is not None

    def look(self, model: str, embedding: str = NO_EMBEDDING) -> Look:
        model = "rules" if model == "dictionary" else model
        if model not in self._models:  # one that was only tried, or a tagger
            self._models = model_looks(self.params, [*self._models, model])
        return self.looks.get(embedding) or self._models[model]

    def named(self, frame: pd.DataFrame, short: bool = False) -> pd.DataFrame:
        """Add the column `name`, whose values `palette` and `markers` then know."""
        frame = frame.assign(name=self.names.rows(frame, short))
        for row in frame.drop_duplicates("name").to_dict("records"):
            self._named[row["name"]] = self.look(row.get("model", "tfidf"), row["embedding"])
        return frame

    @property
    def palette(self) -> dict[str, str]:
        """seaborn's colours for the columns `embedding`, `model` and `name`."""
        return {name: look.colour for name, look in self._all_looks().items()}

    @property
    def markers(self) -> dict[str, str]:
        return {name: look.marker for name, look in self._all_looks().items()}

    def _all_looks(self) -> dict[str, Look]:
        return {NO_EMBEDDING: self.look("tfidf")} | self._models | self.looks | self._named

    @contextmanager
    def first_page(self, heading: str) -> Iterator[None]:
        """What is shown in this block also opens the report, under the heading."""
        self._heading = heading
        try:
            yield
        finally:
            self._heading = None

    def steps(self, lines: Iterable[str]) -> None:
        """Show a numbered list. What stands between backticks is code."""
        lines = list(lines)
        items = (
            re.sub("`(.*?)`", r"<code>\1</code>", f"<li>{escape(line)}</li>") for line in lines
        )
        self._show(f'<ol class="{_PLAIN}">{"".join(items)}</ol>', "\n".join(lines), "steps")

    def say(self, text: str) -> None:
        """Show a computed sentence, unless it is empty."""
        if text:
            self._show(f'<p class="computed {_PLAIN}">{escape(text)}</p>', text, kind="sentence")

    def finding(self, text: str) -> None:
        """State a result that also opens the report."""
        if text:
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

    def table(
        self,
        frame: pd.DataFrame,
        name: str,
        caption: str,
        private: bool | None = None,
        worded: bool = False,
        data: pd.DataFrame | None = None,
        **layout: Any,
    ) -> None:
        """Show a frame in words, or as it is if it is `worded` already.

        `layout` takes the options of `readable`, such as `columns` and `headings`. The CSV file
        holds the numbers themselves: the frame's, or else those of the `data` behind its words.
        An index that names the rows becomes the first column. A table that quotes the study's
        texts is `private` unless told otherwise.
        """
        stem, frame = f"{self.chapter}_{name}", _with_index(frame)
        shown = frame if worded else readable(self.names, frame, **layout)
        data = frame[with_bounds(frame, layout.get("columns"))] if data is None else data
        data = _with_index(data)
        if private is None:
            private = self.quotes.are_in([data, shown], caption)
            if private:
                self.note(
                    f"The table '{name}' has words of the reports, so it is kept out of figures/. "
                    "If it does not quote them, give it private=False."
                )
        if private and not self.params.shows_text:
            self.note(_WITHHELD)
            return
        files = {
            f"{stem}.csv": partial(_csv, data),
            f"{stem}.tex": partial(to_latex, shown, caption, stem),
        }
        self._keep(name, files, None if private else "tables")
        body = f'{self._caption("Table", name, caption)}<div class="scroll">{to_html(shown)}</div>'
        self._show_captioned(body, caption, "table", stem, list(files))

    def figure(self, figure: Figure, name: str, caption: str, headline: bool = False) -> None:
        """Show a figure, or that of some axes or of a seaborn grid."""
        stem, figure = f"{self.chapter}_{name}", figure.figure
        plt.close(figure)  # or the notebook would show it a second time
        plain_log_ticks(figure)
        png = _image(figure, "png", dpi=160, metadata={"Software": None})
        files: Files = {f"{stem}.png": lambda: png, f"{stem}.pdf": partial(_pdf, figure)}
        self._keep(name, files, "")
        source = "data:image/png;base64," + base64.b64encode(png).decode()
        image = (
            f'<div class="scroll"><img src="{source}" alt="{escape(caption)}" width="800"></div>'
        )
        body = image + self._caption("Figure", name, caption)
        self._show_captioned(body, caption, "headline" if headline else "figure", stem, list(files))

    def data(self, frame: pd.DataFrame, name: str) -> None:
        """Write one of the tables whose name and columns are fixed, for programs to read."""
        if not (private := self.quotes.are_in([frame])) or self.params.shows_text:
            self._keep(name, {f"{name}.csv": partial(_csv, frame)}, None if private else "tables")

    def sheet(self, write: Callable[[Path], None], name: str) -> str:
        """Offer a CSV file for a person to edit, and return a sentence that says where it is."""
        file = f"{self.chapter}_{name}.csv"
        with TemporaryDirectory() as folder:
            write(path := Path(folder, file))
            content = path.read_bytes()
        self._keep(name, {file: lambda: content}, None)
        if self.folders:
            return f"The sheet is files/{file} in the report's folder."
        return f'To get the sheet, call page.save("{name}").'

    def save(self, name: str, folder: str | Path = "saved") -> list[Path]:
        """Write the files of the figure or table last shown under this name, and list them."""
        if name not in self._files:
            raise InputError(f"nothing called '{name}' was shown. {nearest(name, self._files)}")
        make_private(folder := Path(folder))  # a table may quote reports
        for file, make in self._files[name].items():
            write_atomically(folder / file, make())
        return [folder / file for file in self._files[name]]

    def _caption(self, kind: str, name: str, caption: str) -> str:
        numbers = self._numbers[kind]
        number = numbers.setdefault(name, len(numbers) + 1)
        label = f"{kind} {self.chapter.lstrip('0')}.{number}."
        return f"<figcaption><b>{label}</b> {escape(caption)}</figcaption>"

    def _keep(self, name: str, files: Files, public: str | None) -> None:
        """`public` is the files' place under `figures/`, if they may go there."""
        self._files[name] |= files
        if not self.folders:
            return
        figures, report_files = self.folders
        for file, make in files.items():
            content = make()
            write_atomically(report_files / file, content)
            if public is not None:
                write_atomically(figures / public / file, content)

    def _show_captioned(self, body: str, text: str, kind: str, stem: str, files: list[str]) -> None:
        self._show(f'<figure id="{stem}" class="{_PLAIN}">{body}</figure>', text, kind, files)

    def _show(self, html: str, text: str, kind: str, files: list[str] | None = None) -> None:
        metadata = {"clinembed": {"kind": kind, "files": files or [], "first_page": self._heading}}
        display({"text/html": html, "text/plain": text}, raw=True, metadata=metadata)


def _with_index(frame: pd.DataFrame) -> pd.DataFrame:
    """Turn the index into columns, unless it only numbers the rows or is a column already."""
    index = frame.index
    if isinstance(frame.columns, pd.MultiIndex):
        frame = frame.set_axis([" ".join(map(str, parts)) for parts in frame.columns], axis=1)
    levels = [
        (" " * (level + 1) if name is None else name, values)
        for level, name in enumerate(index.names)
        if (values := index.get_level_values(level)).dtype.kind not in "iu" or name is not None
        if len(values) and name not in frame.columns
    ]
    if not levels:
        return frame
    return pd.concat([pd.DataFrame(dict(levels)), frame.reset_index(drop=True)], axis=1)


def _image(figure: Figure, kind: str, **options: Any) -> bytes:
    figure.savefig(content := io.BytesIO(), format=kind, **options)
    return content.getvalue()


def _pdf(figure: Figure) -> bytes:
    """It keeps the layout that was found for the PNG, which takes longer than the drawing."""
    engine = figure.get_layout_engine()
    with plt.rc_context({"figure.autolayout": False, "figure.constrained_layout.use": False}):
        figure.set_layout_engine(None)
        try:
            return _image(figure, "pdf", metadata={"CreationDate": None})
        finally:
            figure.set_layout_engine(engine)


def _csv(frame: pd.DataFrame) -> str:
    """A spreadsheet must not run a cell such as `=1+1`, and Excel sees UTF-8 only by its mark."""
    safe = frame.map(lambda cell: "; ".join(map(str, cell)) if isinstance(cell, list) else cell)
    safe = safe.map(lambda cell: as_text(cell) if isinstance(cell, str) else cell)
    safe.columns = [as_text(str(column)) for column in frame.columns]
    text = safe.to_csv(index=False, lineterminator="\n", float_format="%.6g")
    return text if text.isascii() else "\ufeff" + text
