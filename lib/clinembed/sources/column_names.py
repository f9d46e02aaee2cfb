"""What a column holds, as far as its name tells."""

import re
from collections.abc import Sequence

from clinembed.sources.tables import name_key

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
    "line": (
        *("line", "line_number", "line_num", "line_no", "line_nbr", "note_line", "text_line"),
        *("line_seq", "seq", "seq_no", "seq_num", "sequence", "sequence_number", "part_number"),
    ),
}
TEXT_KEYS = frozenset(map(name_key, USUAL_NAMES["text"]))
# A column named "line" may as well hold sentences.
USUAL_KEYS = frozenset(
    name_key(name) for role, names in USUAL_NAMES.items() if role != "line" for name in names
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
    r"|client\w*|individual|case|chart|record|rec|surname|last|study"
)
_NAMING = re.compile(r"id|identifier|number|num|no|nr|nbr|key|code|ref|name|full|first|medical|med")
_OF_TEXT = re.compile(
    r"(text|txt|report|note|finding|impression|conclusion|body|result|content|document|sentence"
    r"|narrative|comment|summary|dictation|transcript|description|history|interpretation)s?"
)
_OF_A_REPORT = re.compile(r"no|not|none|normal|negative|unremarkable|clear|stable|unchanged|see")


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def layout_of(names: Sequence[str]) -> str | None:
    """Elsewhere than in MIMIC-CXR, a study_id is as often a patient's or a trial's."""
    if tuple(names) == MIMIC_CXR:
        return "MIMIC-CXR"
    keys = set(map(name_key, names))
    return next((layout for layout, own in _LAYOUTS.items() if own <= keys), None)


def is_patient_number(name: str) -> bool:
    """Whether it is a usual name with words such as "hashed" or "Epic" around it."""
    words = (word for word in _words(name) if not _KIND_OF_NUMBER.fullmatch(word))
    return "".join(words) in _PATIENT_KEYS


def may_name_patient(name: str) -> bool:
    """Worth suggesting, as "Member ID" and "Patient Name" are, and "Patient Sex" is not."""
    words = _words(name)
    if "mrn" in words or words == ["name"]:
        return True
    others = [word for word in words if not _PERSON.fullmatch(word)]
    described = not all(_NAMING.fullmatch(w) or _KIND_OF_NUMBER.fullmatch(w) for w in others)
    return len(others) < len(words) and not described


def could_be_header(names: Sequence[str]) -> bool:
    """In a file without one, the "names" would be a patient's data."""
    if USUAL_KEYS.intersection(map(name_key, names)):
        return all(len(name.split()) <= 5 and not name[:1].isdigit() for name in names)
    return all(
        len(name.split()) <= 5
        and not name[:1].isdigit()
        and not re.search(r"(?i)(?<!\bno)\.$", name)
        for name in names
    )


def could_head_text(name: str) -> bool:
    """Tell a name such as "Radiology Findings" from a short report such as "Small effusion"."""
    words = _words(name)
    if any(map(_OF_A_REPORT.fullmatch, words)):
        return False
    return len(name.split()) <= 1 or any(map(_OF_TEXT.fullmatch, words))
