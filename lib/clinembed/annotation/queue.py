"""One person's way through the pool. Every answer is in the database, and is read from there."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from clinembed.annotation.learner import Doubt, Learner
from clinembed.annotation.strata import Strata
from clinembed.corpus.answers import (
    ACCEPT,
    CONFLICT,
    DRAWS,
    IGNORE,
    MARKED,
    RANDOM,
    REJECT,
    REVIEW,
    SAME,
    UNCERTAIN,
    Answers,
    Entry,
    is_answer,
    person,
    verdicts,
)
from clinembed.errors import InputError
from clinembed.params.corpus import Annotation

_SOON = 200  # draws that most annotators will reach; in a small pool, a quarter of it
_FOLDS = 3


class Question(NamedTuple):
    report: str
    digest: str
    text: str
    chosen: str
    row: int
    passed: tuple[int, ...] = ()  # draws on the way to it whose text had its answer already
    marked: tuple[int, int] | None = None  # where the sentence in question starts and ends
    undone: Entry | None = None  # the answer that was withdrawn, if it is asked again


class Rules(NamedTuple):
    """A label's `keywords` and `options` for the model, and the rule that makes its `strata`."""

    keywords: Sequence[str]
    options: Mapping[str, Any]
    strata: str | None
    only_if: str | None = None


class Queue:
    """`reports` holds the pool in its random order, then any others that have a label or answer.

    `given` maps a row of it to a label that came from a file. `beyond` counts the reports that a
    larger pool would add. `current` gives entries the digests that their reports have now.
    """

    def __init__(
        self,
        reports: pd.DataFrame,
        pool_size: int,
        given: Mapping[int, Any],
        answers: Answers,
        label: str,
        annotator: str,
        settings: Annotation,
        rules: Rules,
        beyond: int = 0,
        current: Callable[[list[Entry]], list[Entry]] = list,
    ) -> None:
        self.beyond, self._current = beyond, current
        self.ids, self.texts, self.digests = (reports[c].tolist() for c in ("id", "text", "digest"))
        self.pool_size, self.given, self.answers = pool_size, given, answers
        self.label, self.annotator, self.settings, self.rules = label, annotator, settings, rules
        self.strata = Strata(self.texts, pool_size, rules.strata, self.entries())
        self.terms: list[str] = []
        self.first: list[int] = []  # rows that were sent to the desk, and come before any other
        self.skipped: set[str] = set()  # conflicts that the reviewer has passed over
        self._row = {digest: row for row, digest in reversed(list(enumerate(self.digests)))}
        self._place = {key: row for row, key in enumerate(zip(self.ids, self.digests, strict=True))}

    @cached_property
    def learner(self) -> Learner:
        return Learner(self.texts, self.rules.keywords, self.rules.options)

    def use_terms(self, terms: Sequence[str]) -> None:
        usable = list(dict.fromkeys(term.strip() for term in terms if term.strip("* ")))
        self.learner.seed(usable)
        self.terms = usable

    def entries(self) -> list[Entry]:
        return self._current(self.answers.standing(self.label))

    def _mine(self, entries: Sequence[Entry]) -> list[Entry]:
        me = {name for name in {e.annotator for e in entries} if self.is_by(name)}
        return [e for e in entries if e.annotator in me and is_answer(e.answer)]

    def is_by(self, name: str) -> bool:
        return person(name) == person(self.annotator)

    def _row_of(self, entry: Entry) -> int:
        return self._place.get((entry.report, entry.digest), self._row[entry.digest])

    def _question(self, row: int, chosen: str) -> Question:
        return Question(self.ids[row], self.digests[row], self.texts[row], chosen, row)

    def _draw(self, row: int) -> Question:
        question = self._question(row, RANDOM)
        return question._replace(chosen=self.entry(question, "").chosen)

    def entry(self, question: Question, answer: str) -> Entry:
        """What is stored for an answer. A draw that was undone keeps the chance that it had."""
        if question.undone:
            return question.undone._replace(annotator=self.annotator, answer=answer, at="")
        entry = Entry(self.annotator, self.label, *question[:2], answer, question.chosen)
        return self.strata.stamp(entry, question.row) if question.chosen in DRAWS else entry

    def next(self) -> Question | None:
        """Random draws and the model's choices take turns, in the share that is set."""
        entries = self.entries()
        answered = verdicts(entries)
        for row in self.first:
            if row not in self.given and self.digests[row] not in answered:
                return self._question(row, UNCERTAIN)
        doubted = None if self._draw_is_due(entries) else self._most_doubted(entries)
        return doubted or next(self.draws(entries), None)

    def _draw_is_due(self, entries: Sequence[Entry], later: int = 0) -> bool:
        done = sum(entry.chosen != REVIEW for entry in self._mine(entries)) + later
        share = self.settings.random_share
        return math.ceil((done + 1) * share) > math.ceil(done * share)

    def think_ahead(self, question: Question) -> None:
        """Refit while a draw is being read, so that the model's next choice takes no waiting."""
        entries = self.entries()
        choice_follows = self._draw_is_due(entries) and not self._draw_is_due(entries, later=1)
        if question.chosen in DRAWS and choice_follows:
            self.learner.fit_ahead(self._labels(verdicts(entries)), self._row[question.digest])

    def draws(self, entries: Sequence[Entry]) -> Iterator[Question]:
        """Walk the pool in order. Leaving out what the model chose would bias the draws.

        So would an answer that was given under a highlight, and that text is asked again.
        """
        plain = [entry for entry in entries if entry.chosen != MARKED]
        decided, mine = verdicts(plain), {entry.digest for entry in self._mine(plain)}
        drawn = {(entry.report, entry.digest) for entry in entries if entry.chosen in DRAWS}
        passed: list[int] = []
        for row in self.strata.order.tolist():
            digest = self.digests[row]
            twice = int(digest[:8], 16) < self.settings.overlap * 16**8 and digest not in mine
            if row in self.given:
                continue
            if digest not in decided or twice:
                yield self._draw(row)._replace(passed=tuple(passed))
                passed = []
            elif (self.ids[row], digest) not in drawn:
                passed.append(row)
        if passed:  # the pool is finished, so every report of it has been drawn
            self.answers.add(self._carried(passed))

    def left(self, entries: Sequence[Entry]) -> int:
        """Count the pool's texts that have no answer, or after those, the ones to ask plainly."""
        texts = {self.digests[row] for row in range(self.pool_size) if row not in self.given}
        plain = (entry for entry in entries if entry.chosen != MARKED)
        return len(texts - set(verdicts(entries))) or len(texts - set(verdicts(plain)))

    def record_passed(self, questions: Sequence[Question]) -> None:
        """Count as drawn the answered texts on the way to questions that another tool will ask."""
        self.answers.add(self._carried([row for question in questions for row in question.passed]))

    def _carried(self, rows: Sequence[int]) -> list[Entry]:
        return [self.entry(self._draw(row), SAME) for row in rows]

    def _labels(self, decided: Mapping[str, str]) -> dict[int, bool]:
        known = {d: v for d, v in decided.items() if v in (ACCEPT, REJECT) and d in self._row}
        return {self._row[digest]: v == ACCEPT for digest, v in known.items()} | dict(self.given)

    def _doubt(self, entries: Sequence[Entry], among: Sequence[int]) -> Doubt | None:
        decided = verdicts(entries)
        answered = [self._row[digest] for digest in decided if digest in self._row]
        doubts = self.learner.doubts(self._labels(decided), np.array(among, np.int64), 1, answered)
        return doubts[0] if doubts else None

    def _most_doubted(self, entries: Sequence[Entry]) -> Question | None:
        """A report that will soon be drawn gets no highlight, so that its one answer can test.

        A rare finding's doubts are all among those, so every other choice looks beyond them.
        """
        closed = {*verdicts(entries), *(self.digests[row] for row in self.given)}
        left = [row for row in self.strata.order.tolist() if self.digests[row] not in closed]
        reach = min(_SOON, self.pool_size // 4) if self.settings.random_share else 0
        soon = {self.digests[row] for row in left[:reach]}
        left.reverse()  # of reports that are equally in doubt, the last to be drawn is asked
        last = next((e for e in self._mine(entries)[::-1] if e.chosen in (MARKED, UNCERTAIN)), None)
        doubt = None
        if soon and not (last and last.chosen == MARKED):
            doubt = self._doubt(entries, [row for row in left if self.digests[row] not in soon])
        if not (doubt := doubt or self._doubt(entries, left)):
            return None
        if self.digests[doubt.row] in soon:
            return self._question(doubt.row, UNCERTAIN)
        return self._question(doubt.row, MARKED)._replace(marked=doubt[1:])

    def conflicts(self) -> list[Question]:
        entries = self.entries()
        disputed = (d for d, verdict in verdicts(entries).items() if verdict == CONFLICT)
        last = {entry.digest: entry for entry in entries}
        return [self._question(self._row_of(last[d]), REVIEW) for d in disputed if d in self._row]

    def next_conflict(self) -> Question | None:
        return next((q for q in self.conflicts() if q.digest not in self.skipped), None)

    def takes(self, answer: str) -> bool:
        return answer in (ACCEPT, REJECT)

    def answer(self, question: Question, answer: str) -> None:
        """Ignoring a conflict only skips it, since a stored review would erase both answers."""
        if answer != IGNORE and not self.takes(answer):
            raise InputError(f"'{answer}' is no answer to this label")
        if not self.annotator.strip():
            raise InputError("give the annotator's name first")
        if question.chosen == REVIEW and answer == IGNORE:
            self.skipped.add(question.digest)
        else:
            self.answers.add([*self._carried(question.passed), self.entry(question, answer)])

    def last(self, review: bool = False) -> tuple[Entry, str] | None:
        """This person's last answer, or last review, with its text."""
        for entry in sorted(self._mine(self.entries()), key=lambda e: -e.id):
            if (entry.chosen == REVIEW) == review and entry.digest in self._row:
                return entry, self.texts[self._row_of(entry)]
        return None

    def undo(self, review: bool = False) -> Question | None:
        """Withdraw this person's last answer, or last review, and return its question."""
        if not (last := self.last(review)):
            return None
        entry = last[0]
        self.answers.undo(entry)
        question = self._question(self._row_of(entry), entry.chosen)._replace(undone=entry)
        if entry.chosen == MARKED and (doubt := self._doubt(self.entries(), [question.row])):
            return question._replace(marked=doubt[1:])
        return question

    def drawn(self, entries: Sequence[Entry]) -> set[int]:
        return {self._row[e.digest] for e in entries if e.chosen in DRAWS and e.digest in self._row}

    def tested(self, entries: Sequence[Entry]) -> dict[int, bool]:
        """The rows that test, with their labels."""
        decided = verdicts(entries)
        drawn = (e for e in entries if e.chosen in DRAWS and e.digest in self._row)
        usable = (e for e in drawn if decided.get(e.digest) in (ACCEPT, REJECT))
        return {self._row_of(e): decided[e.digest] == ACCEPT for e in usable} | dict(self.given)

    def held_out(self, entries: Sequence[Entry], rows: Sequence[int]) -> NDArray[np.bool_]:
        """Predict each of these rows with a model that has not seen the answer on its text."""
        labels, predicted = self._labels(verdicts(entries)), np.zeros(len(rows), dtype=bool)
        fold_of = {self.digests[row]: int(self.digests[row][-8:], 16) % _FOLDS for row in rows}
        folds = np.array([fold_of[self.digests[row]] for row in rows])
        for fold in set(fold_of.values()):
            rest = {r: label for r, label in labels.items() if fold_of.get(self.digests[r]) != fold}
            predicted[folds == fold] = self.learner.scores(rest)[rows][folds == fold] >= 0.5
        return predicted
