"""The formats of concept corpora: brat, i2b2 2010 and 2012, SemEval, PubTator and CoNLL."""

import html
import re
from collections.abc import Callable, Iterator

from clinembed.errors import InputError
from clinembed.readers.concepts.documents import Checker, Document, Mention, matches
from clinembed.readers.decoding import split_lines

_OFFSET = re.compile(r"[0-9]{1,9}")
_BRAT = re.compile(r"T[^\t]*\t(\S+) (\d{1,9} \d{1,9}(?:; ?\d{1,9} \d{1,9})*)(?:\t(.*))?")
_CON = re.compile(r'c="(.*)" (\d{1,9}):(\d{1,9}) (\d{1,9}):(\d{1,9})\|\|t="([^"]*)".*')
_SEMEVAL_2014 = re.compile(r"([^|]+)\|\|([^|]+)\|\|[^|]*((?:\|\|\d{1,9}\|\|\d{1,9})+)\|*")
_SEMEVAL_2015 = re.compile(r"([^|]+)\|(\d{1,9}-\d{1,9}(?:,\d{1,9}-\d{1,9})*)(?:\|.*)?")

_PASSAGE = re.compile(r"([^|\t]+)\|([ta])\|(.*)")
_TAG = re.compile(r"O|([BIESLU])(?:-(.+))?")
_LABEL_STUDIO = re.compile(r"\s*-DOCSTART-\s+-X-\s+O\s+\S+\s+-X-\s+_\s")
_CDATA = re.compile(r"(?s)(?>.*?<TEXT>\s*<!\[CDATA\[)(.*?)\]\]>\s*</TEXT>")
_EVENT = re.compile(r'<EVENT\b((?:\s+\w+="[^"]*")*)\s*/?>|<EVENT\b')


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


def is_pubtator(content: str) -> bool:
    return bool(_PASSAGE.match(content.lstrip()))


def read_pubtator(name: str, content: str, checker: Checker) -> list[Document]:
    """The text is the title, a space and the abstract. Relations, such as CID, are no mentions."""
    documents: list[Document] = []
    for line, place in numbered_lines(content, name):
        passage, cells = _PASSAGE.fullmatch(line), line.split("\t")
        if passage and passage[2] == "t":
            documents.append(Document(passage[3], [], passage[1].strip()))
            continue
        if not documents or (passage[1] if passage else cells[0]).strip() != documents[-1].id:
            raise InputError(
                f"{place}: this line does not follow its record's title, 'id|t|title'."
            )
        last = documents[-1]
        if passage:
            documents[-1] = Document(f"{last.text} {passage[3]}", last.mentions, last.id)
        elif len(cells) >= 5 and all(map(_OFFSET.fullmatch, cells[1:3])):
            label, span = cells[4].strip(), (int(cells[1]), int(cells[2]))
            last.mentions.append(checker.mention(label, [span], last.text, cells[3], place))
        elif len(cells) < 4 or cells[1].isdigit():
            raise InputError(f"{place}: expected id, start, end, text and type, separated by tabs.")
    return documents


def is_conll(content: str) -> bool:
    rows = [line.split() for line in content[:4000].splitlines()[:20] if line.strip()]
    return 2 * sum(len(row) > 1 and bool(_TAG.fullmatch(row[-1])) for row in rows) > len(rows)


def read_conll(name: str, content: str) -> list[Document]:
    """IOB1, IOB2 or IOBES. Tokens are joined by spaces, and sentences by blank lines.

    Without `-DOCSTART-` lines, each sentence is a document. So it is in Label Studio's export,
    which has one such line in all, and a blank line after each task.
    """
    groups: list[list[list[tuple[str, str, str]]]] = [[[]]]
    for number, line in enumerate(split_lines(content), start=1):
        cells = line.split()
        if not cells:
            groups[-1].append([])
        elif cells[0] == "-DOCSTART-":
            groups.append([[]])
        elif len(cells) > 1 and (tag := _TAG.fullmatch(cells[-1])):
            groups[-1][-1].append((cells[0], tag[1] or "O", tag[2] or "concept"))
        else:
            raise InputError(
                f"{name}, line {number}: expected a token, then a tag such as O or B-problem."
            )
    if len(groups) == 1 or _LABEL_STUDIO.match(content):
        groups = [[sentence] for group in groups for sentence in group]
    stem = name.rsplit("/", 1)[-1]
    kept = filter(any, groups)
    return [_conll_document(sentences, f"{stem}#{n}") for n, sentences in enumerate(kept, start=1)]


def _conll_document(sentences: list[list[tuple[str, str, str]]], name: str) -> Document:
    parts: list[str] = []
    mentions: list[Mention] = []
    at = 0
    for sentence in filter(None, sentences):
        open_label = None
        for token, prefix, label in sentence:
            start, end = at, at + len(token)
            if prefix in "IEL" and label == open_label:
                start = mentions.pop().spans[0][0]
            if prefix != "O":
                mentions.append(Mention(label, ((start, end),)))
            open_label, at = label if prefix in "BI" else None, end + 1
        parts.append(" ".join(token for token, _, _ in sentence))
        at += 1
    return Document("\n\n".join(parts), mentions, name)


def read_i2b2_2012(name: str, content: str, checker: Checker) -> tuple[str, list[Mention]]:
    """Read with patterns, since some official files have a bare "&" that no XML parser accepts."""
    content = content.replace("\r\n", "\n")  # as an XML parser would, before offsets are counted
    if not (body := _CDATA.match(content)):
        raise InputError(f"{name}: no <TEXT><![CDATA[...]]></TEXT>, so not an i2b2 2012 file.")
    mentions, line, counted = [], 1, 0
    for event in _EVENT.finditer(content, body.end()):
        line, counted = line + content.count("\n", counted, event.start()), event.start()
        place = f"{name}, line {line}"
        fields = dict(re.findall(r'(\w+)="([^"]*)"', event[1] or ""))
        if not all(_OFFSET.fullmatch(fields.get(key, "")) for key in ("start", "end")):
            raise InputError(f"{place}: this EVENT lacks a readable start or end. Correct it.")
        if not fields.get("type"):
            checker.untyped.append(place)
        label, span = fields.get("type") or "EVENT", (int(fields["start"]), int(fields["end"]))
        quoted = fields.get("text")
        quoted = quoted and re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), quoted)
        mentions.append(checker.mention(label, [span], body[1], quoted, place))
    return body[1], mentions
