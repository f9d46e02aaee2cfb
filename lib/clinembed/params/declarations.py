"""The `models` and `embeddings` sections, whose keys come from the catalogue."""

from dataclasses import replace
from functools import reduce
from operator import or_
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Discriminator, Field, Tag, create_model, model_validator

from clinembed.catalogue import CLASSIFIERS, EMBEDDINGS, ESTIMATOR, OWN_MODELS, ClassifierEntry
from clinembed.errors import nearest
from clinembed.params.base import Name
from clinembed.params.embeddings import Declared
from clinembed.params.models import Model, Student

TAGGER = "tagger"  # stands beside the classifiers in an embedding's `models`


def _kind(keys: Any) -> str | None:
    """Return the key of `OWN_MODELS` by which a model is declared."""
    names = keys if isinstance(keys, dict) else getattr(type(keys), "model_fields", ())
    return next((key for key in OWN_MODELS if key in names), None)


if TYPE_CHECKING:
    Own = Model
else:
    _kinds = (Annotated[resolve_name(e.settings), Tag(f"<{k}>")] for k, e in OWN_MODELS.items())
    Own = Annotated[reduce(or_, _kinds), Discriminator(lambda keys: f"<{_kind(keys)}>")]


class _Models(BaseModel):
    """A model that is absent or null is not run. Any further name is one of `OWN_MODELS`."""

    model_config = ConfigDict(extra="allow", frozen=True)
    __pydantic_extra__: dict[Name, Own]

    @model_validator(mode="before")
    @classmethod
    def _own_names_say_their_kind(cls, given: Any) -> Any:
        for name, keys in given.items() if isinstance(given, dict) else ():
            if _kind(keys) and name in (*CLASSIFIERS, TAGGER):
                raise ValueError(f"'{name}' is a built-in model; give yours another name")
            if not _kind(keys) and name not in CLASSIFIERS:
                raise ValueError(
                    f"unknown key '{name}'. {nearest(str(name), CLASSIFIERS)} A model of your own "
                    "needs an 'estimator', 'predictions', 'prompted' or a 'teacher'."
                )
        return given

    @model_validator(mode="after")
    def _teachers_are_labellers(self) -> Self:
        for name, model in self.declared().items():
            if isinstance(model, Student) and model.teacher not in self.external:
                raise ValueError(
                    f"the teacher of '{name}' must be a model with 'predictions' or 'prompted'. "
                    + nearest(model.teacher, self.external)
                )
        return self

    def declared(self) -> dict[str, Model]:
        return {name: model for name, model in self if model is not None}

    def entry(self, name: str) -> ClassifierEntry:
        """Describe any model: a built-in one, one of the user's own, or one given in Python."""
        if not (kind := _kind(own := self.declared().get(name))) or own is None:
            return CLASSIFIERS.get(name) or replace(ESTIMATOR, title=name)
        entry, keys = OWN_MODELS[kind], dict[str, Any](own, name=name)
        return replace(
            entry,
            title=keys["title"] or entry.title.format(**keys),
            description=entry.description.format(**keys),
            reads=(keys.get("reads", "text"),),
        )

    def uses_labeller(self, name: str) -> bool:
        """Whether a model rests on a labeller, and so applies to the study's own tasks alone."""
        return self.entry(name).external or isinstance(self.declared().get(name), Student)

    @property
    def external(self) -> list[str]:
        return [name for name in self.declared() if self.entry(name).external]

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
