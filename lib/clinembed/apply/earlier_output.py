"""Telling a file that `predict` wrote, with any model, from one that holds a user's work."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from glob import escape

from clinembed.readers.writing import Rows
from clinembed.text.quantities import NOT_STATED

MENTION_COLUMNS = ["label", "start", "end", "spans", "mention"]
_FURTHER = ("_review", "_evidence", "_evidence_column", "_evidence_start", "_evidence_end")


def is_prediction(rows: Rows, kept: Sequence[str] = ()) -> bool:
    """Whether a table has no column but `predict`'s, and no label that was changed afterwards."""
    header = list(next(rows, ()))
    if kept and header[1 : 1 + len(kept)] == list(kept):
        header, rows = (
            header[:1] + header[1 + len(kept) :],
            ([r[0], *r[1 + len(kept) :]] for r in rows if r),
        )
    columns = header[:-1] if header[-1:] == ["skipped"] else header
    if columns == ["id", *MENTION_COLUMNS]:
        return all(len(row) == len(header) for row in rows)
    if columns[:1] != ["id"] or "unread_tokens" not in columns:
        return False
    end = columns.index("unread_tokens")
    outcomes = list(_outcomes(columns[:end]))
    evidence = {columns[at] + part for at, _ in outcomes for part in _FURTHER}
    if not all(scores for _, scores in outcomes) or set(columns[end + 1 :]) - evidence:
        return False
    with suppress(ValueError, KeyError):
        return _labels_follow_scores(rows, header, outcomes)
    return False


def _outcomes(columns: list[str]) -> Iterator[tuple[int, range]]:
    """Yield the place of each label's column, and those of its probabilities."""
    at = 1
    while at < len(columns):
        start = f"{columns[at]}_"
        first = end = at + 1 + (columns[at + 1 : at + 2] == [f"{start}stated"])
        while end < len(columns) and fnmatchcase(columns[end], f"{escape(start)}*probability"):
            end += 1
        yield at, range(first, end)
        at = end


def _labels_follow_scores(
    rows: Rows, header: Sequence[str], outcomes: Sequence[tuple[int, range]]
) -> bool:
    """A class is the most probable one, and a label's 0s and 1s lie either side of a threshold."""
    highest_no = {at: 0.0 for at, _ in outcomes}
    lowest_yes = dict.fromkeys(highest_no, 1.0)
    for row in rows:
        if len(row) != len(header):
            return False
        for at, places in outcomes:
            if not row[at] and not any(row[place] for place in places):
                continue
            scores = {header[place]: float(row[place]) for place in places}
            best = max(scores.values())
            if places[0] > at + 1:  # a number, which is also written out
                stated = row[at + 1].lstrip("'").removeprefix(NOT_STATED).split()[:1]
                if [round(float(x), 9) for x in stated] != [
                    round(float(x), 9) for x in row[at].split()
                ]:
                    return False
            elif len(scores) > 1:
                names = (f"{header[at]}_{v}_probability" for v in (row[at], row[at][1:]))
                if best not in map(scores.get, names):  # a class may have a guarding apostrophe
                    return False
            elif {"0": False, "1": True}[row[at]]:
                lowest_yes[at] = min(lowest_yes[at], best)
            else:
                highest_no[at] = max(highest_no[at], best)
    return all(highest_no[at] < lowest_yes[at] for at in highest_no)
