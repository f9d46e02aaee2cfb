"""What a column holds, as far as its name tells."""

import re
from collections.abc import Mapping, Sequence

from clinembed.readers.rows import name_key
from clinembed.readers.values import is_blank

_NUMBERS = ("id", "number", "num", "no", "nbr")
_PATIENT_NUMBERS = (
    *(f"{who}_mrn" for who in ("patient", "pat", "pt")),
    *(f"{what}_{n}" for what in ("patient_mrn", "mrn", "medical_record") for n in _NUMBERS),
    *(f"{who}_{n}" for who in ("patient", "pat", "pt", "person", "subject") for n in _NUMBERS),
    *("patient_identifier", "patient_key", "patient_durable_key", "patient_uid", "patient_code"),
    *("empi", "mpi", "nhs_number", "nhs_no", "chi_number", "hospital_number", "med_rec_no"),
)
# For each role the first name that a column has wins, except for the text, where two are an error.
USUAL_NAMES = {
    "text": ("text", "note_text", "report_text", "report", "note", "transcription", "narrative"),
    "id": (
        *("id", "note_id", "report_id", "row_id", "uid", "document_id", "accession"),
        *("accession_number", "accession_no", "accession_num", "order_proc_id"),
    ),
    "patient": (
        *("person_id", "subject_id", "patient_id", "pat_id", "mrn", "pat_mrn_id"),
        *_PATIENT_NUMBERS,
        "patient",
    ),
    "description": (
        *("note_title", "category", "study_description", "exam_description", "description"),
        *("procedure", "exam", "modality"),
    ),
    "date": (
        *("note_date", "chartdate", "study_date", "exam_date", "report_date", "date"),
        *("exam_completed_date", "service_date", "date_of_service"),
    ),
    "age": ("age", "patient_age", "age_years"),
    "birth_date": ("birth_datetime", "birth_date", "date_of_birth", "dob"),
    "error": ("iserror", "error_flag"),
    "status": (
        *("report_status", "result_status", "note_status", "doc_status", "document_status"),
        *("rpt_status", "status", "order_status", "exam_status", "report_type", "note_type"),
    ),
    "line": (
        *("line", "line_number", "line_num", "line_no", "line_nbr", "note_line", "text_line"),
        *("line_seq", "seq", "seq_no", "seq_num", "sequence", "sequence_number", "part_number"),
    ),
}
TEXT_KEYS = frozenset(map(name_key, USUAL_NAMES["text"]))
# A column named "line" or "status" may as well hold sentences.
USUAL_KEYS = frozenset(
    name_key(name) for role in USUAL_NAMES.keys() - {"line", "status"} for name in USUAL_NAMES[role]
)
MIMIC_CXR = ("study_id", "subject_id", "text")
_LAYOUTS = {
    "OMOP NOTE": {"noteid", "personid", "notetext"},
    "MIMIC NOTEEVENTS": {"rowid", "subjectid", "category", "text"},
}

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+")
_PATIENT_KEYS = frozenset(map(name_key, USUAL_NAMES["patient"][:-1]))
_KIND_OF_NUMBER = re.compile(
    r"anon\w*|de|deid\w*|identified|hash\w*|masked|pseudo\w*|coded|encrypted|epic|cerner|primary"
    r"|enterprise|hospital|local|unique|study|research|source|dicom"
)
_PERSON = re.compile(
    r"pat|pt|p|pid|sid|ssn|nhs|patient\w*|\w*mrn\w*|person\w*|subj\w*|participant\w*|member\w*"
    r"|client\w*|individual|case|chart|record|rec|surname|last|study|bene|beneficiary|enrollee"
    r"|subscriber|pseudonym|urn?"
)
# Unlike a case, a client or a record, these are never an examination or a clinic.
_SURELY_A_PERSON = re.compile(
    r"pat|pt|pid|ssn|nhs|patient\w*|\w*mrn\w*|person\w*|subj\w*|participant\w*|member\w*"
    r"|individual|bene|beneficiary|enrollee|subscriber|pseudonym"
)
_NAMING = re.compile(r"id|identifier|number|num|no|nr|nbr|key|code|ref|name|full|first|medical|med")
_OF_A_PATIENT = re.compile("|".join(p.pattern for p in (_PERSON, _NAMING, _KIND_OF_NUMBER)))
_OF_TEXT = re.compile(
    r"(text|txt|report|note|finding|impression|conclusion|body|result|content|document|sentence"
    r"|narrative|comment|summary|dictation|transcript|description|history|interpretation)s?"
)
# The columns into which exports split a report, each with any words that add nothing.
_SECTION = re.compile(
    r"(?P<findings>findings|narrative|interpretation|(?:gross|micro(?:scopic)?|macro(?:scopic)?)"
    r"(?:description|exam(?:ination)?)?|microscopy|macroscopy|synoptic)"
    r"|(?P<impression>(?:final|overall|signed)?(?:impr(?:essions?)?|conclusions?|opinion)"
    r"|(?:final|patholog\w+)(?:diagnosis|dx))|(?P<summary>summary|assessment)"
    r"|(?P<addendum>addend(?:ums?|a|ed)|amendments?|supplement(?:al|ary))"
    r"|(?P<remark>comments?|diagnosis|recommendations?)"
    r"|(?P<background>(?:clinical)?(?:history|indications?|info(?:rmation)?|details)|comparison"
    r"|technique|reason(?:for\w+)?)"
)
_FILLER = re.compile(
    r"text|txt|body|content|report|rpt|rad|radiolog\w+|note|section|result|order|exam|study|ct|s"
)
_OF_A_REPORT = re.compile(r"no|not|none|normal|negative|unremarkable|clear|stable|unchanged|see")


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def section_of(name: str) -> str | None:
    """Return the part of a report that a column is named for, as "Impression Text" is."""
    words = _words(name)
    kept = words if words[:1] == ["reason"] else [w for w in words if not _FILLER.fullmatch(w)]
    return found.lastgroup if (found := _SECTION.fullmatch("".join(kept))) else None


def layout_of(names: Sequence[str]) -> str | None:
    """Return the name of the public schema that has these columns, if there is one."""
    if tuple(names) == MIMIC_CXR:
        return "MIMIC-CXR"
    keys = set(map(name_key, names))
    return next((layout for layout, own in _LAYOUTS.items() if own <= keys), None)


def is_patient_number(name: str) -> bool:
    """Whether it is a usual name with words such as "hashed" or "Epic" around it."""
    words = (word for word in _words(name) if not _KIND_OF_NUMBER.fullmatch(word))
    return "".join(words) in _PATIENT_KEYS


def may_name_patient(name: str) -> bool:
    """Whether a column may name the patient, as "Member ID" may and "Patient Sex" may not."""
    words = _words(name)
    if "mrn" in words or words == ["name"] or _is_pseudonym(words):
        return True
    others = [word for word in words if not _PERSON.fullmatch(word)]
    described = not all(_NAMING.fullmatch(w) or _KIND_OF_NUMBER.fullmatch(w) for w in others)
    return len(others) < len(words) and not described


def _is_pseudonym(words: Sequence[str]) -> bool:
    """Whether the words are like "anon id" or "research number"."""
    kinds = [word for word in words[:-1] if _KIND_OF_NUMBER.fullmatch(word)]
    return 0 < len(kinds) == len(words) - 1 and words[-1] in _NUMBERS


def likely_patient(columns: Mapping[str, Sequence[str]]) -> str | None:
    """Return the column that names the patient, given a sample of each that `may_name_patient`.

    Its values must be many, as those of a site, a reader or a category are not. Under a name that
    could also be an examination's, some must repeat.
    """
    ranked = []
    for name, cells in columns.items():
        words, filled = _words(name), [cell for cell in cells if not is_nobody(cell)]
        is_sure, distinct = any(map(_SURELY_A_PERSON.fullmatch, words)), len(set(filled))
        if not is_sure and (distinct == len(filled) or {"name", "last", "surname"} & set(words)):
            continue
        if "mrn" in words and not all(map(_OF_A_PATIENT.fullmatch, words)):
            continue  # such as the mother's
        fewest = max(min(10, len(filled) / 3), len(filled) / (50 if is_sure else 10))
        has_digits = 2 * sum(any(map(str.isdigit, cell)) for cell in filled) > len(filled)
        is_name = is_sure and ("name" in words or distinct > len(filled) / 10)
        if distinct >= fewest and 4 * len(filled) > len(cells) and (has_digits or is_name):
            ranked.append((not is_sure, not has_digits, -len(filled), name))
    return min(ranked)[-1] if ranked else None


def is_nobody(cell: str) -> bool:
    """Whether a patient's cell is blank, or a filler such as 0 or "unknown"."""
    return is_blank(cell.strip("0-?. ")) or cell.strip().lower() in ("unknown", "none", "missing")


def could_be_header(names: Sequence[str]) -> bool:
    """Whether a first row reads like names. If it does not, it may be a patient's data."""
    is_usual = bool(USUAL_KEYS.intersection(map(name_key, names)))
    return all(
        len(name.split()) <= 5
        and not name[:1].isdigit()
        and (is_usual or not re.search(r"(?i)(?<!\bno)\.$", name))
        for name in names
    )


def could_head_text(name: str) -> bool:
    """Tell a name such as "Radiology Findings" from a short report such as "Small effusion"."""
    words = _words(name)
    if any(map(_OF_A_REPORT.fullmatch, words)):
        return False
    return len(name.split()) <= 1 or any(map(_OF_TEXT.fullmatch, words))
