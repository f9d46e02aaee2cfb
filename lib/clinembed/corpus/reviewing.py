"""`clinembed review`: two private lists by which a user judges de-identification.

They quote identifiers, so they are made from the source on request, and are never in the store.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from clinembed.corpus.importing import raw_texts, text_blocks
from clinembed.corpus.preparation import map_blocks
from clinembed.errors import InputError
from clinembed.files import make_private, writing
from clinembed.identifiers.name_models import with_model_folder
from clinembed.identifiers.review import (
    ADDRESS,
    ELSEWHERE,
    NAME,
    NUMBER,
    UNKNOWN,
    Tally,
    likely_misses,
    review_block,
)
from clinembed.readers.writing import check_replaceable, with_columns, write_rows

if TYPE_CHECKING:
    from clinembed.study.study import Study

_COLUMNS = ("string", "times", "reports", "example")
_FIRST_COLUMNS = {"replaced.csv": "token", "likely_misses.csv": "reason"}
_REASONS = (ELSEWHERE, ADDRESS, NAME, NUMBER, UNKNOWN)
_IN_FRONT = ("PERSON", "LOCATION")  # where words are replaced wrongly


def write_review(study: "Study", output: Path, top: int, every: int) -> str:
    """List the `top` strings of each kind in one report of `every` so many, and say where."""
    corpus, context = study.params.corpus, study.jobs.context
    if min(top, every) < 1:
        raise InputError("--top and --every take a number of 1 or more")
    if not corpus.own:
        raise InputError("this study has no reports of your own; set corpus.path or corpus.sql")
    if (deidentification := with_model_folder(corpus.deidentification, context)) is None:
        raise InputError("de-identification is off; set corpus.deidentify.enabled to true")
    folder = output / "review" / study.params.name
    make_private(folder.parent)
    with writing(folder):
        folder.mkdir(mode=0o700, exist_ok=True)
    for name, heading in _FIRST_COLUMNS.items():
        check_replaceable(folder / name, with_columns([heading, *_COLUMNS]))

    replaced, left, reports = Tally(), Tally(), 0
    blocks = (
        (texts, len(texts)) for texts in text_blocks(islice(raw_texts(corpus), 0, None, every))
    )
    review = partial(review_block, deidentification=deidentification)
    for (more_replaced, more_left), size in map_blocks(review, blocks, context.processes):
        replaced.add(more_replaced)
        left.add(more_left)
        reports += size

    lines = [f"Reports read: {reports:,}{f' (one in {every})' if every > 1 else ''}."]
    for name, rows, order in (
        ("replaced.csv", replaced.rows(), _IN_FRONT),
        ("likely_misses.csv", likely_misses(replaced, left), _REASONS),
    ):
        shown = list(_first_of_each_kind(rows, order, top))
        write_rows(folder / name, [(_FIRST_COLUMNS[name], *_COLUMNS), *shown])
        cut = f" of {len(rows):,} (--top lists more)" if len(shown) < len(rows) else ""
        count = "1 row" if len(shown) == 1 else f"{len(shown):,} rows"
        lines.append(f"Wrote {folder / name}, with {count}{cut}.")
    return "\n".join([*lines, "Both quote identifiers. Keep them as you keep the reports."])


def _first_of_each_kind(
    rows: Iterable[Sequence[Any]], order: Sequence[str], top: int
) -> Iterator[Sequence[Any]]:
    seen = Counter[str]()
    for row in sorted(rows, key=lambda row: ([*order, row[0]].index(row[0]), row[0])):
        seen[row[0]] += 1
        if seen[row[0]] <= top:
            yield row
