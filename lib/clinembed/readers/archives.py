"""The files of a folder or an archive, by name. Nothing is unpacked to disk."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from clinembed.errors import InputError
from clinembed.files import files_under
from clinembed.readers.decoding import LONGEST, Opener, reading

EXPANSION = 200  # a table of reports unpacks to 5 to 20 times its size
_DECOMPRESSORS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def is_archive(path: Path) -> bool:
    return unpacked_name(path.name).lower().endswith((".zip", ".tar", ".tgz"))


def unpacked_name(name: str) -> str:
    """Return a file's name without .gz, .bz2 or .xz."""
    stem, dot, end = name.rpartition(".")
    return stem if dot + end.lower() in _DECOMPRESSORS else name


def ending(name: str) -> str:
    """Return a file's suffix in lower case, under any compression."""
    return PurePosixPath(unpacked_name(name)).suffix.lower()


@contextmanager
def files_in(path: Path) -> Iterator[dict[str, Opener]]:
    """Give an opener for each file in a folder or archive that is not hidden, or for the one file.

    They are in the order of their names, except in a tar archive, which is slow to read so.
    """
    files: dict[str, Any] = {path.name: partial(path.open, "rb")}
    with reading(path), ExitStack() as stack:
        if path.is_dir():
            names = sorted(filter(_is_shown, files_under(path)), key=lambda name: name.split("/"))
            files = {name: partial(open, f"{path}/{name}", "rb") for name in names}
        elif path.suffix.lower() == ".zip":
            archive = stack.enter_context(zipfile.ZipFile(path))
            if any(member.flag_bits & 1 for member in archive.infolist()):
                raise InputError(f"{path}: the archive has a password. Unpack it.")
            names = sorted(filter(_is_shown, archive.namelist()))
            files = {name: partial(archive.open, name) for name in names if name[-1:] != "/"}
        elif is_archive(path):
            tar = stack.enter_context(tarfile.open(path))
            members = (member for member in tar if member.isfile() and _is_shown(member.name))
            files = {member.name: partial(tar.extractfile, member) for member in members}
        yield {name: partial(_decompressed, name, opener) for name, opener in files.items()}


def _is_shown(name: str) -> bool:
    parts = (part for part in name.split("/") if part.strip("."))
    return not any(part.startswith((".", "__MACOSX")) for part in parts)


@contextmanager
def _decompressed(name: str, opener: Opener) -> Iterator[IO[bytes]]:
    with opener() as file:
        decompressor = _DECOMPRESSORS.get(name[len(unpacked_name(name)) :].lower())
        yield decompressor(file) if decompressor else file


def read_whole(opener: Opener, where: str, limit: int) -> bytes:
    """Return a file's content, or refuse it if it has more than `limit` bytes."""
    with reading(where), opener() as file:
        content = file.read(limit + 1)
    if len(content) > limit:
        raise InputError(
            f"{where}: the file has more than {limit:,} bytes, which is the limit. Split it."
        )
    return content


def unpacks_too_far(content: bytes) -> bool:
    """Whether a workbook or a Word file would unpack to more than its limit."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    return unpacked > max(LONGEST, EXPANSION * len(content))
