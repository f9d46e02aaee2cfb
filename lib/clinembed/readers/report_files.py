"""The reports in the files of a folder or a zip archive."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from clinembed.errors import InputError
from clinembed.readers import fhir, hl7_messages
from clinembed.readers.archives import ending, read_whole, unpacked_name
from clinembed.readers.column_names import MIMIC_CXR
from clinembed.readers.decoding import LONGEST, Opener, decode, lines_of, reading, text_blocks
from clinembed.readers.documents import SIGNATURES, pdf_pages, word_text
from clinembed.readers.json_records import JSON, Record, json_records
from clinembed.readers.rows import Header, Row
from clinembed.readers.values import Unreadable
from clinembed.readers.versions import Text

KINDS = "a .txt, .rtf, .docx or .pdf file for each report, HL7 messages, or FHIR resources"
UNREAD_KINDS = {
    **dict.fromkeys((".xml", ".cda"), "XML files, such as CDA documents"),
    **dict.fromkeys((".dcm", ".dicom", ".sr"), "DICOM files"),
    **dict.fromkeys(
        (".tif", ".tiff", ".png", ".jpg", ".jpeg", ".bmp", ".gif"), "pictures or scans"
    ),
    **dict.fromkeys((".html", ".htm"), "web pages"),
    ".doc": "Word 97 files (.doc)",
}
_TABLES = dict.fromkeys((".csv", ".tsv", ".xlsx", ".parquet"), "tables, of which to give one")
_LARGEST_DOCUMENT = 100_000_000  # bytes of a PDF or Word file
_MIMIC = re.compile(r"(?:^|/)p(\d+)/s(\d+)\.txt$")
_ABOUT_THE_FOLDER = re.compile(r"(?i)(?:[^/]*/)?(readme|license|licence|sha256sums)\.\w+")
_HL7 = (".hl7", ".oru", ".msg", ".dat", ".txt", "")
_TEXTS = (".txt", ".rtf", ".docx", ".pdf")  # of files with one name, the first kind is read
_PROBED = 3  # files of each ending whose content is looked at


class _File(NamedTuple):
    number: int
    name: str
    ending: str
    open: Opener
    place: str  # for messages; the name is often an accession or a patient's

    @property
    def id(self) -> str:
        return unpacked_name(self.name)[: -len(self.ending)]

    def start(self) -> bytes:
        with reading(self.place), self.open() as file:
            return file.read(1024)

    def blocks(self) -> Iterator[str]:
        return text_blocks(self.open, self.place)

    def records(self) -> Iterator[Record]:
        return json_records(self.blocks(), self.place)


def folder_rows(
    path: Path, openers: Mapping[str, Opener], passed_over: Counter[str]
) -> Iterator[Row]:
    """Yield the header and the rows of the commonest kind of report, and count the other files."""
    files = [
        _File(n, name, ending(name), opener, f"{path}, file {n} in the order of names")
        for n, (name, opener) in enumerate(openers.items(), start=1)
        if not _ABOUT_THE_FOLDER.fullmatch(name)
    ]
    messages = _holding(files, _HL7, lambda file: hl7_messages.is_hl7(next(file.blocks())))
    resources = _holding(files, JSON, lambda file: fhir.is_fhir(next(file.records(), (0, {}))[1]))
    texts = [] if any(file.ending == ".txt" for file in messages) else _texts(files)
    studies = [file for file in texts if _MIMIC.search(file.name)]
    export = fhir.Export(passed_over)

    def cells(file: _File) -> Iterable[tuple[str, ...]]:
        if chosen is messages:
            lines = lines_of(file.blocks(), file.place)
            return (row.cells for row in hl7_messages.hl7_rows(lines, file.place, passed_over))
        if chosen is resources:
            return (row.cells for row in export.rows(file.records(), file.place))
        ids = _MIMIC.findall(file.name)[0][::-1] if chosen is studies else (file.id,)
        return [(*ids, _text(file, passed_over))]

    if messages and len(messages) >= max(len(texts), len(resources)):
        chosen, kind, header = messages, "HL7", Header.of(hl7_messages.COLUMNS, "files", "feed")
    elif resources and len(resources) >= len(texts):
        chosen, kind, header = resources, "FHIR", Header.of(fhir.COLUMNS, "files", "feed")
        for file in resources:
            export.survey(file.records(), file.place)
    elif 2 * len(studies) > len(texts):
        chosen, kind, header = studies, "MIMIC-CXR's reports", Header.of(MIMIC_CXR, "files")
    # One text among an archive's other files is more likely a note on them than the reports.
    elif len(texts) > (not path.is_dir() and len(openers) > 1):
        endings = sorted({".txt", ".rtf", *(file.ending for file in texts)}, key=_TEXTS.index)
        kind = f"{', '.join(endings[:-1])} or {endings[-1]} reports"
        chosen, header = texts, Header.of(("id", "text"), "files")
    else:
        raise InputError(f"{path}: it holds no reports.{_unread(files)} Give one table, {KINDS}.")
    passed_over[f"Files not read, for not being {kind}"] += len(openers) - len(chosen)
    yield header
    yield from (Row(file.number, row) for file in chosen for row in cells(file))


def _holding(
    files: list[_File], endings: Sequence[str], test: Callable[[_File], bool]
) -> list[_File]:
    """Return the files of each of these endings of which one of the first passes the test."""
    passed = set()
    for end in endings:
        for file in [file for file in files if file.ending == end][:_PROBED]:
            with suppress(InputError):
                passed |= {end} if test(file) else set()
    return [file for file in files if file.ending in passed]


def _texts(files: list[_File]) -> list[_File]:
    """Return the files that are one report each. Of one in several forms, the plainest is taken."""
    plainest: dict[str, _File] = {}
    for end in _TEXTS:
        for file in (file for file in files if file.ending == end):
            # Word's lock files, for one, have the ending without being documents.
            if end not in SIGNATURES or SIGNATURES[end] in file.start():
                plainest.setdefault(file.id, file)
    return sorted(plainest.values())


def _unread(files: list[_File]) -> str:
    """Say which kinds of file there are that cannot be read."""
    kinds = Counter((UNREAD_KINDS | _TABLES).get(file.ending) for file in files)
    bare = [file for file in files if not file.ending.strip(".0123456789")]  # as DICOM names them
    if any(file.start()[128:132] == b"DICM" for file in bare[:_PROBED]):
        kinds["DICOM files"] += len(bare)
    listed = [f"{kind}: {count:,}" for kind, count in kinds.items() if kind]
    return f" These cannot be read: {'; '.join(listed)}." if listed else ""


def _text(file: _File, passed_over: Counter[str]) -> str:
    if file.ending not in SIGNATURES:
        return decode(read_whole(file.open, file.place, LONGEST), file.place)
    content = read_whole(file.open, file.place, _LARGEST_DOCUMENT)
    try:
        if file.ending == ".docx":
            return word_text(content)
        pages = pdf_pages(content)
    except Unreadable as error:
        raise InputError(f"{file.place}: {error}") from None
    if not any(pages):
        return Text().having(unread="the PDF has no text layer, and seems to be a scan.")
    passed_over["Pages of PDFs not read, for having no text layer"] += pages.count("")
    return "\n".join(filter(None, pages))


def mimic_study(name: str) -> str:
    """Return the study's number for a name such as `p10000032/s50414267`; any other as it is."""
    return re.sub(r"^(?:.*/)?s(\d+)(?:\.txt)?$", r"\1", name)
