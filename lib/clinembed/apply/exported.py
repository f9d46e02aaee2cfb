"""An exported classifier at work: one model, or a combination with a model for each label."""

import json
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from clinembed.apply import rules_0_1
from clinembed.apply.model_folder import HEADER, checked_texts
from clinembed.apply.reading import Document, frame_documents, reading_of, text_documents
from clinembed.classification.models.classifier import (
    Classifier,
    Probabilities,
    Recipe,
    build_classifier,
)
from clinembed.classification.models.explanations import check_top, in_raw_text, safe_quote
from clinembed.corpus.preparation import prepare_block
from clinembed.errors import InputError
from clinembed.files import read_json
from clinembed.text.cleaning import normalise_0_1, normalise_0_2, normalise_lines
from clinembed.text.lists import using_lists
from clinembed.text.memory import remembering
from clinembed.text.quantities import written
from clinembed.text.structure.headings import without_column_headings

# A model must go on seeing text as it did in training. A change to preparation, other than in
# which identifiers are found, therefore adds an entry here and keeps the old function.
_PREPARATIONS = {"plain-1": normalise_0_1, "lines-1": normalise_0_2, "lines-2": normalise_lines}
PREPARATION = "lines-2"
_EXPLANATION = {"text_index": int, "label": int, "start": int, "end": int, "probability": float}
NO_TEXT = "no text"
Texts: TypeAlias = Iterable[str] | pd.DataFrame


class Outcome(NamedTuple):
    """What a model says of a report: yes or no, one class of several, or a number."""

    name: str
    places: list[int]  # among the model's labels
    classes: list[Any]  # one for each place; none for yes or no
    column: str  # its name, unless that would give two columns of the output one name
    source: dict[str, Any]  # what its study declared; empty for a model of 0.1.0

    @property
    def number(self) -> dict[str, Any] | None:
        return self.source.get("number")

    @property
    def review_column(self) -> str:
        return f"{self.column}_review"

    @property
    def probability_columns(self) -> list[str]:
        names = [f"{self.column}_{value}" for value in self.classes] or [self.column]
        return [f"{name}_probability" for name in names]

    @property
    def evidence_columns(self) -> dict[str, str]:
        """Under the names that `_located` gives the same."""
        places = {part: f"{self.column}_evidence_{part}" for part in ("column", "start", "end")}
        return {"sentence": f"{self.column}_evidence", **places}

    @property
    def stratum_column(self) -> str:
        """No label's name has a space, so this is no other column's."""
        return f"{self.column} stratum"

    @property
    def columns(self) -> set[str]:
        own = [self.column, self.review_column, *([f"{self.column}_stated"] if self.number else [])]
        return {*own, *self.probability_columns, *self.evidence_columns.values()}


def _with_distinct_columns(outcomes: Iterable[Outcome]) -> list[Outcome]:
    """Where a column's name is taken, as by a label named `id`, `label_` is put before it."""
    taken, distinct = {"id", "unread_tokens", "skipped"}, []
    for outcome in outcomes:
        while outcome.columns & taken:
            outcome = outcome._replace(column=f"label_{outcome.column}")
        taken |= outcome.columns
        distinct.append(outcome)
    return distinct


class _Part(NamedTuple):
    classifier: Any
    places: dict[int, int]  # for each of its labels that it answers for, the place in the model
    lists: dict[str, Any] | None  # the cues and headings that it was trained with

    def call(self, method: str, *arguments: Any) -> Any:
        with using_lists(self.lists):
            return getattr(self.classifier, method)(*arguments)


def _columns(outcome: Outcome, scores: Probabilities, answers: Probabilities) -> pd.DataFrame:
    """Return an outcome's part of the table. A report without scores gets blanks."""
    table, confidence = pd.DataFrame({outcome.column: answers[:, 0]}), scores.max(axis=1)
    if outcome.classes:
        table[outcome.column] = np.array(outcome.classes, dtype=object)[answers.argmax(axis=1)]
    elif outcome.number:
        table[f"{outcome.column}_stated"] = [
            written(v, outcome.number["unit"]) for v in answers[:, 0]
        ]
    else:
        table, confidence = (
            table.astype("Int64"),
            np.where(answers[:, 0], confidence, 1 - confidence),
        )
    table[outcome.probability_columns] = scores
    if "review_below" in outcome.source:
        cut = outcome.source["review_below"]
        table[outcome.review_column] = pd.array(
            confidence < (np.inf if cut is None else cut - 1e-9), "Int64"
        )
    table.loc[np.isnan(confidence)] = np.nan
    return table


def _keyword_rule(header: dict[str, Any], place: int) -> str | None:
    """A label's keywords and their options. In format 2, only a model that uses them has them."""
    labels = (header.get("reading") or {}).get("labels") or {}
    if rule := labels.get(header["labels"][place], {}).get("rule"):
        return str(rule)
    keywords, options = header["keywords"][place], header.get("label_options")
    rule = {"keywords": keywords, **(options[place] if options else {})}
    return json.dumps(rule) if keywords else None


def restore_classifier(folder: Path, header: dict[str, Any], device: str) -> Classifier:
    recipe = Recipe(
        header["settings"],
        header["keywords"],
        folder / "embedding",
        device=device,
        label_options=header.get("label_options", ()),
    )
    with using_lists(header.get("lists")):
        classifier = (
            rules_0_1.KeywordClassifier(recipe)
            if (header["model"], header["preparation"]) == ("rules", "plain-1")
            else build_classifier(header["model"], recipe)
        )
        classifier.restore(folder)
    return classifier


class ExportedClassifier:
    """Takes raw texts, or a frame with the study's columns, and prepares them as the study did.

    `explained` lists the labels for which `explain` has sentences.
    """

    def __init__(self, folder: Path, header: dict[str, Any], device: str) -> None:
        if header["preparation"] not in _PREPARATIONS:
            raise InputError(f"{folder} was written by a newer clinembed; upgrade to use it")
        self._prepare = partial(prepare_block, normalise=str)
        self._normalise = _PREPARATIONS[header["preparation"]]
        self._deidentify, self._lists = header["deidentify"], header.get("lists")
        self._reading, self._plain_line_ends = reading_of(header), bool(header.get("reading"))
        self.labels: list[str] = header["labels"]
        self.thresholds: list[float] = header["thresholds"]
        declared = self._reading.get("labels") or {}
        outcomes = {
            at: Outcome(label, [at], [], label, declared.get(label, {}))
            for at, label in enumerate(self.labels)
        }
        self._parts: list[_Part] = []
        self._rules: dict[int, str | None] = {}
        answering = header.get("parts") or ["."] * len(self.labels)
        for name in dict.fromkeys(answering):
            part = header if name == "." else read_json(folder / name / HEADER)
            places = [at for at, answers in enumerate(answering) if answers == name]
            own = {part["labels"].index(self.labels[at]): at for at in places}
            classifier = restore_classifier(folder / name, part, device)
            self._parts.append(_Part(classifier, own, part.get("lists")))
            self._rules |= {at: _keyword_rule(part, place) for place, at in own.items()}
            if classes := (part.get("reading") or {}).get("classes"):
                title, source = classes["name"], outcomes[places[0]].source
                outcomes |= dict.fromkeys(
                    places, Outcome(title, places, classes["values"], title, source)
                )
        self.outcomes = _with_distinct_columns(
            outcome for at, outcome in outcomes.items() if at == outcome.places[0]
        )
        self._explaining = [part for part in self._parts if hasattr(part.classifier, "explain")]
        explained = sorted(at for part in self._explaining for at in part.places.values())
        self.explained = [self.labels[at] for at in explained]

    def _documents(self, texts: Texts) -> list[Document]:
        with using_lists(self._lists):
            if isinstance(texts, pd.DataFrame):
                return frame_documents(texts, self._reading)
            return text_documents(checked_texts(texts), self._reading)

    def _plain(self, documents: Sequence[Document], deidentify: Any) -> list[str]:
        """Return the texts without markup or identifiers, and otherwise as they were written."""
        texts = [document.text for document in documents]
        if self._plain_line_ends:  # as a study makes them, before it looks for identifiers
            texts = [text.replace("\r\n", "\n").replace("\r", "\n") for text in texts]
        with using_lists(self._lists):
            return self._prepare(texts, deidentify)[0]

    def _normalised(self, plain: Sequence[str]) -> list[str]:
        with using_lists(self._lists):
            return [t if without_column_headings(t) else "" for t in map(self._normalise, plain)]

    def _prepared(self, documents: Sequence[Document]) -> list[str]:
        """For the methods whose arrays have no blank with which to leave a report out."""
        for reason, count in Counter(d.skipped for d in documents if d.skipped).items():
            warnings.warn(
                f"Do not rely on the answers for {count:,} of the texts ({reason}). "
                "table() leaves them blank.",
                stacklevel=3,
            )
        return self._normalised(self._plain(documents, self._deidentify))

    def decide(self, prepared: list[str]) -> tuple[Probabilities, NDArray[np.bool_]]:
        """Return the scores and decisions for texts that are prepared already."""
        scores, answers = self._answers(prepared)
        return np.nan_to_num(scores), self._decisions(answers)

    def _decisions(self, answers: Probabilities) -> NDArray[np.bool_]:
        """A number is positive if it is stated."""
        is_number = np.isin(
            range(len(self.labels)), [o.places[0] for o in self.outcomes if o.number]
        )
        return np.where(is_number, ~np.isnan(answers), answers == 1)

    @remembering()
    def _answers(self, prepared: list[str]) -> tuple[Probabilities, Probabilities]:
        """Return each label's score, and its 0, 1 or value. Both are NaN without its finding."""
        scores = np.zeros((len(prepared), len(self.labels)))
        numbers, values = {o.places[0] for o in self.outcomes if o.number}, {}
        for part in self._parts if prepared else ():
            own, places = part.call("probabilities", prepared), list(part.places.values())
            if places[0] in numbers:
                values[places[0]], own = own[:, 0], own[:, 1:]
            scores[:, places] = own[:, list(part.places)]
        answers = (scores >= self.thresholds).astype(float)
        for _, among, classes, _, source in self.outcomes:
            if classes:
                own = scores[:, among]
                answers[:, among] = np.eye(len(among))[own.argmax(axis=1)]
                own[~own.any(axis=1)] = 1  # as when no class's keyword is found
                scores[:, among] = own / own.sum(axis=1, keepdims=True)
            elif among[0] in values:
                answers[:, among[0]] = values[among[0]]
            if finding := source.get("only_if"):
                absent = np.ix_(answers[:, self.labels.index(finding)] == 0, among)
                scores[absent] = answers[absent] = np.nan
        return scores, answers

    def _shaped(self, values: NDArray[Any]) -> NDArray[Any]:
        return values[:, 0] if len(self.labels) == 1 else values

    def predict_proba(self, texts: Texts) -> Probabilities:
        """Return a score from 0 to 1 for each text, with a column a label if there are several."""
        return self._shaped(self.decide(self._prepared(self._documents(texts)))[0])

    def predict(self, texts: Texts) -> NDArray[Any]:
        """Return 0 or 1 for each text, with a column a label if there are several.

        A model whose only outcome is one class of several returns each text's class. A number's
        column has its values, and NaN where there is none.
        """
        answers = self._answers(self._prepared(self._documents(texts)))[1]
        decisions = self._decisions(answers)
        if len(self.outcomes) == 1 and (classes := self.outcomes[0].classes):
            return np.array(classes)[decisions.argmax(axis=1)]
        if numbers := [outcome.places[0] for outcome in self.outcomes if outcome.number]:
            return self._shaped(
                np.where(np.isin(range(len(self.labels)), numbers), answers, decisions)
            )
        return self._shaped(decisions.astype(np.int64))

    @remembering()
    def _sentences(self, prepared: list[str], top: int) -> pd.DataFrame:
        """Here `label` is a place among the labels, and offsets count in the prepared text."""
        frames = [pd.DataFrame(columns=list(_EXPLANATION)).astype(_EXPLANATION)]
        for part in self._explaining:
            found = part.call("explain", prepared, top)[list(_EXPLANATION)]
            found = found[found["label"].isin(part.places)]
            frames.append(found.assign(label=found["label"].map(part.places)).astype(_EXPLANATION))
        return pd.concat(frames).sort_values(["text_index", "label"], ignore_index=True)

    def explain(self, texts: Texts, top: int = 1) -> pd.DataFrame:
        """Return each text's `top` sentences for each label in `explained`.

        The sentence is `texts[text_index][start:end]`. For a frame it is in the `column` given, in
        the row at that position. The keyword rule has sentences only for its positives.
        """
        check_top(top)
        documents = self._documents(texts)
        prepared = self._prepared(documents)
        found = _located(self._sentences(prepared, top), documents, prepared)
        found["label"] = found["label"].map(dict(enumerate(self.labels))).astype(str)
        return found[[*_EXPLANATION, *(["column"] if isinstance(texts, pd.DataFrame) else [])]]

    def table(self, texts: Texts, evidence: bool = False) -> pd.DataFrame:
        """Return each outcome's decision and scores, and the tokens past the model's limit.

        A report that is empty, or that the study would have left out, gets blanks and the reason
        in `skipped`: it is not a negative finding.
        """
        return self.document_table(self._documents(texts), evidence)

    @remembering()
    def document_table(
        self, documents: Sequence[Document], evidence: bool, strata: bool = False
    ) -> pd.DataFrame:
        """With `strata`, an outcome that has keywords also gets each report's stratum by them."""
        plain = self._plain([Document("") if d.skipped else d for d in documents], self._deidentify)
        prepared = self._normalised(plain)
        scores, answers = self._answers(prepared)
        scores[[not text for text in prepared]] = answers[[not text for text in prepared]] = np.nan
        own = [_columns(o, scores[:, o.places], answers[:, o.places]) for o in self.outcomes]
        frame = pd.concat(own, axis=1)
        review = frame.filter([outcome.review_column for outcome in self.outcomes])
        frame = frame.drop(columns=review.columns)
        unread = [part.call("unread", prepared) for part in self._parts]
        frame["unread_tokens"] = np.max(unread, axis=0)
        if evidence:
            frame = frame.join(self._evidence(documents, plain, prepared, self._decisions(answers)))
        frame = frame.join(review)
        for outcome in self.outcomes if strata else ():
            if rule := self._rules[outcome.places[0]]:
                from clinembed.corpus.strata import classify  # slow to import

                with using_lists(self._lists):
                    frame[outcome.stratum_column] = classify(prepared, rule)
        pairs = zip(documents, prepared, strict=True)
        reasons = [d.skipped or (None if text else NO_TEXT) for d, text in pairs]
        return frame.assign(skipped=pd.array(reasons, dtype="string"))

    def _evidence(
        self,
        documents: Sequence[Document],
        plain: list[str],
        prepared: list[str],
        decisions: NDArray[np.bool_],
    ) -> pd.DataFrame:
        """The sentence behind each positive, or behind the class given, indexed by its text."""
        positive = np.flatnonzero(decisions.any(axis=1))
        found = self._sentences([prepared[at] for at in positive], top=1)
        found["text_index"] = positive[found["text_index"]]
        found = found[decisions[found["text_index"], found["label"]]]
        spans = list(found[["text_index", "start", "end"]].itertuples(index=False))
        safe = {at: plain[at] for at, _, _ in spans}
        if self._deidentify is None:  # the study's own reports needed none, but these may
            safe = dict(zip(safe, self._plain([documents[at] for at in safe], {}), strict=True))
        found = _located(found, documents, prepared)
        found["sentence"] = [
            safe_quote(raw, safe[at], prepared[at], start, end)
            for raw, (at, start, end) in zip(found["sentence"], spans, strict=True)
        ]
        found = found.set_index("text_index").astype({"start": "Int64", "end": "Int64"})
        columns: dict[str, pd.Series] = {}
        for outcome in self.outcomes:
            if self.labels[outcome.places[0]] in self.explained:
                own = found[found["label"].isin(outcome.places)]
                columns |= {name: own[part] for part, name in outcome.evidence_columns.items()}
        return pd.DataFrame(columns)


def _located(
    found: pd.DataFrame, documents: Sequence[Document], prepared: list[str]
) -> pd.DataFrame:
    """Add each raw `sentence` and its `column`, in which the offsets then count."""
    found = in_raw_text(found, [document.text for document in documents], prepared)
    spans = found[["text_index", "start", "end"]].itertuples(index=False)
    quotes = [documents[at].quote(start, end) for at, start, end in spans]
    located = pd.DataFrame(quotes, found.index, ["sentence", "column", "start", "end"])
    return found.assign(**located.astype({"start": int, "end": int}))
