"""Tables and figures on the taggers (Si et al., tables 3 to 5)."""

from collections.abc import Iterator, Mapping, Sequence

import pandas as pd
from matplotlib.figure import Figure

from clinembed.params.embeddings import Joined, Transformer
from clinembed.presentation import words
from clinembed.presentation.names import METHODS
from clinembed.presentation.page import Page
from clinembed.presentation.plots import interval_plot
from clinembed.presentation.style import BASELINE_LOOKS, Look
from clinembed.results.concepts import TaggerResult, chosen_on_development, disjoint_recall, rates
from clinembed.statistics.concepts import f1_interval
from clinembed.statistics.intervals import Interval, wilson
from clinembed.tasks.concepts.matching import MATCHES

_FAMILIES = ("word2vec", "glove", "fasttext", "elmo", "bert")
_KINDS = {"static": "static", "elmo": "ELMo", "bert": "BERT"}
_ORIGINS = {"general": "General", "clinical": "Clinical", "reports": "Reports"}


def by_corpus(page: Page, results: Sequence[TaggerResult]) -> dict[str, list[TaggerResult]]:
    groups = {
        name: [r for r in results if r.run.corpus == name] for name in page.params.concepts.corpora
    }
    return {name: members for name, members in groups.items() if members}


def f1(
    page: Page, result: TaggerResult, match: str = "strict", label: str | None = None
) -> Interval:
    return f1_interval(result.counts(match, label), page.params.statistics, page.params.seed)


def gap(page: Page, first: TaggerResult, second: TaggerResult) -> str:
    difference = f1_interval(
        first.counts(), page.params.statistics, page.params.seed, second.counts()
    )
    return words.interval(difference, signed=True)


def _marked(page: Page, result: TaggerResult) -> str:
    marks = "†" * result.saw_test_text + "‡" * (not result.notes["converged"])
    return f"{page.names.tagger(result.run)} {marks}".strip()


def _look(page: Page, result: TaggerResult) -> Look:
    return (
        BASELINE_LOOKS["rules"]
        if result.run.model == "dictionary"
        else page.looks[result.run.embedding]
    )


def _notes(page: Page, results: Sequence[TaggerResult]) -> str:
    taggers, kinds = (
        page.params.concepts.taggers,
        dict.fromkeys(result.run.model for result in results),
    )
    sizes = (
        f"{_KINDS[kind]} {s.hidden}, for up to {words.counted(s.epochs, 'epoch')}"
        for kind in kinds
        if kind != "dictionary" and (s := getattr(taggers, kind))
    )
    text = f" BiLSTM units: {listed}." if (listed := "; ".join(sizes)) else ""
    text += " † Pre-trained on text that includes the test documents." * any(
        r.saw_test_text for r in results
    )
    return text + " ‡ Did not converge." * any(not r.notes["converged"] for r in results)


def measurements(page: Page, results: Sequence[TaggerResult]) -> pd.DataFrame:
    """Return the rows of `concepts.csv`, on the test split."""

    def rows(result: TaggerResult) -> Iterator[tuple]:
        run = result.run
        derived = page.params.concepts.corpora[run.corpus].source == "openi"
        for match in MATCHES:
            for label in (None, *result.labels):
                counts = result.counts(match, label)
                _, low, high = f1_interval(counts, page.params.statistics, page.params.seed)
                yield (
                    *(
                        run.corpus,
                        run.model,
                        run.embedding,
                        match,
                        label or "all",
                        *rates(counts.sum(axis=0)),
                    ),
                    *(
                        low,
                        high,
                        run.scheme,
                        result.saw_test_text,
                        "derived by rule" if derived else "annotated",
                    ),
                )

    fixed = ["corpus", "model", "embedding", "match", "label", "precision", "recall", "f1"]
    further = ["f1_low", "f1_high", "scheme", "saw_test_text", "spans"]
    return pd.DataFrame(
        [row for result in results for row in rows(result)], columns=fixed + further
    )


def show_scores(
    page: Page, corpus: str, results: Sequence[TaggerResult], sizes: Mapping[str, str]
) -> None:
    rows = []
    for result in results:
        precision, recall, _ = rates(result.counts().sum(axis=0))
        rows.append(
            {
                "Tagger": _marked(page, result),
                "Size": sizes.get(result.run.embedding, words.BLANK),
                "Precision": precision,
                "Recall": recall,
                "Strict F1": words.interval(f1(page, result)),
                **{f"{m.title()} F1": rates(result.counts(m).sum(axis=0))[2] for m in MATCHES[1:]},
            }
        )
    title, level = (
        words.capital(page.names.concept_corpus(corpus)),
        words.level(page.params.statistics.alpha),
    )
    page.table(
        pd.DataFrame(rows),
        corpus,
        f"{title}: scores on {len(results[0].gold['test']):,} test documents, with "
        f"{level} intervals "
        f"from resampling them. Precision and recall are strict.{_notes(page, results)}",
    )
    if len(labels := results[0].labels) > 1:
        typed = [
            (_marked(page, r), *(words.interval(f1(page, r, label=label), 2) for label in labels))
            for r in results
        ]
        page.table(
            pd.DataFrame(typed, columns=["Tagger", *labels]),
            f"{corpus}_types",
            f"{title}: strict F1 by type.",
        )


def overview(page: Page, results: Sequence[TaggerResult]) -> Figure:
    """Each corpus's first scheme, in a panel of its own."""
    corpora = page.params.concepts.corpora
    main = [
        r
        for r in results
        if r.run.model == "dictionary" or r.run.scheme == corpora[r.run.corpus].schemes[0]
    ]
    taggers = {page.names.tagger(r.run, with_scheme=False): r for r in main}
    estimates = {}
    for corpus, members in by_corpus(page, main).items():
        found = {page.names.tagger(r.run, with_scheme=False): f1(page, r) for r in members}
        estimates[page.names.concept_corpus(corpus).replace(" (", "\n(")] = [
            found.get(name) for name in taggers
        ]
    return interval_plot(
        list(taggers), [_look(page, r) for r in taggers.values()], estimates, sharex=True
    )


def _family(page: Page, embedding: str) -> str:
    entry = page.params.embeddings[embedding]
    if isinstance(entry, Transformer):
        return "bert"
    if isinstance(entry, Joined):
        return _family(page, entry.parts[0])
    return getattr(entry, "family", None) or entry.method.removesuffix("_files")


def origin_table(page: Page, results: Sequence[TaggerResult]) -> pd.DataFrame:
    """General against clinical text, by method. Of several in a cell, development data picks."""
    rows = []
    neural = [result for result in results if result.run.model != "dictionary"]
    origins = [
        o
        for o in _ORIGINS
        if o != "reports" or any(page.params.origin(r.run.embedding) == o for r in neural)
    ]
    for corpus, members in by_corpus(page, neural).items():
        for family in _FAMILIES:
            cells = {}
            for origin in origins:
                kind = (family, origin)
                if fitting := [
                    r
                    for r in members
                    if (_family(page, r.run.embedding), page.params.origin(r.run.embedding)) == kind
                ]:
                    cells[origin] = chosen_on_development(fitting)
            if cells:
                nearest = cells.get("clinical") or cells.get("reports")
                difference = (
                    gap(page, nearest, cells["general"])
                    if nearest and "general" in cells
                    else words.BLANK
                )
                scores = (cells[o].f1("test") if o in cells else words.NOT_RUN for o in origins)
                rows.append(
                    (
                        page.names.concept_corpus(corpus),
                        METHODS.get(family, "BERT"),
                        *scores,
                        difference,
                    )
                )
    return pd.DataFrame(
        rows,
        columns=["Corpus", "Method", *map(_ORIGINS.get, origins), "Gain over general"],
        dtype=object,
    )


def show_disjoint(page: Page, corpus: str, results: Sequence[TaggerResult]) -> None:
    counts = {
        result: disjoint_recall(result.gold["test"], result.predicted["test"]) for result in results
    }
    total = counts[results[0]][1]
    if not total or "biohd" not in page.params.concepts.corpora[corpus].schemes:
        return
    rows = [
        (
            _marked(page, r),
            found,
            words.interval(wilson(found, total, page.params.statistics.alpha)),
            sum(len(m.spans) > 1 for mentions in r.predicted["test"] for m in mentions),
        )
        for r, (found, _) in counts.items()
    ]
    page.table(
        pd.DataFrame(rows, columns=["Tagger", "Found", "Recall", "Predicted in pieces"]),
        f"{corpus}_disjoint",
        f"{words.capital(page.names.concept_corpus(corpus))}: strict recall of the {total:,} test "
        "mentions that come in several pieces, with Wilson intervals.",
    )


def verdict(page: Page, corpus: str, results: Sequence[TaggerResult]) -> str:
    choice = chosen_on_development(results)
    text = (
        f"On {page.names.concept_corpus(corpus)}, the tagger that did best on development data is "
        f"“{page.names.tagger(choice.run)}”. Its strict test F1 is "
        f"{words.interval(f1(page, choice))}, "
        f"at {words.seconds(choice.notes['seconds_per_1000'])} for 1,000 documents."
    )
    baseline = next((r for r in results if r.run.model == "dictionary" and r is not choice), None)
    return text + (
        f" Its difference from the dictionary is {gap(page, choice, baseline)}." if baseline else ""
    )
