"""A notebook's Markdown as HTML. Equations become MathML, which needs no script or font."""

import re
from typing import Any

from latex2mathml.converter import convert
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath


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
        return f'<h{level} id="{anchor}">{text}</h{level}>\n'

    def link(self, text: str, url: str, title: str | None = None) -> str:
        return super().link(text, re.sub(r"^(\w+)\.ipynb$", r"\1.html", url), title)


class Prose:
    """Renders the cells of one chapter, and collects its headings as (level, anchor, HTML)."""

    def __init__(self) -> None:
        self.headings: list[tuple[int, str, str]] = []
        self._markdown = MarkdownWithMath(renderer=_Renderer(self.headings))

    def render(self, source: str) -> str:
        return self._markdown.render(source)
