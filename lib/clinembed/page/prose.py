"""A notebook's Markdown as HTML. Equations become MathML, which needs no script or font."""

import re
from collections.abc import Collection
from html import escape, unescape
from typing import Any

from latex2mathml.converter import convert
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath

_NOTEBOOK = re.compile(r"^(?:\./)?([^/:#]+)\.ipynb(?=#|$)")


def _mathml(latex: str, display: str) -> str:
    """TeX leaves a thin space after "log", and MathML does not."""
    return convert(latex.replace("\\log ", "\\log \\, "), display=display)


class _Renderer(IPythonRenderer):
    def __init__(self, headings: list[tuple[int, str, str]]) -> None:
        super().__init__(escape=False)
        self.headings = headings

    def inline_math(self, body: str) -> str:
        return _mathml(body, "inline")

    def block_math(self, body: str) -> str:
        return f'<span class="equation">{_mathml(body, "block")}</span>'

    def heading(self, text: str, level: int, **attrs: Any) -> str:
        anchor = f"section-{len(self.headings)}"
        self.headings.append((level, anchor, text))
        # JupyterLab's own name for the heading, which links in the notebooks use.
        named = escape(unescape(re.sub("<.*?>", "", text)).replace(" ", "-"))
        return f'<h{level} id="{anchor}"><span id="{named}"></span>{text}</h{level}>\n'

    def link(self, text: str, url: str, title: str | None = None) -> str:
        return super().link(text, _NOTEBOOK.sub(r"\1.html", url), title)


class Prose:
    """Renders the cells of one chapter, and collects its headings as (level, anchor, HTML)."""

    def __init__(self, absent: Collection[str] = ()) -> None:
        """`absent` names the chapters that this report does not have."""
        names = "|".join(map(re.escape, absent)) or "(?!)"
        link = rf"\[([^\]]*)\]\((?:\./)?(?:{names})\.ipynb(?:#[^)]*)?\)"
        self._about_absent = re.compile(rf"^(?:\| )?{link}.*\n?", re.MULTILINE)
        self._to_absent = re.compile(link)
        self.headings: list[tuple[int, str, str]] = []
        self._markdown = MarkdownWithMath(renderer=_Renderer(self.headings))

    def render(self, source: str) -> str:
        """A line or a table's row that opens with an absent chapter is left out."""
        return self._markdown.render(self._to_absent.sub(r"\1", self._about_absent.sub("", source)))
