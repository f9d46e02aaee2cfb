"""How much the readers of tables and reports hold at once. docs/reports.md states each limit."""

from clinembed.errors import InputError

LONGEST = 20_000_000  # characters in a line, cell, message, JSON value or text file
LONGEST_ENCODED = 3_000_000  # characters of RTF or escaped text, its pictures aside
MOST_SEPARATORS = 500_000  # in one HL7 message
MOST_COLUMNS = 20_000  # Excel has 16,384
MOST_PARTS = 100_000  # rows or segments of one report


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
