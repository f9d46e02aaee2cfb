"""Writes `index.html` and a page for each chapter."""

from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, PackageLoader
from pygments.formatters import HtmlFormatter

from clinembed import __version__
from clinembed.files import write_atomically
from clinembed.page.chapter import Chapter
from clinembed.params.schema import Params


def write_site(folder: Path, params: Params, chapters: Sequence[Chapter]) -> None:
    pages = Environment(
        loader=PackageLoader("clinembed.page"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    shared = {"study": params, "chapters": chapters, "version": __version__}
    code_style = HtmlFormatter(style="friendly").get_style_defs(".highlight")
    write_atomically(folder / "style.css", pages.get_template("style.css").render() + code_style)
    for place, chapter in enumerate(chapters):
        before = chapters[place - 1] if place else None
        after = chapters[place + 1] if place + 1 < len(chapters) else None
        page = pages.get_template("chapter.html")
        content = page.render(shared, current=chapter, before=before, after=after)
        write_atomically(folder / f"{chapter.name}.html", content)

    finished = [chapter for chapter in chapters if chapter.status == "finished"]
    # The conclusions open the findings, whatever chapters of the user's come after them.
    concluding = [c for c in chapters if c.name.endswith("_conclusions")] or chapters[-1:]
    conclusions = [chapter for chapter in finished if chapter in concluding]
    index = pages.get_template("index.html").render(
        shared,
        conclusions=conclusions,
        others=[chapter for chapter in finished if chapter not in concluding],
        not_run=list(dict.fromkeys(reason for chapter in finished for reason in chapter.not_run)),
    )
    write_atomically(folder / "index.html", index)
