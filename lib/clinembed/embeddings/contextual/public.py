"""Jobs that bring a public or local encoder into the store."""

from pathlib import Path

from transformers import AutoModel, AutoModelForMaskedLM

from clinembed.datasets.hub import fetch_model
from clinembed.embeddings.contextual.pooling import copy_pooling
from clinembed.embeddings.contextual.transformer import load_network, load_tokenizer, position_limit
from clinembed.errors import InputError
from clinembed.files import write_json
from clinembed.jobs.job import Work


def import_encoder(work: Work) -> None:
    """Keep a copy as safetensors, so that the study no longer depends on the hub's version."""
    if "path" in work.locations:
        folder = Path(work.locations["path"])
    else:
        folder = fetch_model(work.settings["hub"], work.settings["revision"], work.context)
    copy_pooling(folder, work.out)
    if not (folder / "config.json").is_file():
        raise InputError(f"{folder} has no readable config.json; give a model's folder")
    try:
        tokenizer = load_tokenizer(folder)
        network, loading = load_network(folder, AutoModel, output_loading_info=True)
    except Exception as error:  # a damaged file raises whatever its own parser does
        raise InputError(
            f"{folder} is not a transformers encoder with its tokenizer "
            f"({str(error).splitlines()[0]}). Give a folder written by save_pretrained."
        ) from error
    limit = position_limit(network)
    if lost := [key for key in loading["missing_keys"] if not key.startswith("pooler.")]:
        raise InputError(f"{folder}: its weights lack {len(lost)} tensors, such as {min(lost)}")
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise InputError(f"{folder} has no vocabulary; add its vocab.txt or tokenizer.json")

    summary = {
        "parameters": network.num_parameters(),
        "layers": network.config.num_hidden_layers,
        "width": network.config.hidden_size,
        "limit": limit,
        "predicts_masks": False,
        "commit": folder.name if folder.parent.name == "snapshots" else None,
    }
    try:
        masked, head = load_network(folder, AutoModelForMaskedLM, output_loading_info=True)
    except ValueError:
        pass  # the architecture has no masked-language head
    else:
        if not head["missing_keys"]:
            if getattr(network, "pooler", None) is not None and not loading["missing_keys"]:
                masked.base_model.pooler = network.pooler
            network, summary["predicts_masks"] = masked, True
    network.save_pretrained(work.out)
    tokenizer.save_pretrained(work.out)
    write_json(work.out / "summary.json", summary)
