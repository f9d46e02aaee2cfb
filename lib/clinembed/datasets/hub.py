"""Finding a public encoder: under `--data-dir`, then on the Hugging Face Hub."""

from pathlib import Path

from clinembed.errors import Unavailable
from clinembed.jobs.job import Context

_SMALL_FILES = ["*.json", "vocab.txt", "merges.txt", "*.model"]
_POOLING = "*_Pooling/config.json"
# A "*" also matches "/", so this leaves out every subfolder but numbered ones such as 1_Pooling.
_OTHER_FOLDERS = ["[!0-9]*/*"]
_DENSE_WEIGHTS = ["*_Dense/model.safetensors", "*_Dense/pytorch_model.bin", "*_LayerNorm/*"]
_WEIGHTS = (["model*.safetensors"], ["pytorch_model*.bin"])


def mirror_name(name: str) -> str:
    return "models/" + name.replace("/", "--")


def _has_weights(folder: Path, patterns: list[str]) -> bool:
    return (folder / "config.json").is_file() and any(any(folder.glob(p)) for p in patterns)


def _lacks_pooling(folder: Path) -> bool:
    """The hub's cache is shared with programs that fetch a model without its subfolders."""
    if any(not any(dense.glob("*model.*")) for dense in folder.glob("*_Dense")):
        return True
    return (folder / "modules.json").is_file() and not any(folder.glob(_POOLING))


def _snapshot(name: str, revision: str, local: bool) -> Path | None:
    from huggingface_hub import snapshot_download

    for patterns in _WEIGHTS:
        folder = snapshot_download(
            name,
            revision=revision,
            allow_patterns=_SMALL_FILES + _DENSE_WEIGHTS + patterns,
            ignore_patterns=_OTHER_FOLDERS,
            local_files_only=local,
            etag_timeout=10,
        )
        if _has_weights(Path(folder), patterns):
            return Path(folder)
    return None


def find_local_model(name: str, revision: str, context: Context) -> Path | None:
    """Return a copy that is on this machine already, without opening a connection."""
    if context.data_dir and (given := context.data_dir / mirror_name(name)).is_dir():
        return given
    try:
        folder = _snapshot(name, revision, local=True)
    except (OSError, ValueError):
        return None
    return None if folder is None or _lacks_pooling(folder) else folder


def fetch_model(name: str, revision: str, context: Context) -> Path:
    """Return a folder with the model's configuration, tokenizer and weights."""
    if folder := find_local_model(name, revision, context):
        return folder
    cause = "the run is offline"
    if not context.offline:
        try:
            if folder := _snapshot(name, revision, local=False):
                return folder
            cause = "it has no PyTorch weights"
        except Exception as error:  # the client's errors share no base class across versions
            cause = f"the hub did not serve it ({type(error).__name__})"
    raise Unavailable(
        f"The model {name} could not be had: {cause}. Check its name, or save the files of "
        f"https://huggingface.co/{name} in DIR/{mirror_name(name)} and pass --data-dir DIR."
    )
