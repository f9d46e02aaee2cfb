"""Formats that hold text and annotations in one file: PubTator, CoNLL and i2b2 2012."""

import html
import re

from clinembed.errors import InputError
from clinembed.readers.concepts.documents import Checker, Document, Mention
from clinembed.readers.concepts.standoff import numbered_lines
from clinembed.readers.decoding import split_lines

_PASSAGE = re.compile(r"([^|\t]+)\|([ta])\|(.*)")
_TAG = re.compile(r"O|([BIESLU])(?:-(.+))?")
_LABEL_STUDIO = re.compile(r"\s*-DOCSTART-\s+-X-\s+O\s+\S+\s+-X-\s+_\s")
_CDATA = re.compile(r"<TEXT>\s*<!\[CDATA\[(.*?)\]\]>\s*</TEXT>", re.DOTALL)
_EVENT = re.compile(r'<EVENT\b((?:\s+\w+="[^"]*")*)\s*/?>|<EVENT\b')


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
        elif len(cells) >= 5 and cells[1].isdigit() and cells[2].isdigit():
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
    if not (body := _CDATA.search(content)):
        raise InputError(f"{name}: no <TEXT><![CDATA[...]]></TEXT>, so not an i2b2 2012 file.")
    mentions, line, counted = [], 1, 0
    for event in _EVENT.finditer(content, body.end()):
        line, counted = line + content.count("\n", counted, event.start()), event.start()
        place = f"{name}, line {line}"
        fields = dict(re.findall(r'(\w+)="([^"]*)"', event[1] or ""))
        if not (fields.get("start", "").isdigit() and fields.get("end", "").isdigit()):
            raise InputError(f"{place}: this EVENT lacks a readable start or end. Correct it.")
        if not fields.get("type"):
            checker.untyped.append(place)
        label, span = fields.get("type") or "EVENT", (int(fields["start"]), int(fields["end"]))
        quoted = fields.get("text")
        quoted = quoted and re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), quoted)
        mentions.append(checker.mention(label, [span], body[1], quoted, place))
    return body[1], mentions
