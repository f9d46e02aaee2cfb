"""Tables and figures on language models and their tokenizers."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from tokenizers import Tokenizer

from clinembed.embeddings.contextual.wordpiece import read_tokenizer
from clinembed.jobs.stored import Stored
from clinembed.presentation import words
from clinembed.presentation.page import Page
from clinembed.presentation.sizes import encoder_size
from clinembed.presentation.static import training_time, with_missing
from clinembed.presentation.style import GREY, panels


def encoder_table(
    page: Page, encoders: Mapping[str, Stored], declared: Sequence[str]
) -> pd.DataFrame:
    rows = [
        {
            "Encoder": page.names.embedding(name),
            "Kind of text": page.params.origin(name),
            "Layers × width": encoder_size(stored.summary),
            "Parameters": words.compact(stored.summary["parameters"]),
            "Size": f"{4 * stored.summary['parameters'] / 2**20:,.1f} MB",
            "Steps here": stored.summary.get("history", {"steps": [0]})["steps"][-1],
            "Training time": training_time(page, name, stored),
        }
        for name, stored in encoders.items()
    ]
    return with_missing(page, pd.DataFrame(rows), declared, encoders)


def pretrained_here(encoders: Mapping[str, Stored]) -> dict[str, Stored]:
    return {name: stored for name, stored in encoders.items() if "history" in stored.summary}


def held_out_loss(stored: Stored) -> float:
    return float(stored.summary["history"]["validation_loss"][-1])


def loss_table(page: Page, trained: Mapping[str, Stored]) -> pd.DataFrame:
    rows = [
        (
            page.names.embedding(name),
            stored.summary["tokens"],
            held_out_loss(stored),
            stored.summary["unigram_loss"],
            words.number(math.exp(held_out_loss(stored)), 1),
            words.number(math.exp(stored.summary["unigram_loss"]), 1),
        )
        for name, stored in trained.items()
    ]
    columns = [
        "Tokens of text",
        "Held-out loss",
        "Unigram loss",
        "Perplexity",
        "Unigram perplexity",
    ]
    return pd.DataFrame(rows, columns=["Encoder", *columns])


def loss_curves(page: Page, trained: Mapping[str, Stored]) -> Figure:
    figure, axes = panels(len(trained), 2.5, columns=3 if len(trained) == 3 else 2)
    for ax, (name, stored) in zip(axes, trained.items(), strict=True):
        history, look = stored.summary["history"], page.looks[name]
        ax.axhline(stored.summary["unigram_loss"], color=GREY, linestyle=":")
        ax.plot(
            history["steps"], history["train_loss"], ".-", color=GREY, linewidth=1, markersize=3
        )
        ax.plot(
            history["steps"],
            history["validation_loss"],
            color=look.colour,
            marker=look.marker,
            markersize=4,
        )
        ax.set(
            title=page.names.embedding(name),
            xlabel="Step",
            ylabel="Loss a token",
            xlim=(0, None),
            ylim=(0, 1.1 * ax.get_ylim()[1]),
        )
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    return figure


def distinct_tokenizers(encoders: Mapping[str, Stored]) -> dict[str, Tokenizer]:
    """One for each vocabulary, under the name of the first encoder that has it."""
    found: dict[str, Tokenizer] = {}
    for name, stored in encoders.items():
        tokenizer = read_tokenizer(stored.folder)
        if all(tokenizer.get_vocab() != other.get_vocab() for other in found.values()):
            found[name] = tokenizer
    return found


def piece_counts(tokenizer: Tokenizer, texts: Sequence[str], marks: bool = False) -> np.ndarray:
    return np.array([len(tokenizer.encode(text, add_special_tokens=marks)) for text in texts])


def example_table(page: Page, tokenizers: Mapping[str, Tokenizer], sentence: str) -> pd.DataFrame:
    split = {n: t.encode(sentence, add_special_tokens=False).tokens for n, t in tokenizers.items()}
    rows = [(page.names.embedding(name), len(p), " ".join(p)) for name, p in split.items()]
    return pd.DataFrame(rows, columns=["Vocabulary of", "Pieces", "The sentence as it is read"])


def pieces_a_word(
    page: Page, tokenizers: Mapping[str, Tokenizer], counts: Mapping[str, int]
) -> Figure:
    figure, axes = panels(2, 2.7, sharey=True)
    width = 0.8 / len(tokenizers)
    for place, (name, tokenizer) in enumerate(tokenizers.items()):
        pieces = np.clip(piece_counts(tokenizer, list(counts)), 1, 5)
        for ax, weights in zip(
            axes, (np.array(list(counts.values())), np.ones(len(counts))), strict=True
        ):
            shares = 100 * np.bincount(pieces, weights, minlength=6)[1:] / weights.sum()
            at = np.arange(5) + width * (place + 0.5) - 0.4
            ax.bar(
                at, shares, width, color=page.looks[name].colour, label=page.names.embedding(name)
            )
    for ax, title in zip(axes, ("Running words", "Distinct words"), strict=True):
        ax.set_xticks(range(5), ["1", "2", "3", "4", "5 or more"])
        ax.set(title=title, xlabel="Pieces a word")
    axes[0].set_ylabel("Share (%)")
    axes[1].legend(title="Vocabulary of")
    return figure


def truncation_table(
    page: Page,
    tokenizers: Mapping[str, Tokenizer],
    encoders: Mapping[str, Stored],
    corpora: Mapping[str, Sequence[str]],
) -> pd.DataFrame:
    longformer = page.params.models.longformer
    long_limit = longformer.max_length if longformer else 4096
    rows = []
    for corpus, texts in corpora.items():
        for name, tokenizer in tokenizers.items():
            lengths, limit = (
                piece_counts(tokenizer, texts, marks=True),
                encoders[name].summary["limit"],
            )
            cut = (words.percent(float((lengths > n).mean())) for n in (limit, long_limit))
            size = tokenizer.get_vocab_size()
            rows.append(
                (
                    corpus,
                    page.names.embedding(name),
                    size,
                    int(np.median(lengths)),
                    lengths.max(),
                    limit,
                    *cut,
                )
            )
    columns = ["Documents", "Vocabulary of", "Pieces in it", "Median length", "Longest", "Limit"]
    return pd.DataFrame(rows, columns=[*columns, "Cut at the limit", f"Cut at {long_limit:,}"])
