"""Turning a raw report into the plain text that every model reads (thesis 3.1.2)."""

import html
import re
import unicodedata

from anyascii import anyascii

from clinembed.text.structure.flattened import gaps_as_line_ends

_BLOCKS = "br|p|div|li|ul|ol|tr|td|th|table|tbody|thead|h[1-6]|hr|pre|body|html|head|title"
_INLINE = "a|b|i|u|em|strong|span|font|sub|sup|small|big|center|img|meta|link|o:p"
_ATTRIBUTES = r"""(?:\s+[\w:-]+\s*=\s*(?:"[^"<>]*"|'[^'<>]*'|[^\s<>"']+))*\s*/?>"""
# An HTML parser reads "<a few mm ... >" as a tag and loses the words in between. Here a tag
# needs a known name, and attributes with values.
_BLOCK_TAG = re.compile(rf"</?(?:{_BLOCKS}){_ATTRIBUTES}", re.IGNORECASE)
_INLINE_TAG = re.compile(rf"</?(?:{_INLINE}){_ATTRIBUTES}|<!doctype[^<>]*>", re.IGNORECASE)
_HIDDEN = re.compile(
    r"<(script|style)\b[^<>]*>(?:(?!<\1).)*?</\1\s*>|<!--(?:(?!<!--).)*?-->",
    re.IGNORECASE | re.DOTALL,
)
_ENTITY = re.compile(r"&#?\w{1,40};")
_FORM_MARKS = dict.fromkeys("☐□▢◻⬜", "[ ]") | dict.fromkeys("☑☒⊠✅", "[x]") | {"✔": "v", "¶": "\n"}
_FORMER_MARKS = str.maketrans({mark: anyascii(mark) for mark in _FORM_MARKS})
# anyascii alone would give "mm" for "μm", "<" for "≤" and "11/2" for "1½".
_MEANINGS = str.maketrans(
    {
        "×": "x",
        "µ": "u",
        "μ": "u",
        "≤": "<=",
        "≥": ">=",
        "±": "+/-",
        "°": " deg ",
        "—": " - ",
        "≠": "!=",
        **_FORM_MARKS,
    }
)
_FRACTION = re.compile("[¼-¾⅐-⅞]")
_POWER = re.compile("(?<=[0-9])[⁻⁰¹²³⁴-⁹]+")
_HYPHEN = re.compile(r"(?<=[A-Za-z])-(?=[A-Za-z])")
_LONG_NUMBER = re.compile(r"(?<![\d.])\d{7,}")
_BLANK_LINES = re.compile(r"\n{3,}")


def strip_html(text: str) -> str:
    """Remove markup and decode entities, keeping comparisons such as `<5 mm`."""
    text = _INLINE_TAG.sub("", _BLOCK_TAG.sub("\n", _HIDDEN.sub(" ", text)))
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)


def blank_markup(text: str) -> str:
    """Overwrite with spaces what `strip_html` removes, so that the rest keeps its offsets."""
    for markup in (_HIDDEN, _BLOCK_TAG, _INLINE_TAG):
        text = markup.sub(lambda found: " " * len(found[0]), text)
    return text


def to_ascii(text: str) -> str:
    """Transliterate. Deleting the characters instead would turn `5×3 µm` into `53 m`."""
    if text.isascii():
        return text
    text = _FRACTION.sub(r" \g<0>", _POWER.sub(r"^\g<0>", unicodedata.normalize("NFC", text)))
    return anyascii(text.translate(_MEANINGS))


def _normalise_words(text: str) -> str:
    return _LONG_NUMBER.sub("MRN", _HYPHEN.sub("_", to_ascii(text)))


def normalise(text: str) -> str:
    """Return one line of ASCII text, with hyphenated words joined and long numbers masked."""
    return " ".join(_normalise_words(text).split())


def normalise_lines(text: str) -> str:
    """Like `normalise`, but keep the line ends, also those that an export made wide gaps."""
    return _normalise_lines(gaps_as_line_ends(text))


def _normalise_lines(text: str) -> str:
    lines = (" ".join(line.split()) for line in _normalise_words(text).splitlines())
    return _BLANK_LINES.sub("\n\n", "\n".join(lines)).strip()


def normalise_0_1(text: str) -> str:
    """Return the text as a model of 0.1.0 was trained to see it."""
    return normalise(text.translate(_FORMER_MARKS))


def normalise_0_2(text: str) -> str:
    """Return the text as a model of 0.2.0 was trained to see it."""
    return _normalise_lines(text.translate(_FORMER_MARKS))


def prepare_text(text: str) -> str:
    """Prepare a term or a prompt: on one line, and without de-identification."""
    return normalise(strip_html(text))
