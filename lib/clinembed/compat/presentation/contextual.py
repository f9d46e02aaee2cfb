from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from tokenizers import Tokenizer

from clinembed.jobs.stored import Stored
from clinembed.presentation.page import Page
from clinembed.presentation.plots import pretraining_plot
from clinembed.presentation.readable import readable
from clinembed.presentation.style import panels
from clinembed.results import embeddings

Encoders = Mapping[str, Stored]
Tokenizers = Mapping[str, Tokenizer]
distinct_tokenizers = embeddings.distinct_tokenizers


def encoder_table(page: Page, encoders: Encoders, declared: Sequence[str]) -> pd.DataFrame:
    return readable(page.names, embeddings.encoder_costs(page.params, encoders), declared=declared)


def pretrained_here(encoders: Encoders) -> dict[str, Stored]:
    return {name: stored for name, stored in encoders.items() if "history" in stored.summary}


def held_out_loss(stored: Stored) -> float:
    return float(embeddings.pretraining_losses({"": stored})["loss"].iloc[-1])


def loss_table(page: Page, trained: Encoders) -> pd.DataFrame:
    last = embeddings.pretraining_losses(trained).groupby("embedding").tail(1)
    return readable(page.names, last.assign(perplexity=np.exp(last["loss"])))


def loss_curves(page: Page, trained: Encoders) -> Figure:
    return pretraining_plot(page, embeddings.pretraining_losses(trained))


def example_table(page: Page, tokenizers: Tokenizers, sentence: str) -> pd.DataFrame:
    return readable(page.names, embeddings.word_pieces(tokenizers, [sentence]).drop(columns="text"))


def pieces_a_word(page: Page, tokenizers: Tokenizers, counts: Mapping[str, int]) -> Figure:
    pieces = page.named(embeddings.word_pieces(tokenizers, list(counts)))
    figure, axes = panels(2, 2.7, sharey=True)
    bars = {"discrete": True, "multiple": "dodge", "stat": "percent", "common_norm": False}
    for ax, title, weights in (
        (axes[0], "Running", pieces["text"].map(counts)),
        (axes[1], "Distinct", None),
    ):
        x = pieces["pieces"].clip(1, 5)
        sns.histplot(pieces, x=x, weights=weights, hue="name", palette=page.palette, ax=ax, **bars)
        ax.set(title=f"{title} words", xlabel="Pieces a word (5: or more)")
    return figure


def truncation_table(
    page: Page, tokenizers: Tokenizers, encoders: Encoders, corpora: Mapping[str, Sequence[str]]
) -> pd.DataFrame:
    return readable(page.names, embeddings.truncation(page.params, tokenizers, encoders, corpora))
