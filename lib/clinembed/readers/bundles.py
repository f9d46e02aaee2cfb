"""The files of a folder or an archive, by name. Nothing is unpacked to disk."""

import gzip
import io
import tarfile
import zipfile
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from clinembed.errors import InputError

_LARGEST = 200_000_000  # bytes that one packed file may hold


def _wanted(name: str, suffixes: Collection[str]) -> bool:
    path = PurePosixPath(name.lower().removesuffix(".gz"))
    hidden = any(part.startswith((".", "__macosx")) and part != ".." for part in path.parts)
    return path.suffix in suffixes and not hidden


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith((".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz"))


def _unpacked(path: Path, file: IO[bytes] | gzip.GzipFile) -> bytes:
    with file:
        content = file.read(_LARGEST + 1)
    if len(content) > _LARGEST:
        raise InputError(
            f"{path}: one file in it unpacks to more than {_LARGEST:,} bytes, which is the limit. "
            "If that is right, unpack it yourself."
        )
    return content


def _members(path: Path, suffixes: Collection[str]) -> Iterator[tuple[str, bytes]]:
    if path.is_dir():
        for file in path.rglob("*"):
            if file.is_file() and _wanted(name := file.relative_to(path).as_posix(), suffixes):
                yield name, file.read_bytes()
    elif not is_archive(path):
        yield path.name, path.read_bytes()
    elif path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive:
            yield from (
                (n, _unpacked(path, archive.open(n)))
                for n in archive.namelist()
                if _wanted(n, suffixes) and n[-1] != "/"
            )
    else:
        with tarfile.open(path) as tar:
            for member in tar:
                if (
                    member.isfile()
                    and _wanted(member.name, suffixes)
                    and (content := tar.extractfile(member))
                ):
                    yield member.name, _unpacked(path, content)


def read_bundle(path: Path, suffixes: Collection[str]) -> dict[str, bytes]:
    """Return the files that have one of these suffixes, or the one file given. `.gz` is opened."""
    try:
        return {
            name.removesuffix(".gz"): _unpacked(path, gzip.GzipFile(fileobj=io.BytesIO(data)))
            if name.endswith(".gz")
            else data
            for name, data in sorted(_members(path, suffixes))
        }
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile, tarfile.TarError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(
            f"{path}: cannot be read: {cause}. Check the path, or copy it again."
        ) from error
