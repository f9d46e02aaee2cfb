"""Load word vectors from a file, a folder or an address, whatever their format."""

import warnings
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from clinembed.embeddings.static.formats.archives import UNPACKING_ERRORS, open_unpacked
from clinembed.embeddings.static.formats.detection import choose_reader
from clinembed.embeddings.static.formats.selection import CUT_REMEDY, Malformed, Selection
from clinembed.embeddings.static.vectors import Vectors
from clinembed.errors import InputError


def load_vectors(
    path: str | Path,
    words: Iterable[str] | None = None,
    *,
    member: str | None = None,
    strip_tags: bool = False,
) -> Vectors:
    """Read word2vec (text or binary), GloVe or fastText (`.vec` or `.bin`) vectors.

    The format is told from the content, also inside gzip or zip. `path` may be an http(s) address,
    or a folder written by `Vectors.save`.

    With `words`, the file is streamed and only those words are kept, in their own case and in
    lower case. A fastText `.bin` can still compose those of them that it never saw.
    `member` names the file to read in a zip archive that holds several sets of vectors.
    `strip_tags` reads `lung_NOUN` as `lung`; of a word's several tags, the first in the file wins.
    """
    if isinstance(words, str):
        raise InputError(f"words must be a collection of words, such as [{words!r}], not a string.")
    local = _locate(path)
    selection = Selection(words, strip_tags)
    try:
        if local.is_dir():
            vectors = _read_folder(local, selection)
        else:
            vectors = _read_file(local, member, selection)
        _require_finite(vectors)
    except Malformed as error:
        raise InputError(f"{local}{f' ({member})' if member else ''}: {error}") from error
    for remark in selection.remarks():
        warnings.warn(f"{local}: {remark}", stacklevel=2)
    return vectors


def _locate(path: str | Path) -> Path:
    if isinstance(path, str) and path.lower().startswith(("http://", "https://")):
        from clinembed.datasets.download import fetch_url

        return fetch_url(path)
    return Path(path).expanduser()


def _read_file(path: Path, member: str | None, selection: Selection) -> Vectors:
    try:
        with open_unpacked(path, member) as stream:
            return choose_reader(stream)(stream, selection)
    except FileNotFoundError as error:
        raise Malformed("there is no such file. Check the path.") from error
    except UNPACKING_ERRORS as error:
        raise Malformed(
            f"the archive is cut short or damaged after {selection.n_keys:,} words ({error}). "
            f"{CUT_REMEDY}"
        ) from error
    except OSError as error:
        raise Malformed(f"cannot be read ({error}). Check the file and its permissions.") from error


def _read_folder(folder: Path, selection: Selection) -> Vectors:
    if not (folder / "vectors.json").is_file():
        raise Malformed("this folder holds no vectors.json. Give the path of a file of vectors.")
    saved = Vectors.load(folder)
    if selection.wanted is None and not selection.strip_tags:
        return saved
    rows = [row for row, word in enumerate(saved.words) if selection.admit(word)]
    subwords = saved.subwords
    if subwords and selection.wanted is not None:
        subwords = subwords.only_for(selection.unseen())
    return Vectors(
        selection.words,
        saved.matrix[rows],
        subwords=subwords,
        composed=saved.composed,
        losses=saved.losses,
    )


def _require_finite(vectors: Vectors) -> None:
    finite = np.isfinite(vectors.matrix).all(axis=1)
    if not finite.all():
        raise Malformed(
            f"the vector of {vectors.words[finite.argmin()]!r} holds NaN or infinity. "
            "Remove that word, or train or download the vectors again."
        )
