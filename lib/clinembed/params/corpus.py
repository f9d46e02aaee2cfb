"""Settings of the reports: where they are, which to keep, and how they get their labels."""

import datetime
import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Discriminator, Field, Tag, field_validator, model_validator

from clinembed.params.base import Count, Name, Settings, Share, check_keywords
from clinembed.patterns import UserPattern

MAX_CHARACTERS = 1_000_000  # some 300 pages: a longer "report" is a broken row
LANGUAGES = {
    "en": "English", "de": "German", "nl": "Dutch", "fr": "French", "es": "Spanish",
    "pt": "Portuguese", "it": "Italian", "ro": "Romanian", "sv": "Swedish", "da": "Danish",
    "no": "Norwegian", "fi": "Finnish", "pl": "Polish", "cs": "Czech", "hr": "Croatian",
    "hu": "Hungarian", "el": "Greek", "tr": "Turkish", "ru": "Russian", "uk": "Ukrainian",
    "ar": "Arabic", "fa": "Persian", "he": "Hebrew", "hi": "Hindi", "th": "Thai",
    "vi": "Vietnamese", "id": "Indonesian", "zh": "Chinese", "ja": "Japanese", "ko": "Korean",
}  # fmt: skip
Column = str | Literal[False] | None  # None finds it by its usual names; False uses none
Words = Annotated[list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]
Sheets = Annotated[
    str | list[str] | None,  # YAML reads the name 2021 as a number
    BeforeValidator(lambda v: [*map(str, v)] if isinstance(v, list) else v and str(v)),
]


class Columns(Settings):
    text: Words | None = None  # several are joined
    id: Column = None
    patient: Column = None
    description: Column = None
    date: Column = None
    age: Column = None
    birth_date: Column = None
    error: Column = None
    status: Column = None  # preliminary, final, addendum and the like
    line: Column = None  # numbers the rows of a report that is joined


class Sql(Settings):
    query: str
    url_variable: Annotated[str, Field(pattern=r"^\w+$")] = "CLINEMBED_DATABASE"
    snapshot: str | int | datetime.date | None = None  # keeps the rows first read under it

    @field_validator("url_variable", mode="before")
    @classmethod
    def _is_no_address(cls, value: Any) -> Any:
        if not re.fullmatch(r"\w+", str(value)):
            raise ValueError("give the name of an environment variable, never the address itself")
        return value


class Filters(Settings):
    description: Words = Field(default=[])
    not_description: Words = Field(default=[])
    min_age: Annotated[float, Field(ge=0)] | None = None
    max_age: Annotated[float, Field(ge=0)] | None = None
    first_date: datetime.date | None = None
    last_date: datetime.date | None = None
    errors: Literal["drop", "keep"] = "drop"


class Deidentify(Settings):
    enabled: bool | None = None  # None means for the user's own reports, and not for Open-i
    patterns: dict[Annotated[str, Field(pattern=r"^\w+$")], str] = Field(default={})
    keep: Words = Field(default=[])
    name_model: str | None = None

    @field_validator("patterns")
    @classmethod
    def _compile(cls, patterns: dict[str, str]) -> dict[str, str]:
        for token, pattern in patterns.items():
            UserPattern(pattern, token)
        return patterns


class ReportType(Settings):
    label: Name
    above: Share = 0.75


class LabelsFile(Settings):
    path: str
    id: str | None = None
    sheet: str | None = None
    unknown_ids: Literal["refuse", "skip"] = "refuse"


class Corpus(Settings):
    source: Literal["openi", "tcga"] = "openi"  # unless `path` or `sql` is given
    path: str | None = None
    sql: Sql | None = None
    title: str | None = None
    sheet: Sheets = None
    columns: Columns = Columns()
    date_order: Literal["day_first", "month_first"] | None = None
    repeated_ids: Literal["refuse", "first", "last", "join"] = "refuse"
    cut_texts: Literal["refuse", "keep"] = "refuse"
    language: list[str] = Field(default=[])  # those that are read besides English
    max_characters: Count = MAX_CHARACTERS
    filters: Filters = Filters()
    deidentify: Deidentify = Deidentify()
    headings: dict[str, Words] = Field(default={})  # further headings, under their section
    cues: dict[str, Words] = Field(default={})  # further cues, under their kind
    subgroups: Words = Field(default=[])  # columns by which scores and prevalence are given
    labels_file: LabelsFile | None = None
    report_type: ReportType | None = None
    sample: Count | None = None
    rare_below: Share = 0.02  # a sample keeps every positive of a label rarer than this
    pretrain_on: Literal["all", "unlabelled"] = "all"

    @field_validator("language", mode="before")
    @classmethod
    def _as_codes(cls, given: Any) -> list[str]:
        codes = {word.lower(): code for code in LANGUAGES for word in (code, LANGUAGES[code])}
        codes["false"] = "no"  # as YAML reads Norwegian's code
        names = [str(name).lower() for name in (given if isinstance(given, list) else [given])]
        if "any" in names:
            return list(LANGUAGES)
        if not codes.keys() >= set(names):
            raise ValueError(f"give 'any', or some of {', '.join(LANGUAGES)}")
        return [codes[name] for name in names]

    @property
    def own(self) -> bool:
        return bool(self.path or self.sql)

    @property
    def deidentification(self) -> dict[str, Any] | None:
        """The arguments of the de-identifier, or None where it is off."""
        enabled = self.own if self.deidentify.enabled is None else self.deidentify.enabled
        return self.deidentify.model_dump(exclude={"enabled"}) if enabled else None

    @model_validator(mode="after")
    def _located(self) -> Self:
        if self.path and self.sql:
            raise ValueError("give either 'path' or 'sql', not both")
        if not self.own and (self.filters != Filters() or self.columns != Columns()):
            raise ValueError("'columns' and 'filters' need your own reports; give 'path' or 'sql'")
        if not self.own and self.subgroups:
            raise ValueError("'subgroups' needs your own reports; give 'path' or 'sql'")
        return self


def _written(values: Any) -> Any:
    """YAML reads the key -1 as a number, and `yes` as true."""
    return {str(k): v for k, v in values.items()} if isinstance(values, dict) else values


def _as_words(codes: Any) -> Any:
    return [str(c) for c in (codes if isinstance(codes, list) else [codes])]


class Target(Settings):
    """The operating point: the threshold is chosen on validation data to reach one of these."""

    sensitivity: Annotated[float, Field(gt=0, le=1)] | None = None
    ppv: Annotated[float, Field(gt=0, le=1)] | None = None

    @model_validator(mode="after")
    def _has_one(self) -> Self:
        if (self.sensitivity is None) == (self.ppv is None):
            raise ValueError("give either 'sensitivity' or 'ppv'")
        return self

    def __str__(self) -> str:
        return (
            f"a sensitivity of {self.sensitivity:g}"
            if self.sensitivity
            else f"a PPV of {self.ppv:g}"
        )


Threshold = Annotated[
    Annotated[Target, Tag("target")]
    | Annotated[Literal["validation"], Tag("word")]
    | Annotated[Share, Tag("cut")],
    Discriminator(
        lambda v: (
            "target"
            if isinstance(v, dict | Target)
            else "word"
            if isinstance(v, str) and v.isalpha()
            else "cut"
        )
    ),
]


class Number(Settings):
    unit: str | None = None  # None means a count or a score
    tolerance: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 1.0  # in that unit


class Label(Settings):
    """It comes from Open-i's `codes`, from a `column` of answers or codes, or from annotation."""

    title: str | None = None
    codes: Annotated[list[str], BeforeValidator(_as_words)] = Field(default=[])
    column: str | None = None  # None means the label's own name, if a column has it
    values: Annotated[dict[str, bool | None], BeforeValidator(_written)] = Field(default={})
    keywords: Words = Field(default=[])
    sections: Words | None = None  # None means those that hold findings
    uncertain: bool = True  # whether an uncertain mention counts
    question: str | None = None  # for a prompted model
    threshold: Threshold | None = None  # None means the task's
    classes: list[str] = Field(default=[])  # shorthand for a label each, of which one is true
    class_of: Name | None = None
    ordered: bool = False  # whether the classes rise in the order given
    number: Number | None = None
    only_if: Name | None = None  # a finding, without which this label has no answer

    @model_validator(mode="after")
    def _keys_go_together(self) -> Self:
        check_keywords(self.keywords)
        if self.ordered and not self.class_of:
            raise ValueError("'ordered' needs 'classes'")
        if self.number and (self.codes or self.class_of or self.threshold is not None):
            raise ValueError("'number' does not go with 'codes', 'classes' or 'threshold'")
        if self.number and any(self.values.values()):
            raise ValueError("a number's 'values' are false for not stated, or null for unlabelled")
        return self

    @property
    def from_source(self) -> bool:
        """Whether its codes are those that a public corpus comes with."""
        return bool(self.codes) and not self.column

    def cells(self, name: str) -> dict[str, Any]:
        """How to read it from a column."""
        reading = self.model_dump(include={"values", "codes", "number", "only_if", "ordered"})
        return reading | {
            "column": self.column or self.class_of or name,
            "classes": bool(self.class_of),
        }


class Annotation(Settings):
    database: str | None = None
    annotator: str | None = None
    sample: Count = 5000
    random_share: Annotated[float, Field(ge=0, le=1)] = 0.5
    overlap: Annotated[float, Field(ge=0, le=1)] = 0.2
    strata: bool = True  # false draws the test reports plainly, whatever their keywords
    goal: Annotated[float, Field(gt=0, lt=0.5)] = 0.1  # the half-width that intervals should reach
    test_on: Literal["random", "all"] = "random"
    up_to: Annotated[int, Field(ge=0)] | None = None  # the last entry of the database to use
