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
from clinembed.readers import fhir, hl7_messages
from clinembed.readers.column_names import MIMIC_CXR
from clinembed.readers.decoding import decode
from clinembed.readers.documents import SIGNATURES, pdf_pages, word_text
from clinembed.readers.json_records import json_records
from clinembed.readers.limits import LARGEST_DOCUMENT, LONGEST
from clinembed.readers.sheets import SheetsHeader
from clinembed.readers.tables import Row
from clinembed.readers.text_stream import JSON, lines_of, read_to_end, text_blocks
from clinembed.readers.values import Unreadable
from clinembed.readers.versions import Text

_MIMIC = re.compile(r"(?:^|/)p(\d+)/s(\d+)\.txt$")
_ABOUT_THE_FOLDER = re.compile(r"(?i)(?:[^/]*/)?(readme|license|licence|sha256sums)\.\w+")
_HL7 = (".hl7", ".oru", ".msg", ".dat", ".txt", "")
_TEXTS = (".txt", ".rtf", ".docx", ".pdf")  # of files with one name, the first kind is read
_UNREAD_KINDS = {
    "XML files, such as CDA documents": (".xml", ".cda"),
    "DICOM files": (".dcm", ".dicom", ".sr"),
    "pictures, such as scans": (".tif", ".tiff", ".png", ".jpg", ".jpeg", ".bmp", ".gif"),
    "Word 97 files (.doc)": (".doc",),
    "web pages": (".html", ".htm"),
    "tables, of which to give one": (".csv", ".tsv", ".xlsx", ".parquet"),
}
_SCAN = "the PDF has no text layer, and seems to be a scan."
_PROBED = 3  # files of each ending whose content is looked at


class FileHeader(Row):
    """Heads rows whose `line` is the number of a file."""

    __slots__ = ()


class FeedHeader(Row):
    """Heads the rows of HL7 or FHIR, which are versions of reports."""

    __slots__ = ()


class FeedFilesHeader(FileHeader, FeedHeader):
    """Heads such rows from several files."""


def unread_kind(name: str) -> str | None:
    """Name a kind of file that holds reports, and is not read."""
    return next((kind for kind, ends in _UNREAD_KINDS.items() if _ending(name) in ends), None)


def is_shown(name: str) -> bool:
    return not any(part.startswith((".", "__MACOSX")) for part in name.split("/"))


def _ending(name: str) -> str:
    return PurePosixPath(name.lower().removesuffix(".gz")).suffix


def _numbered_file(number: int) -> str:
    return f"file {number} in the order of names"


def place_of(header: Row, row: Row) -> str:
    """Say where a row is, for a message."""
    if isinstance(header, SheetsHeader) and len(row.cells) == len(header.cells):
        return f"sheet '{row.cells[-1]}', line {row.line}"
    return _numbered_file(row.line) if isinstance(header, FileHeader) else f"line {row.line}"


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
        self._passed_over, self._export = passed_over, fhir.Export(passed_over)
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
            for at in resources:
                with read_to_end(place := self._place(at)):
                    self._export.survey(json_records(self._blocks(at), place), place)
            yield from self._read(resources, "FHIR", fhir.COLUMNS, self._resources)
        elif 2 * len(studies) > len(texts):
            yield from self._read(studies, "MIMIC-CXR's reports", MIMIC_CXR, self._study)
        elif len(texts) >= fewest_texts:
            endings = sorted({".txt", ".rtf", *map(self._ending_at, texts)}, key=_TEXTS.index)
            kind = f"{', '.join(endings[:-1])} or {endings[-1]} reports"
            yield from self._read(texts, kind, ("id", "text"), self._report)

    def unread(self) -> str:
        """Say which kinds of file there are that cannot be read."""
        kinds = Counter(map(unread_kind, self._names))
        for ending, files in self._by_ending.items():  # DICOM's own names have no ending
            if not ending.strip(".0123456789") and self._start(files[0])[128:132] == b"DICM":
                kinds["DICOM files"] += len(files)
        listed = [f"{kind}: {count:,}" for kind, count in kinds.items() if kind]
        return f" These cannot be read: {'; '.join(listed)}." if listed else ""

    def _read(
        self,
        files: list[int],
        kind: str,
        columns: tuple[str, ...],
        read: Callable[[int], Iterator[tuple[str, ...]]],
    ) -> Iterator[Row]:
        self._passed_over[f"Files not read, for not being {kind}"] += len(self._names) - len(files)
        yield (FeedFilesHeader if "status" in columns else FileHeader)(0, columns)
        for at in files:
            with read_to_end(self._place(at)):
                yield from (Row(at + 1, cells) for cells in read(at))

    def _ending_at(self, at: int) -> str:
        return _ending(self._names[at])

    def _place(self, at: int) -> str:
        return f"{self._where}, {_numbered_file(at + 1)}"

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

    def _start(self, at: int) -> bytes:
        with read_to_end(self._place(at)), self._opened(at) as file:
            return bytes(file.read(1024))

    def _texts(self) -> list[int]:
        """A report that is there in several forms is read in its plainest."""
        plain, others = self._by_ending.get(".txt", []), dict[str, int]()
        for ending in reversed(_TEXTS[1:]):
            for at in self._by_ending.get(ending, []):
                # Word's lock files, for one, have the ending without being documents.
                if ending not in SIGNATURES or SIGNATURES[ending] in self._start(at):
                    others[_id(self._names[at])] = at
        for at in plain:
            others.pop(_id(self._names[at]), None)
        return sorted([*plain, *others.values()])

    def _text(self, at: int) -> str:
        ending = self._ending_at(at)
        longest = LARGEST_DOCUMENT if ending in SIGNATURES else LONGEST
        with self._opened(at) as file:
            content = file.read(longest + 1)
        if len(content) > longest:
            raise InputError(
                f"{self._place(at)}: the file has more than {longest:,} bytes, which is the "
                "limit. Check that it holds one report."
            )
        try:
            if ending == ".pdf":
                return self._pages(pdf_pages(content))
            return word_text(content) if ending == ".docx" else decode(content, self._place(at))
        except Unreadable as error:
            raise InputError(f"{self._place(at)}: {error}") from None

    def _pages(self, pages: list[str]) -> str:
        if not any(pages):
            return Text().having(unread=_SCAN)
        self._passed_over["Pages of PDFs not read, for having no text layer"] += pages.count("")
        return "\n".join(filter(None, pages))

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
        for row in self._export.rows(records, self._place(at)):
            yield row.cells


def _id(name: str) -> str:
    return re.sub(r"(?i)\.(txt|rtf|docx|pdf)(\.gz)?$", "", name)


def mimic_study(name: str) -> str:
    """Return the study's number for a name such as `p10000032/s50414267`; any other as it is."""
    return re.sub(r"^(?:.*/)?s(\d+)(?:\.txt)?$", r"\1", name)
