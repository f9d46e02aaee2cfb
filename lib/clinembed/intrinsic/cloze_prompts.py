"""Cloze prompts that pre-training never saw (thesis 3.1.6)."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from clinembed.corpus.build import stream_texts
from clinembed.files import write_json
from clinembed.intrinsic.benchmarks import study_glossary
from clinembed.jobs.job import Work
from clinembed.readers.prompts import MASK, accepted_answers
from clinembed.text.cleaning import prepare_text
from clinembed.text.tokens import fingerprint, split_sentences, tokenize

PROMPTS = "prompts.parquet"
HELD_OUT = "held_out"
_FEWEST_WORDS = 4


def occurring_in(sentences: Iterable[str], texts: Iterable[str]) -> set[str]:
    """Return the sentences whose words occur in a row in some text, in one pass over the texts."""
    by_opening = defaultdict(list)
    for sentence in sentences:
        words = fingerprint(sentence).split()
        by_opening[tuple(words[:_FEWEST_WORDS])].append((words, sentence))
    lengths, found = {len(opening) for opening in by_opening}, set()
    for text in texts:
        words = fingerprint(text).split()
        for at, length in itertools.product(range(len(words)), lengths):
            for wanted, sentence in by_opening.get(tuple(words[at : at + length]), ()):
                if words[at : at + len(wanted)] == wanted:
                    found.add(sentence)
    return found


def mask_a_word(
    sentence: str, glossary: Collection[str], rng: np.random.Generator
) -> tuple[str, str] | None:
    """Hide one clinical word, at random. A word that recurs in the sentence could be copied."""
    counts = Counter(fingerprint(sentence).split())
    words = re.finditer(r"\w+", sentence)
    candidates = [w for w in words if w[0].lower() in glossary and counts[w[0].lower()] == 1]
    if not candidates or counts.total() < _FEWEST_WORDS or MASK in sentence:
        return None
    word = candidates[rng.integers(len(candidates))]
    return sentence[: word.start()] + MASK + sentence[word.end() :], word[0].lower()


def _completions(prompt: str, answer: str) -> list[str]:
    """The sentence that holds the blank, with each accepted answer filled in."""
    sentence = next(part for part in split_sentences(prompt) if MASK in part)
    return [sentence.replace(MASK, word) for word in accepted_answers(answer)]


def make_prompts(work: Work) -> None:
    """Draw prompts from the held-out reports, and check them and the given ones for leaks."""
    settings = work.settings
    glossary = set(study_glossary(work.locations.get("glossary"), work.inputs["corpus"]))
    texts = [folder for role, folder in work.inputs.items() if role.startswith("text/")]
    reports = work.inputs["text/reports"]

    sentences = [s for text in stream_texts(reports, held_out=True) for s in split_sentences(text)]
    rng = np.random.default_rng(settings["seed"])
    distinct = list({fingerprint(sentence): sentence for sentence in sentences}.values())
    masked = (mask_a_word(distinct[i], glossary, rng) for i in rng.permutation(len(distinct)))
    rows = [(HELD_OUT, *prompt) for prompt in masked if prompt]
    rows += [
        (name, prepare_text(text), prepare_text(answer)) for name, text, answer in settings["given"]
    ]
    prompts = pd.DataFrame(rows, columns=["set", "prompt", "answer"])

    completions = [_completions(prompt, answer) for _, prompt, answer in rows]
    seen = occurring_in(itertools.chain(sentences, *completions), _pretraining_texts(texts))
    prompts["seen"] = np.array([not seen.isdisjoint(c) for c in completions], dtype=bool)
    drawn = prompts["set"] == HELD_OUT
    fresh = drawn & ~prompts["seen"]
    kept = ~drawn | (fresh & (fresh.cumsum() <= settings["most"]))
    prompts[kept].to_parquet(work.out / PROMPTS, index=False)

    words = (word for text in stream_texts(reports, held_out=False) for word in tokenize(text))
    summary = {
        "sentences": len(sentences),
        "sentences_seen": sum(sentence in seen for sentence in sentences),
        "candidates": int(fresh.sum()),
        "frequent": [w for w, _ in Counter(w for w in words if w in glossary).most_common(200)],
    }
    write_json(work.out / "summary.json", summary)


def _pretraining_texts(folders: list[Path]) -> Iterator[str]:
    return itertools.chain.from_iterable(stream_texts(folder, held_out=False) for folder in folders)
