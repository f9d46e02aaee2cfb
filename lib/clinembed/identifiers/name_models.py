"""A spaCy model or a transformers token classifier: its files, and the names that it finds."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping
from itertools import dropwhile
from pathlib import Path
from typing import Any

from clinembed.datasets.hub import fetch_model, mirror_name
from clinembed.errors import InputError, Unavailable
from clinembed.identifiers.lexicon import (
    FUNCTION_WORDS,
    TITLES,
    Word,
    is_clinical_acronym,
    is_eponym,
    is_medical,
    is_name,
    is_plain,
    names_a_thing,
    words_of,
)
from clinembed.identifiers.rules import Finder, Span
from clinembed.jobs.job import Context

_SPACY_LABELS = {"PERSON": "PERSON", "PER": "PERSON", "GPE": "LOCATION", "LOC": "LOCATION"}
# The labels of CoNLL, OntoNotes, i2b2 and Stanford's de-identifier. Dates are left to the rules.
_LABELS = {
    **dict.fromkeys(("PER", "PERSON", "NAME", "PATIENT", "DOCTOR", "STAFF", "HCW"), "PERSON"),
    **dict.fromkeys(("LOC", "LOCATION", "GPE", "FAC", "CITY", "STREET", "STATE"), "LOCATION"),
    **dict.fromkeys(("ORG", "ORGANIZATION", "HOSP", "HOSPITAL", "PATORG"), "LOCATION"),
    **dict.fromkeys(("ID", "IDNUM", "MEDICALRECORD"), "MRN"),
    "PHONE": "PHONE_NUMBER",
}
_LONGEST_WINDOW = 512  # tokens
_REMEDY = "Correct or remove corpus.deidentify.name_model."


def load_name_model(name: str) -> Finder:
    place = model_place(name, Context())
    find = _token_classifier(Path(place)) if Path(place, "config.json").is_file() else _spacy(place)
    return lambda text: guarded(text, find(text))


def _spacy(name: str) -> Finder:
    import spacy

    try:
        model = spacy.load(name)
    except (OSError, ValueError, AttributeError, TypeError):
        raise InputError(
            f"the name model '{name}' is neither an installed spaCy model, nor the folder of a "
            f"spaCy or transformers model, nor a hub name such as dslim/bert-base-NER. {_REMEDY}"
        ) from None
    return lambda text: (
        Span(entity.start_char, entity.end_char, _SPACY_LABELS[entity.label_])
        for entity in model(text).ents
        if entity.label_ in _SPACY_LABELS
    )


def _kind(label: str) -> str | None:
    return _LABELS.get(re.sub("^[BIESLU]-", "", label.upper()))


def _token_classifier(folder: Path) -> Finder:
    from transformers import AutoModelForTokenClassification, pipeline

    from clinembed.datasets.checkpoints import load_network, load_tokenizer

    try:
        tokenizer = load_tokenizer(folder)
        network, loading = load_network(
            folder, AutoModelForTokenClassification, output_loading_info=True
        )
    except Exception as error:  # a damaged file raises whatever its own parser does
        cause = str(error).partition("\n")[0]
        raise InputError(f"the name model {folder} cannot be read ({cause}). {_REMEDY}") from error
    if loading["missing_keys"] or len(tokenizer) <= len(tokenizer.all_special_ids):
        raise InputError(
            f"the name model {folder} is no trained token classifier with its tokenizer. {_REMEDY}"
        )
    if not any(map(_kind, network.config.id2label.values())):
        raise InputError(
            f"the name model {folder} has none of the labels {', '.join(_LABELS)}. {_REMEDY}"
        )
    # Many tokenizers state no limit, and RoBERTa cannot use two of its positions.
    positions = getattr(network.config, "max_position_embeddings", _LONGEST_WINDOW) - 2
    tokenizer.model_max_length = min(tokenizer.model_max_length, positions, _LONGEST_WINDOW)
    tagger = pipeline(
        "token-classification",
        network,
        tokenizer=tokenizer,
        aggregation_strategy="simple",
        stride=tokenizer.model_max_length // 8,
        device="cpu",
    )
    return lambda text: (
        Span(entity["start"], entity["end"], kind)
        for entity in tagger(text.encode("utf-8", "replace").decode())
        if (kind := _kind(entity["entity_group"]))
    )


def guarded(text: str, found: Iterable[Span]) -> Iterator[Span]:
    """Widen a model's finds to whole words, and leave out those that are clinical terms."""
    words = words_of(text)
    starts, ends = [word.start for word in words], [word.end for word in words]
    runs: list[tuple[range, str]] = []
    for start, end, kind in sorted(found):
        if kind not in ("PERSON", "LOCATION"):
            yield from _code(text, Span(start, end, kind))
        elif places := range(bisect_right(ends, start), bisect_left(starts, end)):
            if runs and _goes_on(words, *runs[-1], places.start, kind):
                before, kind = runs.pop()
                places = range(before.start, max(before.stop, places.stop))
            runs.append((places, kind))
    for places, kind in runs:
        name = list(dropwhile(_is_no_part, words[places.start : places.stop]))
        stays = all(_stays(word, kind, alone=len(name) == 1) for word in name)
        ahead = [word.key for word in words[places.stop : places.stop + 1] if word.follows]
        if not (stays or ahead == ["trial"] or names_a_thing(words, places[-1])):
            yield Span(name[0].start, name[-1].end, kind)


def _goes_on(words: list[Word], run: range, kind: str, at: int, next_kind: str) -> bool:
    """A model can cut a name in two, and even a word."""
    return at < run.stop or (at == run.stop and kind == next_kind and words[at].follows)


def _is_no_part(word: Word) -> bool:
    return word.key in TITLES or (word.key in FUNCTION_WORDS and not is_name(word.key))


def _stays(word: Word, kind: str, alone: bool) -> bool:
    """A model that was trained on news takes drugs for people, and acronyms for companies."""
    if word.clinical or (alone and is_eponym(word.key)):
        return True
    if word.initial or (alone and _is_abbreviation(word, kind)):
        return True
    if is_name(word.key) and (kind == "PERSON" or word.titled):
        return alone and word.opens and is_medical(word.key)
    short = len(word.key) <= 3 and word.text.isupper()
    return short or is_plain(word.key) or is_eponym(word.key) or is_clinical_acronym(word.key)


def _is_abbreviation(word: Word, kind: str) -> bool:
    """ "AFib", or "GERD" as a person. A hospital can have four initials."""
    mixed = word.text[:2].isupper() and not word.text.isupper()
    return mixed or (kind == "PERSON" and word.text.isupper() and len(word.key) <= 4)


def _code(text: str, span: Span) -> Iterator[Span]:
    """A model can mark one piece of a number."""
    start, end, kind = span
    while start > 0 and text[start - 1].isalnum():
        start -= 1
    while end < len(text) and text[end].isalnum():
        end += 1
    if any(map(str.isdigit, text[start:end])):
        yield Span(start, end, kind)


def is_hub_name(name: str) -> bool:
    """A name on the hub reads OWNER/MODEL. A folder of that name comes first."""
    return bool(re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name)) and not Path(name).is_dir()


def model_place(name: str, context: Context) -> str:
    """Return the folder of a model from the hub, and any other name as it is."""
    try:
        return str(fetch_model(name, "main", context).absolute()) if is_hub_name(name) else name
    except Unavailable:  # which a study would show as "not run", and go on
        cause = "the run is offline" if context.offline else "the hub did not serve it"
        raise InputError(
            f"the name model '{name}' is not on this machine, and {cause}. Check its name, or "
            f"save the files of https://huggingface.co/{name} in the folder ./{name}."
        ) from None


def with_model_folder(
    deidentification: Mapping[str, Any] | None, context: Context
) -> Mapping[str, Any] | None:
    """Find the model once, as `--data-dir` and `--offline` allow, for every process to load."""
    if not deidentification or not deidentification.get("name_model"):
        return deidentification
    return {**deidentification, "name_model": model_place(deidentification["name_model"], context)}


def for_export(
    deidentification: Mapping[str, Any] | None, context: Context
) -> Mapping[str, Any] | None:
    """An exported model knows no `--data-dir`, so it is told the folder of a copy that is there."""
    name = (deidentification or {}).get("name_model") or ""
    if context.data_dir and is_hub_name(name) and (context.data_dir / mirror_name(name)).is_dir():
        return with_model_folder(deidentification, context)
    return deidentification
