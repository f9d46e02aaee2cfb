"""How much the readers of tables and reports hold at once. docs/reports.md states each limit."""

import io
import zipfile

from clinembed.errors import InputError

LONGEST = 20_000_000  # characters in a line, cell, message, JSON value or text file
LONGEST_ENCODED = 3_000_000  # characters of RTF or escaped text, its pictures aside
LARGEST_DOCUMENT = 100_000_000  # bytes of a PDF or Word file
MOST_SEPARATORS = 500_000  # in one HL7 message
MOST_COLUMNS = 20_000  # Excel has 16,384
MOST_PARTS = 100_000  # rows or segments of one report
MOST_VERSIONS = 200  # and addenda, of one report
EXPANSION = 200  # a table of reports unpacks to 5 to 20 times its size


def swells(content: bytes) -> bool:
    """Whether a workbook or a Word file would unpack to more than its limit."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    return unpacked > max(LONGEST, EXPANSION * len(content))


def too_long(place: str, what: str) -> InputError:
    return InputError(
        f"{place}: {what} has more than {LONGEST:,} characters, which is the limit. Check that "
        "this is the right file, and export it again with each report on its own."
    )


def too_wide(place: str) -> InputError:
    return InputError(
        f"{place}: there are more than {MOST_COLUMNS:,} columns, which is the limit. Export only "
        "those that the study needs, with a row for each report."
    )
