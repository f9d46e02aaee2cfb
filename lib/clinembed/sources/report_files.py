"""The reports in the files of a folder or a zip archive.

A file's name is often an accession or a patient's name, so messages give its number instead.
"""

import gzip
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import PurePosixPath
from typing import IO, Any

from clinembed.errors import InputError
from clinembed.sources import fhir, hl7_messages
from clinembed.sources.column_names import MIMIC_CXR
from clinembed.sources.decoding import decode
from clinembed.sources.json_records import json_records
from clinembed.sources.limits import LONGEST, too_long
from clinembed.sources.tables import Row
from clinembed.sources.text_stream import JSON, lines_of, read_to_end, text_blocks

_MIMIC = re.compile(r"(?:^|/)p(\d+)/s(\d+)\.txt$")
_ABOUT_THE_FOLDER = re.compile(r"(?i)(?:[^/]*/)?(readme|license|licence|sha256sums)\.txt")
_HL7 = (".hl7", ".oru", ".msg", ".dat", ".txt", "")
_PROBED = 3  # files of each ending whose content is looked at


class FileHeader(Row):
    """Heads rows whose `line` is the number of a file."""


def is_shown(name: str) -> bool:
    return not any(part.startswith((".", "__MACOSX")) for part in name.split("/"))


def _ending(name: str) -> str:
    return PurePosixPath(name.lower().removesuffix(".gz")).suffix


def numbered_file(number: int) -> str:
    return f"file {number} in the order of names"


class ReportFiles:
    """`open_file` takes one of the `names`, and `passed_over` counts what is left unread."""

    def __init__(
        self,
        where: str,
        names: Sequence[str],
        open_file: Callable[[str], IO[bytes]],
        passed_over: Counter[str],
    ) -> None:
        self._where, self._names, self._open_file = where, names, open_file
        self._passed_over = passed_over
        self._by_ending: dict[str, list[int]] = {}
        for at, name in enumerate(names):
            if not _ABOUT_THE_FOLDER.fullmatch(name):
                self._by_ending.setdefault(_ending(name), []).append(at)

    def rows(self, fewest_texts: int = 1) -> Iterator[Row]:
        """Yield the header and the rows of the commonest kind of report; nothing if it has none."""
        messages, resources = self._holding(_HL7, self._is_hl7), self._holding(JSON, self._is_fhir)
        texts = self._texts() if ".txt" not in map(self._ending_at, messages) else []
        studies = [at for at in texts if _MIMIC.search(self._names[at])]
        if messages and len(messages) >= max(len(texts), len(resources)):
            yield from self._read(messages, "HL7", hl7_messages.COLUMNS, self._messages)
        elif resources and len(resources) >= len(texts):
            yield from self._read(resources, "FHIR", fhir.COLUMNS, self._resources)
        elif 2 * len(studies) > len(texts):
            yield from self._read(studies, "MIMIC-CXR's reports", MIMIC_CXR, self._study)
        elif len(texts) >= fewest_texts:
            yield from self._read(texts, ".txt or .rtf reports", ("id", "text"), self._report)

    def _read(
        self,
        files: list[int],
        kind: str,
        columns: tuple[str, ...],
        read: Callable[[int], Iterator[tuple[str, ...]]],
    ) -> Iterator[Row]:
        self._passed_over[f"Files not read, for not being {kind}"] += len(self._names) - len(files)
        yield FileHeader(0, columns)
        for at in files:
            with read_to_end(self._place(at)):
                yield from (Row(at + 1, cells) for cells in read(at))

    def _ending_at(self, at: int) -> str:
        return _ending(self._names[at])

    def _place(self, at: int) -> str:
        return f"{self._where}, {numbered_file(at + 1)}"

    @contextmanager
    def _opened(self, at: int) -> Iterator[Any]:
        with self._open_file(self._names[at]) as file:
            yield gzip.GzipFile(fileobj=file) if self._names[at].lower().endswith(".gz") else file

    def _blocks(self, at: int) -> Iterator[str]:
        return text_blocks(partial(self._opened, at), self._place(at))

    def _holding(self, endings: Sequence[str], test: Callable[[int], bool]) -> list[int]:
        def passes(at: int) -> bool:
            with suppress(InputError), read_to_end(self._place(at)):
                return test(at)
            return False

        groups = (self._by_ending.get(ending, []) for ending in endings)
        return sorted(itertools.chain(*(g for g in groups if any(map(passes, g[:_PROBED])))))

    def _is_hl7(self, at: int) -> bool:
        return hl7_messages.is_hl7(next(self._blocks(at), ""))

    def _is_fhir(self, at: int) -> bool:
        return fhir.is_fhir(next(json_records(self._blocks(at), ""), (0, {}))[1])

    def _texts(self) -> list[int]:
        """RTF is read unless the same report is there as plain text."""
        by_id = {_id(self._names[at]): at for at in self._by_ending.get(".rtf", [])}
        plain = self._by_ending.get(".txt", [])
        for at in plain:
            by_id.pop(_id(self._names[at]), None)
        return sorted([*plain, *by_id.values()])

    def _text(self, at: int) -> str:
        with self._opened(at) as file:
            content = file.read(LONGEST + 1)
        if len(content) > LONGEST:
            raise too_long(self._place(at), "the file")
        return decode(content, self._place(at))

    def _report(self, at: int) -> Iterator[tuple[str, ...]]:
        yield _id(self._names[at]), self._text(at)

    def _study(self, at: int) -> Iterator[tuple[str, ...]]:
        subject, study = _MIMIC.findall(self._names[at])[0]
        yield study, subject, self._text(at)

    def _messages(self, at: int) -> Iterator[tuple[str, ...]]:
        lines = lines_of(self._blocks(at), self._place(at))
        for row in hl7_messages.hl7_rows(lines, self._place(at), self._passed_over):
            yield row.cells

    def _resources(self, at: int) -> Iterator[tuple[str, ...]]:
        records = json_records(self._blocks(at), self._place(at))
        for row in fhir.fhir_rows(records, self._place(at), self._passed_over):
            yield row.cells


def _id(name: str) -> str:
    return re.sub(r"(?i)\.(txt|rtf)(\.gz)?$", "", name)


def mimic_study(name: str) -> str:
    """Return the study's number for a name such as `p10000032/s50414267`; any other as it is."""
    return re.sub(r"^(?:.*/)?s(\d+)(?:\.txt)?$", r"\1", name)
