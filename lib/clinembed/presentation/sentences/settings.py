"""The sizes of embeddings and models in words, since every table says which were used."""

from typing import Any

from clinembed.params import embeddings as declared
from clinembed.params.schema import Params
from clinembed.presentation.words import counted

_LOSSES = {"cross_entropy": "", "weighted": ", class weights", "dice": ", Dice loss"}


def encoder_size(summary: dict[str, Any]) -> str:
    return f"{summary['layers']} × {summary['width']}"


def embedding_settings(params: Params, name: str) -> str:
    entry = params.embeddings[name]
    if not isinstance(entry, declared.TrainedVectors):
        return "not trained here"
    passes = "" if entry.method == "ppmi_svd" else f", {counted(entry.epochs, 'epoch')}"
    return f"window {entry.window}{passes}"


def model_settings(params: Params, task: str, model: str) -> str:
    declaration = params.models.declared()[model]
    s = declaration.settings_for(task, "")
    if model == "logistic":
        mean = s["pooling"] == "mean" or (
            s["pooling"] == "auto" and len(params.tasks[task].labels) > 1
        )
        text = f"{'Mean' if mean else 'Summed'} vectors{', standardised' * s['standardise']}"
        text += ", class weights" * s["class_weights"]
    else:
        shape = f"{counted(s['layers'], 'layer')} of {s['hidden']}, " if model == "bilstm" else ""
        window = f", window {s['window']}" if model == "longformer" else ""
        length = counted(s["steps"], "step") if s["steps"] else counted(s["epochs"], "epoch")
        text = (
            f"{shape}{'up' if shape else 'Up'} to {s['max_length']:,} tokens{window}, {length}, "
            f"batch {s['batch_size'] * s['accumulation']}, peak rate {s['learning_rate']:g}"
            f"{_LOSSES[s['loss']]}"
        )
        text += f", rare labels oversampled to {s['oversample']:.0%}" * bool(s["oversample"])
    special = any(o.embeddings and task in (o.tasks or [task]) for o in declaration.overrides)
    return text + (" (the params give some embeddings other settings)." if special else ".")
