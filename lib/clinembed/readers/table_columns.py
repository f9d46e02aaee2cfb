"""Which column of a table of reports holds what."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from clinembed.errors import InputError, nearest
from clinembed.readers import column_names
from clinembed.readers.column_names import TEXT_KEYS, USUAL_KEYS, USUAL_NAMES
from clinembed.readers.rows import Row, name_key
from clinembed.readers.values import is_flag, plain_word
from clinembed.readers.versions import STAGE_OF_LETTER, Stage, Text, stage_of

NULLS = frozenset({"NULL", "null", "(null)", "<null>", "<NULL>", "[NULL]"})  # as SQL clients show
SAMPLE, _START = 50, 1000  # rows whose words are looked at, and characters of each cell
_PROSE = 4  # the words that prose has on average
_NUMBER = re.compile(r"\d[\d.,e+]*")
_MARKS_ADDENDA = re.compile(
    r"(?:report|note|doc|document|result|row|text)?(?:type|kind|part|section|version)"
    r"|(?:is)?addendum(?:flag|yn|ind|no|num|number|seq)?"
)
_ORDER = {"impression": 1, "summary": 1, "remark": 2, "addendum": 3}  # after the findings
_NO_HEADER = "Add a row of names, such as id,text."
has_digit = re.compile(r"\d").search


def named_texts(columns: Mapping[str, Any]) -> list[str]:
    texts = columns.get("text")
    return [texts] if isinstance(texts, str) else list(texts or [])


def _cell(row: Row, at: int) -> str:
    """Return a cell. Unlike `Row.cell`, accept a nested value, which may never be read."""
    cell = row.cells[at].strip() if at < len(row.cells) else ""
    return "" if cell in NULLS else cell


def _is_within(row: Row, at: int, others: Sequence[int]) -> bool:
    """Whether a cell only repeats words that other cells have, or is blank."""
    words, *texts = (" ".join(_cell(row, n).split()) for n in (at, *others))
    return words in " ".join(texts)


class TableColumns:
    """Finds each role's column by its name, and by the first rows, which are the `head`.

    `setting` words the option that names a role's column, for messages. `further` names columns
    that have another use, such as labels. With `more_text`, the columns of a report's other
    sections are read besides those that `columns` gives as the text.
    """

    def __init__(
        self,
        where: str,
        header: Row,
        head: Sequence[Row],
        columns: Mapping[str, Any],
        setting: Callable[[str], str],
        further: Collection[str],
        more_text: bool | None,
    ) -> None:
        self.where, self._head, self.setting = where, head, setting
        self.patient_is_inferred, self._further = False, set(map(name_key, further))
        self.names = [header.cell(at) for at in range(header.width)]
        self._keys = [name_key(name) for name in self.names]
        self.layout = column_names.layout_of(self.names)
        roles = {"line": None} | {r: columns[r] for r in columns if r not in ("text", "status")}
        self.at = {role: self._role(role, given) for role, given in roles.items()}
        self.date_at, texts = self.at.get("date"), named_texts(columns)
        self.text_at = [self.require(n, setting("text")) for n in texts] or [self._find_text()]
        self._last_needed = max(self.text_at)  # a row may end before the sections that it lacks
        if more_text or (more_text is None and not texts):
            self.text_at = self._with_sections(self.text_at)
        if self.at["line"] in self.text_at:
            self.at["line"] = None
        self.status_at, self._stage_of = self._find_status(columns.get("status"))
        marking = (at for at, key in enumerate(self._keys) if _MARKS_ADDENDA.fullmatch(key))
        self._marks_at = [] if columns.get("status") is False else list(marking)

    def find(self, name: str) -> int | None:
        if self.names.count(name) == 1:
            return self.names.index(name)
        if self._keys.count(name_key(name)) > 1:
            raise InputError(f"{self.where}: several columns are named '{name}'. Rename one.")
        return self._keys.index(name_key(name)) if name_key(name) in self._keys else None

    def require(self, name: str, setting: str) -> int:
        if (at := self.find(name)) is None:
            named = column_names.could_be_header(self.names) and self._heads_its_prose()
            hint = nearest(name, self.names) if named else "Add a row of names."
            raise InputError(f"{self.where}: {setting}: no column is named '{name}'. {hint}")
        return at

    def _role(self, role: str, given: str | bool | None) -> int | None:
        if isinstance(given, str):
            return self.require(given, self.setting(role))
        if given is False:
            return None
        if role == "id" and self.layout == "MIMIC-CXR":
            return 0
        found = [at for at in map(self.find, USUAL_NAMES[role]) if at is not None]
        if role == "patient":  # a column that is just "Patient" holds names, which two may share
            found += [at for at, n in enumerate(self.names) if column_names.is_patient_number(n)]
            found.sort(key=lambda at: self._keys[at] == "patient")
        if role == "line":  # a line may be a sentence or a catheter, and a sequence has a name
            found = list(filter(self._has_numbers, found))
        return next(iter(found), None)

    def _find_status(self, given: str | bool | None) -> tuple[int | None, Callable[[str], Any]]:
        """Return the column that says the most about versions, and the reader of its cells."""
        names = USUAL_NAMES["status"] if given is None else ()
        if isinstance(given, str):
            names = (self.names[self.require(given, self.setting("status"))],)
        found: list[tuple[bool, int, int, int, Any]] = []
        for at in (self._keys.index(key) for key in map(name_key, names) if key in self._keys):
            cells = set(self._values(at)) - {""}
            in_letters = cells <= set(STAGE_OF_LETTER) and bool(given or "F" in cells)
            read: Any = STAGE_OF_LETTER.get if in_letters else stage_of
            stages = set(map(read, cells)) - {None}
            # Under a bare "status", "Cancelled" beside "Active" may be that of something else.
            telling = stages - {Stage.CANCELLED} if self._keys[at] == "status" else stages
            if (
                given or (telling and self._keys[at] not in self._further)
            ) and at not in self.text_at:
                is_status = not self._keys[at].endswith("type")
                found.append((is_status, len(stages), -len(found), at, read))
        return max(found)[3:] if found else (None, stage_of)

    def stage(self, row: Row) -> Stage:
        """Return whether a row is preliminary, an addendum and so on. By default it is final."""
        if isinstance(text := row.cells[self.text_at[0]], Text) and text.stage is not None:
            return text.stage
        stage: Stage = self._stage_of(row.cell(self.status_at)) or Stage.FINAL
        for at in self._marks_at if stage in (Stage.FINAL, Stage.CORRECTED) else ():
            mark = r"[1-9]\d?(\.0)?|y|yes|t|true" if "addendum" in self._keys[at] else ".*addend.*"
            if re.fullmatch(mark, _cell(row, at)[:40].lower()):
                return Stage.ADDENDUM
        return stage

    def _values(self, column: int) -> list[str]:
        return [_cell(row, column) for row in self._head]

    def _start_of(self, column: int) -> list[str]:
        rows = self._head[:SAMPLE]
        return [plain_word(row.cells[column][:_START]) for row in rows if column < len(row.cells)]

    def _has_numbers(self, column: int) -> bool:
        return any(_NUMBER.fullmatch(cell) for cell in self._start_of(column))

    def seems_in_parts(self) -> bool:
        """Whether a column numbers the rows of each report, and not those of the file."""
        if (at := self.at["line"]) is None or not self._has_numbers(at):
            return False
        return 1 < len(set(self._start_of(at))) < len(self._head[:SAMPLE])

    def is_in_lines(self) -> bool:
        """Whether a column named for lines surely numbers each id's rows, as in Epic Clarity."""
        at, id_at = self.at["line"], self.at["id"]
        if at is None or id_at is None or "line" not in self._keys[at]:
            return False
        lines = set(zip(self._values(id_at), map(plain_word, self._values(at)), strict=True))
        ids, started = {name for name, _ in lines}, {name for name, n in lines if n in ("0", "1")}
        return 2 * len(started) > len(ids) < len(lines)

    def likely_patients(self) -> list[str]:
        """Return the columns that may name the patient, although none has a usual name."""
        taken = {*self.at.values(), *self.text_at}
        others = (name for at, name in enumerate(self.names) if at not in taken)
        return list(filter(column_names.may_name_patient, others))

    def infer_patient(self) -> None:
        """Take a likely column for the patient, unless one is known. Never a label or subgroup."""
        if self.at["patient"] is not None:
            return
        samples = {
            name: self._values(at)
            for name in self.likely_patients()
            if self._keys[at := self.names.index(name)] not in self._further
        }
        if name := column_names.likely_patient(samples):
            self.at["patient"], self.patient_is_inferred = self.names.index(name), True

    def _prose(self) -> list[int]:
        return [
            at
            for at, key in enumerate(self._keys)
            if key in TEXT_KEYS or key not in USUAL_KEYS
            if (cells := self._start_of(at))
            and sum(len(cell.split()) for cell in cells) >= _PROSE * len(cells)
        ]

    def _with_sections(self, text_at: list[int]) -> list[int]:
        """Add the columns that hold a report's other sections, such as its impression."""
        sections = {
            at: column_names.section_of(name)
            for at, name in enumerate(self.names)
            if self._keys[at] not in self._further and at not in self.at.values()
        }
        prose, added = self._prose(), []
        is_split = all(sections.get(at) for at in text_at)
        of_tissue = any(
            re.match("gross|m[ia]cro", self._keys[at]) for at in sections if sections[at]
        )
        for at, section in sections.items():
            if at in text_at or section in (None, "background"):
                continue
            cells = list(filter(None, self._values(at)))
            # Beside a whole report, a few words under "findings" are somebody's label for it.
            is_part = {
                "remark": of_tissue,
                "summary": is_split,
                "findings": is_split or at in prose,
            }
            if not is_part.get(str(section), True):
                continue
            is_text = not cells or not all(map(is_flag, cells))
            repeats = bool(cells) and all(_is_within(row, at, text_at) for row in self._head)
            if is_text and not repeats:
                added.append(at)
        ranked = sorted((_ORDER.get(str(sections.get(at)), 0), at) for at in (*text_at, *added))
        return [at for _, at in ranked] if added else text_at

    def unread_prose(self) -> list[str]:
        """Return a note on the columns that may hold a part of the report, and are not read."""
        prose = set(self._prose())
        names = [
            f"'{name}'"
            for at, name in enumerate(self.names)
            if at not in (*self.text_at, *self.at.values()) and self._keys[at] not in self._further
            if (section := column_names.section_of(name)) in ("impression", "addendum")
            or (section != "background" and at in prose)
            if not all(_is_within(row, at, self.text_at) for row in self._head)
        ]
        if not names:
            return []
        return [
            f"Columns of text that were not read: {', '.join(names)}. If they are a part of the "
            f"report, name them too with {self.setting('text')}."
        ]

    def _heads_numbers(self, name: str) -> bool:
        """Whether a name has no digit, while each value below it has one."""
        cells = self._start_of(self.names.index(name))
        numbered = all(has_digit(cell) and " " not in cell for cell in cells)
        return bool(name and cells) and numbered and not has_digit(name)

    def _heads_its_prose(self) -> bool:
        """Whether the first row is surely a header, and not a short report."""
        if USUAL_KEYS.intersection(self._keys) or any(map(self._heads_numbers, self.names)):
            return True
        return all(column_names.could_head_text(self.names[at]) for at in self._prose())

    def _find_text(self) -> int:
        found = [at for at, key in enumerate(self._keys) if key in TEXT_KEYS]
        if not found and not column_names.could_be_header(self.names):
            raise InputError(f"{self.where}: the first row holds no names of columns. {_NO_HEADER}")
        if not self._heads_its_prose():
            raise InputError(
                f"{self.where}: the first row may be a report, and no header. {_NO_HEADER} If it "
                f"has one, name the text's column with {self.setting('text')}."
            )
        prose = self._prose()
        # A column named "note" may hold remarks, beside another that holds the reports.
        if len(found) == 1 and self._keys[found[0]] in ("note", "report") and found[0] not in prose:
            found += prose
        sections = {at: column_names.section_of(name) for at, name in enumerate(self.names)}
        parts = [at for at in sections if sections[at] in ("findings", "impression")]
        parts = [at for at in parts if self._keys[at] not in self._further]
        if not found and (parts or any(sections[at] == "addendum" for at in prose)):
            # The other sections follow in `_with_sections`.
            has_findings = any(sections[at] == "findings" and at in prose for at in parts)
            found = [] if has_findings else [at for at in prose if not sections[at]]
            found = found or [at for at in parts if at in prose][:1] or parts[:1]
        found = found or prose
        if len(found) > 1:
            names = " and ".join(f"'{self.names[at]}'" for at in found)
            raise InputError(
                f"{self.where}: the columns {names} could both be meant as the text. "
                f"Name one with {self.setting('text')}."
            )
        if not found:
            raise InputError(
                f"{self.where}: cannot tell which column holds the text. "
                f"Name it with {self.setting('text')}."
            )
        return found[0]
