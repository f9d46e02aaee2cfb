"""HTML without the words that its reader does not see, or sees struck through."""

import re

_UNSEEN_STYLE = (
    r"display\s*:\s*none|visibility\s*:\s*hidden|mso-hide\s*:\s*all|line-through"
    r"|font-size\s*:\s*0(?![\d.])"
)
_HINT = re.compile(rf"(?i)<(?:del|s|strike)\b|hidden|{_UNSEEN_STYLE}")
_UNSEEN = re.compile(rf"(?i){_UNSEEN_STYLE}")
_TAG = re.compile(r"<(/?)([A-Za-z][\w:]*+)([^<>]*+)>")
_VALUE = re.compile(r"""=\s*+(?:"[^"]*+"|'[^']*+')""")
_CLASSES = re.compile(r"""(?i)\bclass\s*+=\s*+["']?([\w -]++)""")
_RULE = re.compile(r"(?<![^{}>])([^{}<>]*+)\{([^{}]*+)\}")
_CLASS_SELECTOR = re.compile(r"\w*+\.([\w-]++)")


def without_unseen(html: str) -> str:
    """Remove each struck or hidden element. One that is never closed is taken for plain text."""
    if "</" not in html or not _HINT.search(html):
        return html
    classes = {
        found[1]
        for selectors, style in _RULE.findall(html)
        if _UNSEEN.search(style)
        for selector in selectors.split(",")
        if (found := _CLASS_SELECTOR.fullmatch(selector.strip()))
    }
    opened: dict[str, list[int | None]] = {}  # by name, where each unseen one starts
    spans = []
    for tag in _TAG.finditer(html):
        starts = opened.setdefault(name := tag[2].lower(), [])
        if not tag[1] and not tag[3].endswith("/"):
            starts.append(tag.start() if _is_unseen(name, tag[3], classes) else None)
        elif tag[1] and starts and (start := starts.pop()) is not None:
            spans.append((start, tag.end()))
    pieces, at = [], 0
    for start, end in sorted(spans):
        pieces.append(html[at:start])
        at = max(at, end)
    return "".join([*pieces, html[at:]])


def _is_unseen(name: str, attributes: str, classes: set[str]) -> bool:
    return bool(
        name in ("del", "s", "strike")
        or _UNSEEN.search(attributes)
        or "hidden" in _VALUE.sub(" ", attributes).lower().split()
        or classes.intersection(" ".join(_CLASSES.findall(attributes)).split())
    )
