"""What all groups of settings have in common, and the settings of the training loop."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from clinembed.errors import InputError, nearest
from clinembed.patterns import UserPattern

_SYNTAX = re.compile(r"[\\|\[\]{}^$?]|\.[*+]|^/")


def _no_switch(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number, not yes or no")
    return value


_Number = BeforeValidator(_no_switch)
Count = Annotated[int, Field(gt=0), _Number]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False), _Number]
Share = Annotated[float, Field(ge=0, lt=1), _Number]
# Names become parts of file names.
Name = Annotated[str, Field(pattern=r"^\w[\w.+-]*$")]


def check_keywords(keywords: Sequence[str]) -> None:
    """Refuse a keyword that was meant as a regular expression, and would not work as one."""
    for keyword in keywords if isinstance(keywords, list | tuple) else ():
        if not isinstance(keyword, str):
            continue
        if "\b" in keyword:
            raise InputError(
                r"in double quotes, \b is a backspace. Put the keyword "
                f"{keyword!r} in single quotes, or in Python in a raw string."
            )
        if "(?-i" in keyword:
            raise InputError(f"'{keyword}': keywords match in any case, so leave out (?-i")
        if re.fullmatch("/.+/", keyword, re.DOTALL):
            UserPattern(keyword[1:-1], keyword)
        elif syntax := _SYNTAX.search(keyword):
            raise InputError(
                f"the keyword '{keyword}' has '{syntax[0]}', which would be taken literally. Put a "
                r"regular expression between slashes, as in '/\bp?T1/', or use * for any letters."
            )


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key '{key}'. {nearest(str(key), cls.model_fields)}")
        return given


class Training(Settings):
    epochs: Count = 10
    steps: Count | None = None  # where given, this many updates replace `epochs`
    batch_size: Count = 32
    accumulation: Count = 1
    learning_rate: Positive = 2e-5
    schedule: Literal["linear", "one_cycle", "constant"] = "linear"
    warmup: Share = 0.0
    weight_decay: Share = 0.01
    clip_norm: Positive | None = 1.0
    patience: Count | None = None
    precision: Literal["auto", "mixed", "fp32", "bf16", "fp16"] = "auto"
    gradient_checkpointing: bool = False
