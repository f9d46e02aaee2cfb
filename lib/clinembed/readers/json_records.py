"""The objects of JSON Lines, of a JSON list or of a FHIR Bundle, one at a time."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from clinembed.errors import InputError
from clinembed.readers.decoding import LONGEST, read_text, too_long

Record = tuple[int, dict[str, Any]]  # an object's line, or its number in a list, and the object

JSON = (".jsonl", ".ndjson", ".json")
_SPACE = re.compile(r"[\s\ufeff\x1a]*")
_BUNDLE = re.compile(r'\{\s*("resourceType"\s*:\s*"Bundle"|"entry"\s*:\s*\[\s*\{\s*"(full|reso))')
_AHEAD = 200  # characters, enough to tell a Bundle, and for any number or escape to be whole
_decode = json.JSONDecoder().raw_decode


def json_records(blocks: Iterable[str], where: str) -> Iterator[Record]:
    """Yield each object. A Bundle comes as many, of one entry each, so it may have any size."""
    cursor = _Cursor(blocks, where)
    while start := cursor.peek():
        line = cursor.line
        if start == "[":
            values = cursor.items()
        else:
            values = _entries(cursor) if cursor.is_at(_BUNDLE) else iter([cursor.value()])
        for place, value in enumerate(values, start=line):
            if not isinstance(value, dict):
                raise _not_an_object(where, place)
            yield place, value


def json_objects(path: Path) -> Iterator[Record]:
    return json_records([read_text(path)], str(path))


def _not_an_object(where: str, line: int) -> InputError:
    return InputError(
        f"{where}, line {line}: not a JSON object, or one that is cut short. Give one object a "
        "line, or a list of objects."
    )


class _Cursor:
    """Hands `json` one value at a time from a window on the text."""

    def __init__(self, blocks: Iterable[str], where: str) -> None:
        self._blocks, self._where = filter(None, blocks), where
        self._text, self._at, self.line = "", 0, 1

    def _extend(self) -> bool:
        """Double what is in view, so that a long value is parsed only a few times."""
        pieces = [self._text[self._at :]]
        if (size := len(pieces[0])) > LONGEST:
            raise too_long(f"{self._where}, line {self.line}", "one JSON value")
        wanted = min(2 * size, LONGEST)
        while size <= wanted and (block := next(self._blocks, "")):
            pieces.append(block)
            size += len(block)
        if len(pieces) > 1:
            self._text, self._at = "".join(pieces), 0
        return len(pieces) > 1

    def _move(self, to: int) -> None:
        self.line += self._text.count("\n", self._at, to)
        self._at = to

    def peek(self) -> str:
        """Return the next character that is no space; a blank at the end of the file."""
        while True:
            self._move(_SPACE.match(self._text, self._at).end())  # type: ignore[union-attr]
            if len(self._text) - self._at > _AHEAD or not self._extend():
                return self._text[self._at : self._at + 1]

    def is_at(self, pattern: re.Pattern[str]) -> bool:
        return bool(pattern.match(self._text, self._at))

    def take(self, *marks: str) -> str:
        if (mark := self.peek()) not in marks:
            raise _not_an_object(self._where, self.line)
        self._at += 1
        return mark

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = _decode(self._text, self._at)
            except json.JSONDecodeError as error:
                cut = error.msg.startswith("Unterminated") or len(self._text) - error.pos < _AHEAD
                if not (cut and self._extend()):
                    raise _not_an_object(self._where, self.line) from None
            except ValueError:  # a number of thousands of digits
                raise _not_an_object(self._where, self.line) from None
            except RecursionError:
                raise InputError(
                    f"{self._where}, line {self.line}: the JSON is nested too deeply, near the "
                    "limit of 1,000 levels or past it. Give one flat object for each report."
                ) from None
            else:
                self._move(end)
                return value

    def items(self) -> Iterator[Any]:
        self.take("[")
        if self.peek() == "]":
            self.take("]")
            return
        yield self.value()
        while self.take(",", "]") == ",":
            yield self.value()


def _entries(cursor: _Cursor) -> Iterator[dict[str, Any]]:
    while cursor.take("{", ",", "}") != "}":
        key = cursor.value()
        cursor.take(":")
        if key == "entry":
            yield from ({"resourceType": "Bundle", "entry": [entry]} for entry in cursor.items())
        else:
            cursor.value()
