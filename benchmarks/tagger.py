"""Time the BiLSTM-CRF beside Flair's of the same size, on sentences of NCBI Disease.

    python benchmarks/tagger.py PYTHON_WITH_FLAIR NCBItrainset_corpus.txt

Both have frozen vectors of 100 dimensions, a character BiLSTM of 25, a BiLSTM of 128 and a CRF,
and take batches of 32 sentences. The vectors are random, since only time is measured. Each side
is timed over one epoch, after one that is not counted.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

DIMENSIONS, CHARACTERS, HIDDEN, BATCH = 100, 25, 128, 32


def time_flair(folder: Path, threads: int) -> float:
    """This runs under the other interpreter, which need not have clinembed."""
    import torch
    from flair.data import Dictionary
    from flair.datasets import ColumnCorpus
    from flair.embeddings import CharacterEmbeddings, StackedEmbeddings, WordEmbeddings
    from flair.models import SequenceTagger

    torch.set_num_threads(threads)
    columns = {0: "text", 1: "ner"}
    corpus = ColumnCorpus(folder, columns, train_file="train.conll", sample_missing_splits=False)
    sentences, letters = list(corpus.train), Dictionary()
    for letter in sorted(set((folder / "train.conll").read_text(encoding="utf-8"))):
        letters.add_item(letter)
    words = WordEmbeddings(str(folder / "vectors.txt"))
    embeddings = StackedEmbeddings([words, CharacterEmbeddings(letters, CHARACTERS, CHARACTERS)])
    tags = corpus.make_label_dictionary("ner")
    model = SequenceTagger(
        embeddings, tags, "ner", hidden_size=HIDDEN, tag_format="BIO", reproject_embeddings=False
    )
    optimiser = torch.optim.Adam(model.parameters())
    for _ in range(2):
        start = time.perf_counter()
        for rows in torch.randperm(len(sentences)).split(BATCH):
            batch = [sentences[row] for row in rows]
            loss, count = model.forward_loss(batch)
            optimiser.zero_grad()
            (loss / count).backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimiser.step()
            for sentence in batch:  # as Flair's trainer does, keep the frozen vectors alone
                sentence.clear_embeddings([n for n in embeddings.get_names() if "Char" in n])
    return time.perf_counter() - start


def time_ours(folder: Path, corpus: Path, documents: int, threads: int) -> tuple[float, int]:
    """Write the sentences and vectors that Flair reads too. Return the seconds and the words."""
    import numpy as np
    import torch

    from clinembed import load_vectors, read_concepts
    from clinembed.concepts.schemes import segment, tags_of
    from clinembed.concepts.tagger import NeuralTagger, tag_set
    from clinembed.readers.concepts.documents import Document, Mention
    from clinembed.training.loop import fit

    train = [
        Document(d.text, [Mention("disease", m.spans) for m in d.mentions])
        for d in read_concepts(corpus)[:documents]
    ]
    sentences = [
        [
            (d.text[a:b], tag)
            for (a, b), tag in zip(spans, tags_of(spans, d.mentions, "bio"), strict=True)
        ]
        for d in train
        for spans in segment(d.text)
    ]
    blocks = ("\n".join(map(" ".join, sentence)) for sentence in sentences)
    (folder / "train.conll").write_text("\n\n".join(blocks) + "\n", encoding="utf-8")
    words = sorted({word.lower() for sentence in sentences for word, _ in sentence})
    matrix = np.random.default_rng(0).normal(size=(len(words), DIMENSIONS)).round(4)
    lines = (" ".join([word, *map(str, row)]) for word, row in zip(words, matrix, strict=True))
    content = "\n".join([f"{len(words)} {DIMENSIONS}", *lines]) + "\n"
    (folder / "vectors.txt").write_text(content, encoding="utf-8")
    load_vectors(folder / "vectors.txt").save(folder / "ours")

    torch.set_num_threads(threads)
    settings = {"hidden": HIDDEN, "characters": CHARACTERS, "batch_size": BATCH, "epochs": 1}
    tagger = NeuralTagger("static", settings, tag_set(train, "bio"), folder / "ours", device="cpu")
    examples = tagger.examples(train, "bio")
    for _ in range(2):
        start = time.perf_counter()
        fit(tagger.network, examples, None, tagger.settings, seed=0, device=tagger.device)
    return time.perf_counter() - start, sum(examples.lengths)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("python", help="an interpreter that has flair[word-embeddings]")
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--documents", type=int, default=200)
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        ours, words = time_ours(Path(folder), args.corpus, args.documents, args.threads)
        command = [args.python, __file__, "--as-flair", folder, str(args.threads)]
        theirs = json.loads(subprocess.check_output(command, text=True).splitlines()[-1])
    print(f"{words:,} words, {args.threads} threads")
    print(
        f"clinembed {words / ours:,.0f} words/s; Flair {words / theirs:,.0f}; ratio "
        f"{theirs / ours:.1f}"
    )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--as-flair"]:
        print(time_flair(Path(sys.argv[2]), int(sys.argv[3])))
    else:
        main()
