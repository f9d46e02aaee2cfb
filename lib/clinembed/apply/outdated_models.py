"""Marking the models that a study has moved on from. They stay in place, and still work."""

from pathlib import Path

from clinembed.apply.model_folder import CARD, HEADER, IDENTITY, OUTDATED, OUTDATED_NOTICE
from clinembed.errors import InputError, refused_access
from clinembed.files import write_atomically

_BANNER = f"**{OUTDATED_NOTICE}**\n\n".encode()


def mark_outdated(models: Path, identity: str) -> list[Path]:
    """Mark and return the models exported under another identity, and clear the others' marks."""
    outdated = []
    for model in sorted(header.parent for header in models.glob(f"*/{HEADER}")):
        record = model / IDENTITY
        is_outdated = not record.is_file() or record.read_bytes() != identity.encode()
        if is_outdated:
            outdated.append(model)
        if is_outdated != (model / OUTDATED).exists():
            try:
                _mark(model, is_outdated)
            except (InputError, PermissionError) as error:
                if not refused_access(error.__cause__ or error):  # else it is kept read-only
                    raise
    return outdated


def _mark(model: Path, is_outdated: bool) -> None:
    card = (model / CARD).read_bytes().removeprefix(_BANNER) if (model / CARD).is_file() else b""
    write_atomically(model / CARD, _BANNER + card if is_outdated else card, private=True)
    if is_outdated:
        write_atomically(model / OUTDATED, f"{OUTDATED_NOTICE}\n", private=True)
    else:
        (model / OUTDATED).unlink()
