"""The settings of models in words, since every table says which were used."""

from collections.abc import Iterable

from clinembed.params.models import (
    BiLstm,
    Estimator,
    Evidence,
    Hybrid,
    Logistic,
    Longformer,
    Neural,
    Windows,
)
from clinembed.params.schema import Params
from clinembed.words import capital, counted

_LOSSES = {"weighted": "class weights", "dice": "Dice loss"}
_TAGGERS = {"static": "static", "elmo": "ELMo", "bert": "BERT"}


def model_settings(params: Params, task: str, model: str) -> str:
    if (declared := params.models.declared().get(model)) is None:
        return "Given in Python."
    s, parts = params.model_settings(model, task, ""), list[str | None]()
    if isinstance(declared, Logistic):
        several = len(params.task(task).labels) > 1
        mean = s["pooling"] == "mean" or (s["pooling"] == "auto" and several)
        parts += [
            "mean vectors" if mean else "summed vectors",
            "a frozen encoder's sentences averaged"
            if set(params.used_for(task, model)) & set(params.frozen) and s["pooling"] != "sum"
            else None,
            "standardised" if s["standardise"] else None,
            "class weights" if s["class_weights"] else None,
        ]
    elif isinstance(declared, Hybrid):
        parts += [
            "the TF-IDF of words and their pieces beside the report's mean vector",
            "class weights" if s["class_weights"] else None,
        ]
    elif params.models.uses_labeller(model):
        parts += [params.models.entry(model).description]
    elif isinstance(declared, Evidence):
        parts += ["the keyword rule, with corrections learned sentence by sentence"]
    elif isinstance(declared, Neural):
        parts += [
            f"{counted(s['layers'], 'layer')} of {s['hidden']}"
            if isinstance(declared, BiLstm)
            else None,
            f"up to {s['max_length']:,} tokens" if "max_length" in s else None,
            f"window {s['window']}" if isinstance(declared, Longformer | Windows) else None,
            counted(s["steps"], "step") if s["steps"] else counted(s["epochs"], "epoch"),
            None if s["steps"] else f"at least {counted(s['min_steps'], 'step')}",
            "mean pooling" if s.get("pooling") == "mean" else None,
            f"batch {s['batch_size'] * s['accumulation']}, peak rate {s['learning_rate']:g}",
            _LOSSES.get(s["loss"]),
            f"rare labels oversampled to {s['oversample']:.0%}" if s["oversample"] else None,
        ]
    elif isinstance(declared, Estimator):
        parts += [
            f"the estimator {s['estimator']}",
            *(f"{k} {v}" for k, v in s["arguments"].items()),
        ]
    else:
        parts += [f"{key.replace('_', ' ')} {value}" for key, value in s.items()] or ["no settings"]
    text = capital(", ".join(filter(None, parts)))
    special = any(o.embeddings and task in (o.tasks or [task]) for o in declared.overrides)
    return f"{text} (the params give some embeddings other settings)." if special else f"{text}."


def tagger_settings(params: Params, models: Iterable[str]) -> str:
    used = (
        (m, getattr(params.concepts.taggers, m)) for m in dict.fromkeys(models) if m in _TAGGERS
    )
    sizes = [f"{_TAGGERS[m]} {s.hidden}, for up to {counted(s.epochs, 'epoch')}" for m, s in used]
    return f" BiLSTM units: {'; '.join(sizes)}." if sizes else ""
