"""Formats that keep annotations in a file beside the text: brat, i2b2 2010 and SemEval."""

import re
from collections.abc import Callable, Iterator

from clinembed.errors import InputError
from clinembed.readers.concepts.documents import Checker, Document, Mention, matches
from clinembed.readers.decoding import split_lines

_BRAT = re.compile(r"T[^\t]*\t(\S+) (\d+ \d+(?:; ?\d+ \d+)*)(?:\t(.*))?")
_CON = re.compile(r'c="(.*)" (\d+):(\d+) (\d+):(\d+)\|\|t="([^"]*)".*')
_SEMEVAL_2014 = re.compile(r"([^|]+)\|\|([^|]+)\|\|[^|]*((?:\|\|\d+\|\|\d+)+)\|*")
_SEMEVAL_2015 = re.compile(r"([^|]+)\|(\d+-\d+(?:,\d+-\d+)*)(?:\|.*)?")


def numbered_lines(content: str, name: str) -> Iterator[tuple[str, str]]:
    """Yield each line that is not blank, with its place."""
    for number, line in enumerate(split_lines(content), start=1):
        if line.strip():
            yield line, f"{name}, line {number}"


def _spans(numbers: str) -> tuple[tuple[int, int], ...]:
    offsets = list(map(int, re.findall(r"\d+", numbers)))
    return tuple(zip(offsets[::2], offsets[1::2], strict=True))


def read_brat(name: str, content: str, text: str, checker: Checker) -> tuple[str, list[Mention]]:
    """Offsets may or may not count carriage returns. The quoted text decides."""
    entries = []
    for line, place in numbered_lines(content, name):
        if match := _BRAT.fullmatch(line.rstrip()):
            entries.append((match[1], _spans(match[2]), match[3], place))
        elif re.match(r"T\d+\s", line):
            raise InputError(
                f"{place}: expected 'T1<tab>Type start end<tab>text'. Correct the line."
            )
    plain = text.replace("\r\n", "\n")
    text = max(
        dict.fromkeys([text, plain, plain.replace("\n", "\r\n")]),
        key=lambda form: sum(matches(spans, form, quoted or "") for _, spans, quoted, _ in entries),
    )
    return text, [
        checker.mention(label, spans, text, quoted, place)
        for label, spans, quoted, place in entries
    ]


def read_i2b2_2010(
    name: str, content: str, text: str, checker: Checker
) -> tuple[str, list[Mention]]:
    """Lines count from 1 and tokens from 0, the end is inclusive, and an entry may repeat."""
    tokens = [
        [
            (line.start() + word.start(), line.start() + word.end())
            for word in re.finditer(r"\S+", line[0])
        ]
        for line in re.finditer(r"[^\r\n]*(?:\r\n|\r|\n|\Z)", text)
    ]
    mentions = []
    for line, place in numbered_lines(content, name):
        if not (match := _CON.fullmatch(line.strip())):
            raise InputError(f'{place}: expected c="text" 3:4 3:5||t="type". Correct the line.')
        first_line, first, last_line, last = map(int, match.group(2, 3, 4, 5))
        ends = ((first_line, first), (last_line, last))
        if not all(0 < row <= len(tokens) and at < len(tokens[row - 1]) for row, at in ends):
            raise InputError(
                f"{place}: the text has no such line or token. Check that it is the right text."
            )
        span = (tokens[first_line - 1][first][0], tokens[last_line - 1][last][1])
        mentions.append(checker.mention(match[6], [span], text, match[1], place))
    return text, sorted(set(mentions), key=lambda mention: (mention.spans, mention.label))


def is_semeval(content: str) -> bool:
    first = content.strip().split("\n", 1)[0].strip()
    return bool(_SEMEVAL_2014.fullmatch(first) or _SEMEVAL_2015.fullmatch(first))


def read_semeval(
    name: str, content: str, text_of: Callable[[str, str], str], checker: Checker
) -> list[Document]:
    """Each line names its note. These files quote no text, so only the range can be checked."""
    documents: dict[str, Document] = {}
    for line, place in numbered_lines(content, name):
        if match := _SEMEVAL_2014.fullmatch(line.strip()):
            label, spans = match[2], _spans(match[3])
        elif match := _SEMEVAL_2015.fullmatch(line.strip()):
            label, spans = "Disease_Disorder", _spans(match[2])
        else:
            raise InputError(f"{place}: not a line of SemEval 2014 or 2015. Correct it.")
        note = re.sub(r"\.te?xt$", "", match[1])
        if note not in documents:
            documents[note] = Document(text_of(note, place), [], note)
        documents[note].mentions.append(
            checker.mention(label, spans, documents[note].text, None, place)
        )
    return list(documents.values())
