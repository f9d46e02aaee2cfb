"""Recognising a concept corpus's format, and pairing annotations with their texts."""

import os
import warnings
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from clinembed.errors import InputError
from clinembed.readers.archives import ending, files_in, is_archive, read_whole, unpacked_name
from clinembed.readers.concepts import formats
from clinembed.readers.concepts.documents import Checker, Document
from clinembed.readers.decoding import decode, read_text, reading

_LARGEST = 200_000_000  # bytes of one file
_TEXTS = (".txt", ".text")
_STANDOFF = {".ann": formats.read_brat, ".con": formats.read_i2b2_2010}
_SUFFIXES = {*_TEXTS, *_STANDOFF, ".xml", ".pipe", ".pubtator", ".conll", ".iob", ".bio", ".tsv"}


def read_concepts(path: str | Path) -> list[Document]:
    """Read brat, PubTator, CoNLL, i2b2 2010 or 2012, or SemEval 2014 or 2015.

    `path` is a file, a folder or an archive. A mention that differs from the text that its file
    quotes keeps its offsets, and a warning gives its file and line.
    """
    reader = _Reader(Path(path))
    documents = list(reader.documents())
    if not documents:
        raise InputError(
            f"{path}: holds no annotations. Expected brat (.ann), i2b2 (.con or .xml), "
            "SemEval (.pipe), PubTator or CoNLL files."
        )
    checker = reader.checker
    if 2 * len(checker.mismatched) > checker.quoted > 10:
        raise InputError(
            f"{checker.mismatched[0]}: the mention is not the text at its offsets, and nor are "
            f"{len(checker.mismatched) - 1} more of {checker.quoted}. Check that the texts "
            "were not edited."
        )
    doubts = {
        "Mentions that differ from the text at their offsets, which are kept": checker.mismatched,
        "Events with no type, read as EVENT": checker.untyped,
        "Files without annotations, which are left out": reader.unused(),
    }
    for doubt, places in doubts.items():
        if places:
            more = f"; and {len(places) - 20} more" if len(places) > 20 else ""
            # A report repeats this, and its readers have no use for the folders above the corpus.
            named = (place.removeprefix(f"{Path(path).parent}{os.sep}") for place in places[:20])
            warnings.warn(f"{doubt}: {'; '.join(named)}{more}.", stacklevel=1)
    return documents


def _stem(name: str) -> str:
    return PurePosixPath(name).stem.removesuffix(".pipe").removesuffix(".xml")


class _Reader:
    def __init__(self, path: Path) -> None:
        self.single = not path.is_dir() and not is_archive(path)
        with files_in(path) as files:
            contents = {
                unpacked_name(name): read_whole(opener, f"{path}, {name}", _LARGEST)
                for name, opener in files.items()
                if self.single or ending(name) in _SUFFIXES
            }
        self.files = dict(sorted(contents.items()))
        self.root = path.parent if self.single else path
        self.checker, self.used = Checker(), set[str]()
        self.texts = defaultdict(list)
        for name in self.files:
            if name.lower().endswith(_TEXTS):
                self.texts[_stem(name)].append(name)

    def content(self, name: str) -> str:
        return decode(self.files[name], self.root / name)

    def text_of(self, stem: str, annotations: str, place: str) -> str:
        """Find a text by name: the nearest in the folders, as with i2b2's txt/ and concept/."""
        if self.single:
            folders = (self.root, self.root.resolve().parent / "txt")
            found = (folder / f"{stem}{suffix}" for folder in folders for suffix in _TEXTS)
            with reading(place):
                for file in (f for f in found if f.is_file() and f.name != annotations):
                    return read_text(file)
        elif names := [n for n in self.texts[stem] if n != annotations and ".pipe." not in n]:
            name = max(names, key=lambda name: len(os.path.commonpath([name, annotations])))
            self.used.add(name)
            return self.content(name)
        raise InputError(
            f"{place}: its text, {stem}.txt, is not there. Give a folder that holds both."
        )

    def documents(self) -> Iterator[Document]:
        annotated = {
            _stem(name)
            for name in self.files
            if name.lower().endswith((*_STANDOFF, ".xml", ".pipe"))
        }
        for name in self.files:
            if not (
                name.lower().endswith(_TEXTS) and ".pipe." not in name and _stem(name) in annotated
            ):
                found = self._read(name)
                self.used.update([name] if found else [])
                yield from found

    def _read(self, name: str) -> list[Document]:
        content, place, stem = self.content(name), str(self.root / name), _stem(name)
        suffix = PurePosixPath(name).suffix.lower()
        if suffix in _STANDOFF:
            text = self.text_of(stem, name, place)
            return [Document(*_STANDOFF[suffix](place, content, text, self.checker), stem)]
        if suffix == ".xml":
            self.used.update(self.texts[stem])  # the release repeats each text beside its XML
            return [Document(*formats.read_i2b2_2012(place, content, self.checker), stem)]
        if formats.is_pubtator(content):
            return formats.read_pubtator(place, content, self.checker)
        if suffix == ".pipe" or ".pipe." in name or formats.is_semeval(content):
            notes = formats.read_semeval(
                place, content, lambda note, at: self.text_of(note, name, at), self.checker
            )
            return notes or [Document(self.text_of(stem, name, place), [], stem)]
        if suffix in (".conll", ".iob", ".bio") or formats.is_conll(content):
            return formats.read_conll(place, content)
        return []

    def unused(self) -> list[str]:
        return [str(self.root / name) for name in self.files if name not in self.used]
