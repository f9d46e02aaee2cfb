"""The `models` and `embeddings` sections, whose keys come from the catalogue."""

from dataclasses import replace
from functools import reduce
from operator import or_
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, create_model, model_validator

from clinembed.catalogue import CLASSIFIERS, EMBEDDINGS, ESTIMATOR, ClassifierEntry
from clinembed.errors import nearest
from clinembed.params.base import Name
from clinembed.params.embeddings import Declared
from clinembed.params.models import Estimator, Model

TAGGER = "tagger"  # stands beside the classifiers in an embedding's `models`


class _Models(BaseModel):
    """A model that is absent or null is not run. A name of the user's own holds an estimator."""

    model_config = ConfigDict(extra="allow", frozen=True)
    __pydantic_extra__: dict[Name, Estimator]

    @model_validator(mode="before")
    @classmethod
    def _own_names_hold_estimators(cls, given: Any) -> Any:
        for name, keys in given.items() if isinstance(given, dict) else ():
            is_estimator = isinstance(keys, dict) and "estimator" in keys
            if is_estimator and name in (*CLASSIFIERS, TAGGER):
                raise ValueError(f"'{name}' is a built-in model; give your estimator another name")
            if not is_estimator and name not in CLASSIFIERS:
                raise ValueError(
                    f"unknown key '{name}'. {nearest(str(name), CLASSIFIERS)} "
                    "A model of your own needs an 'estimator'."
                )
        return given

    def declared(self) -> dict[str, Model]:
        return {name: model for name, model in self if model is not None}

    def entry(self, name: str) -> ClassifierEntry:
        """Describe any model: a built-in one, a declared estimator, or one given in Python."""
        if isinstance(own := self.declared().get(name), Estimator):
            return replace(ESTIMATOR, title=own.title or name, reads=(own.reads,))
        return CLASSIFIERS.get(name) or replace(ESTIMATOR, title=name)

    @property
    def baselines(self) -> list[str]:
        return [name for name in self.declared() if self.entry(name).baseline]


if TYPE_CHECKING:
    Models = _Models
    Embedding = Declared
else:
    _fields = {name: (resolve_name(e.settings) | None, None) for name, e in CLASSIFIERS.items()}
    Models = create_model("Models", __base__=_Models, __module__=__name__, **_fields)
    _methods = reduce(or_, (resolve_name(entry.settings) for entry in EMBEDDINGS.values()))
    Embedding = Annotated[_methods, Field(discriminator="method")]
