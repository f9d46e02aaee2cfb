"""One executed notebook, turned into the pieces of a page."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote

from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from clinembed.files import read_json
from clinembed.page.prose import Prose

Status = Literal["finished", "failed", "pending", "outdated"]
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
_FORMATS = {".csv": "CSV", ".tex": "LaTeX", ".png": "PNG", ".pdf": "PDF"}


@dataclass
class Chapter:
    name: str
    title: str
    status: Status
    seconds: float = 0.0
    blocks: list[str] = field(default_factory=list)
    sections: list[tuple[str, str]] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)
    not_run: list[str] = field(default_factory=list)
    first_page: dict[str, list[str]] = field(default_factory=dict)  # blocks under headings
    headline: str = ""
    failure: str = ""

    @property
    def number(self) -> str:
        return self.name.split("_")[0].lstrip("0")


def _text(source: str | list[str]) -> str:
    return "".join(source)


def _title(notebook: dict[str, Any], fallback: str) -> str:
    for cell in notebook["cells"]:
        if cell["cell_type"] == "markdown" and (found := re.match("# (.+)", _text(cell["source"]))):
            return found[1]
    return fallback


def read_chapter(
    source: Path,
    executed: Path,
    settings_digest: str,
    unmet: Collection[str] = (),
    absent: Collection[str] = (),
) -> Chapter:
    """A chapter that ran with other settings is left out, so that no stale claim is shown.

    So is a cell that has one of the `unmet` tags, and a link to an `absent` chapter.
    """
    title = _title(read_json(source), source.stem)
    if not executed.is_file():
        return Chapter(source.stem, title, "pending")
    try:
        notebook = read_json(executed)
        run = notebook["metadata"].get("clinembed", {})
    except (ValueError, KeyError, TypeError):  # a damaged copy, which running it again replaces
        return Chapter(source.stem, title, "pending")
    if run.get("settings") != settings_digest:
        return Chapter(source.stem, title, "outdated")

    status: Status = "failed" if run["failure"] else "finished"
    chapter = Chapter(source.stem, title, status, run["seconds"], failure=run["failure"] or "")
    prose = Prose(absent)
    for cell in notebook["cells"]:
        tags = cell["metadata"].get("tags", [])
        failed = any(output["output_type"] == "error" for output in cell.get("outputs", []))
        if set(tags) & set(unmet) and not failed:
            continue
        if cell["cell_type"] == "markdown" and "papermill-error-cell-tag" not in tags:
            chapter.blocks.append(prose.render(_text(cell["source"])))
        elif cell["cell_type"] == "code" and not {"parameters", "injected-parameters"} & set(tags):
            code = highlight(_text(cell["source"]), PythonLexer(), HtmlFormatter())
            chapter.blocks.append(f'<details class="code"><summary>Code</summary>{code}</details>')
            chapter.blocks += [_output(output, chapter) for output in cell["outputs"]]
            if failed:
                break
    chapter.sections = [(anchor, text) for level, anchor, text in prose.headings if level == 2]
    return chapter


def _output(output: dict[str, Any], chapter: Chapter) -> str:
    if output["output_type"] == "stream":
        return f'<pre class="{output["name"]}">{escape(_text(output["text"]))}</pre>'
    if output["output_type"] == "error":
        trace = escape(_COLOUR_CODE.sub("", "\n".join(output["traceback"])))
        summary = f"<summary>{escape(output['ename'])}: {escape(output['evalue'])}</summary>"
        return f'<details class="error">{summary}<pre>{trace}</pre></details>'
    data = {kind: _text(content) for kind, content in output["data"].items()}
    if ours := output["metadata"].get("clinembed"):
        return _our_output(data["text/html"], data["text/plain"], ours, chapter)
    if "text/html" in data:
        return f'<div class="scroll">{data["text/html"]}</div>'
    if "image/png" in data:
        return f'<img src="data:image/png;base64,{data["image/png"]}" alt="A figure">'
    if "text/markdown" in data:
        return Prose().render(data["text/markdown"])
    return f"<pre>{escape(data.get('text/plain', ''))}</pre>"


def _our_output(html: str, text: str, about: dict[str, Any], chapter: Chapter) -> str:
    links = "".join(
        f' <a href="files/{quote(name)}">{_FORMATS[Path(name).suffix]}</a>'
        for name in about["files"]
    )
    html = html.replace("</figcaption>", f'<span class="files">{links}</span></figcaption>')
    if (heading := about.get("first_page")) and about["kind"] != "not_run":
        chapter.first_page.setdefault(heading, []).append(html)
    elif about["kind"] == "finding":
        chapter.findings.append(text)
    elif about["kind"] == "not_run":
        chapter.not_run.append(text)
    elif about["kind"] == "headline":
        chapter.headline = chapter.headline or html
    return html
