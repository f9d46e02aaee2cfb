"""The files of a folder or an archive, by name. Nothing is unpacked to disk."""

import gzip
import tarfile
import zipfile
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path, PurePosixPath

from clinembed.errors import InputError


def _wanted(name: str, suffixes: Collection[str]) -> bool:
    path = PurePosixPath(name.lower().removesuffix(".gz"))
    hidden = any(part.startswith((".", "__macosx")) and part != ".." for part in path.parts)
    return path.suffix in suffixes and not hidden


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith((".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz"))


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
                (n, archive.read(n))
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
                    yield member.name, content.read()


def read_bundle(path: Path, suffixes: Collection[str]) -> dict[str, bytes]:
    """Return the files that have one of these suffixes, or the one file given. `.gz` is opened."""
    try:
        return {
            name.removesuffix(".gz"): gzip.decompress(data) if name.endswith(".gz") else data
            for name, data in sorted(_members(path, suffixes))
        }
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile, tarfile.TarError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(
            f"{path}: cannot be read: {cause}. Check the path, or copy it again."
        ) from error
