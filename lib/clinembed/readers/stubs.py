"""Stubs: texts such as "see attached", which stand in for a report and state nothing."""

import re

_LONGEST = 400  # characters
_MARKUP = re.compile(r"</?[A-Za-z][^<>]*>|&\w+;|\S*(?:://|\.pdf\b)\S*")
# Up to the next heading, these hold the question and not the answer.
_BACKGROUND = re.compile(
    r"\b(?:exam(?:ination)?|study|procedure|(?:clinical )?(?:history|indications?|information)"
    r"|reason for \w+|comparison|technique|(?:electronically )?signed(?: by)?) ?:[^:\n.]*(?![\w :])"
)
_POINTS_ELSEWHERE = re.compile(
    r"\b(?:see|refer|attach\w+|scanned|enclosed|pending|awaited|awaiting|follows?|cancell?ed"
    r"|separate(?:ly)?|elsewhere|pacs|unreported|non ?reportable|auto ?(?:finali[sz]|report)ed"
    r"|in progress|be (?:dictated|reported|issued)|report\w* (?:\w+ )?(?:un)?available"
    r"|no (?:\w+ )?(?:report|dictation|interpretation)"
    r"|not (?:yet |been |be ){0,2}(?:reported|dictated|performed|done|interpreted))\b"
)
_OF_A_STUB = re.compile(
    r"(?:see|refer(?:red)?|attach\w*|scan(?:ned)?|enclosed|pending|await\w*|follow|cancell?ed"
    r"|separate(?:ly)?|elsewhere|pacs|unreported|non\w{0,10}|auto\w*|finali[sz]ed|progress"
    r"|(?:un)?available|report(?:ed|able)?|dictat\w+|issued|performed|done|interpret\w+|please"
    r"|kindly|result|finding|impression|conclusion|detail|full|final|formal|complete|official"
    r"|original|signed|written|paper|outside|external|radiolog\w+|patholog\w+|cardiology|lab"
    r"|document(?:ation)?|file|pdf|image|imaging|copy|link(?:ed)?|note|letter|chart|record|medical"
    r"|media|tab|epic|emr|ehr|ris|system|viewer|section|exam(?:ination)?|stud(?:y|ies)|procedure"
    r"|order|accession|number|patient|operative|text|addendum|information|further|more|view(?:ed)?"
    r"|found|sent|stored|storage|imported|only|purpose|reference|comparison|generated|provided|dated"
    r"|required|cover|below|above|here|shortly|later|soon|yet|no|not|the|an?|this|that|it|there|to"
    r"|for|in|into|of|on|by|as|at|with|under|from|and|or|is|are|was|has|have|been|be|will|can"
    r"|ct|cta|ctpa|mri?|us|xr|cxr|x|ray|pet|ultrasound|chest|abdomen|pelvis|head|contrast)s?"
)
_WORD = re.compile(r"[^\W\d_]+")


def is_stub(text: str) -> bool:
    """Whether a short text says that the report is elsewhere or to come, and has no other words."""
    if len(text) > _LONGEST:
        return False
    text = text.lower().replace("-", " ")
    if not _POINTS_ELSEWHERE.search(text):
        return False
    text = _BACKGROUND.sub(" ", _MARKUP.sub(" ", text))
    is_bare = all(map(_OF_A_STUB.fullmatch, _WORD.findall(text)))
    return is_bare and bool(_POINTS_ELSEWHERE.search(text))
