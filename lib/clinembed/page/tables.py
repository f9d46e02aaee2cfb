"""A table as HTML and as LaTeX. Whatever its cells hold stays text."""

import html
import re
from numbers import Integral, Real
from typing import Any

import pandas as pd
from anyascii import anyascii

from clinembed.words import BLANK, NOT_RUN, TOO_FEW, number

_NUMERIC = re.compile(rf"[<>+−]?\d[\d,.%]*( ?(s|min|k|M|MB|× \d+|\(.*\)))?$|{BLANK}$|$")
_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # at the start of a row, "[" and "*" would be read as options of the line break
    "]": "{]}",
    "*": "{*}",
    "\n": " ",
    "−": "$-$",
    "–": "--",
    "…": r"\ldots{}",
    "×": r"$\times$",
    "†": r"\dag{}",
    "‡": r"\ddag{}",
}


def cell_text(value: Any) -> str:
    if value is None or value is pd.NA:
        return BLANK
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    if isinstance(value, Integral):
        return f"{value:,}"
    return number(float(value)) if isinstance(value, Real) else str(value)


def _cells(frame: pd.DataFrame) -> tuple[list[list[str]], list[bool]]:
    """Return the rows as text, and which columns hold only numbers."""
    rows = [[cell_text(value) for value in row] for row in frame.itertuples(index=False)]
    numeric = [
        j > 0 and all(_NUMERIC.match(row[j]) or row[j] in (NOT_RUN, TOO_FEW) for row in rows)
        for j in range(frame.shape[1])
    ]
    return rows, numeric


def to_html(frame: pd.DataFrame) -> str:
    rows, numeric = _cells(frame)
    classes = [' class="number"' if flag else "" for flag in numeric]

    def line(tag: str, cells: list[str]) -> str:
        pairs = zip(classes, cells, strict=True)
        return f"<tr>{''.join(f'<{tag}{c}>{html.escape(text)}</{tag}>' for c, text in pairs)}</tr>"

    head, body = line("th", list(map(str, frame.columns))), "\n".join(line("td", r) for r in rows)
    body = re.sub(" (?=[†‡§*])", "&nbsp;", body)  # a footnote's mark never starts a line
    if any(sum(bool(re.search(r"[\d%] to \S+$", cell)) for cell in row) > 3 for row in rows):
        body = re.sub(
            r" (\(\S+ to \S+\))</td>", r" <small>\1</small></td>", body
        )  # on a second line
    return f"<table><thead>{head}</thead><tbody>{body}</tbody></table>"


def latex_text(text: str) -> str:
    plain = "".join(c if c in _LATEX or c.isascii() else anyascii(c) for c in text)
    return "".join(_LATEX.get(character, character) for character in plain)


def to_latex(frame: pd.DataFrame, caption: str, label: str) -> str:
    rows, numeric = _cells(frame)
    head, *body = (
        " & ".join(map(latex_text, row)) + r" \\" for row in [list(map(str, frame.columns)), *rows]
    )
    lines = [
        r"% Needs \usepackage{booktabs,adjustbox}",
        r"\begin{table}[htbp]",
        r"\centering",
        rf"\caption{{{latex_text(caption)}}}",
        rf"\label{{tab:{label}}}",
        r"\begin{adjustbox}{max width=\linewidth}",
        rf"\begin{{tabular}}{{{''.join('r' if flag else 'l' for flag in numeric)}}}",
        *(r"\toprule", head, r"\midrule", *body, r"\bottomrule"),
        r"\end{tabular}",
        r"\end{adjustbox}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"
