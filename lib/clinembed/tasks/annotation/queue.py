"""One person's way through the pool. All its state is in the database."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from clinembed.errors import InputError
from clinembed.params.corpus import Annotation
from clinembed.sources.answers import (
    ACCEPT,
    ANSWERS,
    CONFLICT,
    RANDOM,
    REJECT,
    REVIEW,
    SAME,
    Answers,
    Entry,
    verdicts,
)
from clinembed.tasks.annotation.learner import Learner


class Question(NamedTuple):
    report: str
    digest: str
    text: str
    chosen: str
    passed: tuple[int, ...] = ()  # draws on the way to it whose text had its answer already


class Queue:
    """`reports` holds the pool in its random order, then any others that have a label or answer.

    `given` maps a row of it to a label that came from a file.
    """

    def __init__(
        self,
        reports: pd.DataFrame,
        pool_size: int,
        given: Mapping[int, bool],
        answers: Answers,
        label: str,
        annotator: str,
        settings: Annotation,
    ) -> None:
        self.ids, self.texts, self.digests = (reports[c].tolist() for c in ("id", "text", "digest"))
        self.pool_size, self.given, self.answers = pool_size, given, answers
        self.label, self.annotator, self.settings = label, annotator, settings
        self.learner = Learner(self.texts)
        self.terms: list[str] = []
        self._row = {digest: row for row, digest in reversed(list(enumerate(self.digests)))}

    def use_terms(self, terms: Sequence[str]) -> None:
        self.terms = [term for term in terms if term.strip("* ")]
        self.learner.seed(self.terms)

    def entries(self) -> list[Entry]:
        return self.answers.standing(self.label)

    def _mine(self, entries: Sequence[Entry]) -> list[Entry]:
        return [e for e in entries if e.annotator == self.annotator and e.answer in ANSWERS]

    def _question(self, row: int, chosen: str, passed: Sequence[int] = ()) -> Question:
        return Question(self.ids[row], self.digests[row], self.texts[row], chosen, tuple(passed))

    def next(self) -> Question | None:
        """Random draws and the model's choices take turns, in the share that is set."""
        entries, share = self.entries(), self.settings.random_share
        done = sum(entry.chosen != REVIEW for entry in self._mine(entries))
        if np.ceil((done + 1) * share) > np.ceil(done * share):
            return next(self.draws(entries), None)
        return self._most_uncertain(entries)

    def draws(self, entries: Sequence[Entry]) -> Iterator[Question]:
        """Walk the pool in order. Leaving out what the model chose would bias the draws."""
        decided, mine = verdicts(entries), {entry.digest for entry in self._mine(entries)}
        drawn = {(entry.report, entry.digest) for entry in entries if entry.chosen == RANDOM}
        passed: list[int] = []
        for row, digest in enumerate(self.digests[: self.pool_size]):
            twice = int(digest[:8], 16) < self.settings.overlap * 16**8 and digest not in mine
            if row in self.given:
                continue
            if digest not in decided or twice:
                yield self._question(row, RANDOM, passed)
                passed = []
            elif (self.ids[row], digest) not in drawn:
                passed.append(row)
        if passed:  # the pool is finished, so every report of it has been drawn
            self.answers.add(self._carried(passed))

    def record_passed(self, questions: Sequence[Question]) -> None:
        """Count as drawn the answered texts on the way to questions that another tool will ask."""
        self.answers.add(self._carried([row for question in questions for row in question.passed]))

    def _carried(self, rows: Sequence[int]) -> list[Entry]:
        asked = (self.annotator, self.label)
        return [Entry(*asked, self.ids[row], self.digests[row], SAME, RANDOM) for row in rows]

    def _most_uncertain(self, entries: Sequence[Entry]) -> Question | None:
        decided = verdicts(entries)
        known = {d: v for d, v in decided.items() if v in (ACCEPT, REJECT) and d in self._row}
        labels = {self._row[digest]: v == ACCEPT for digest, v in known.items()} | dict(self.given)
        closed = {*decided, *(self.digests[row] for row in self.given)}
        among = np.flatnonzero([digest not in closed for digest in self.digests[: self.pool_size]])
        if not len(among):
            return next(self.draws(entries), None)
        rows, why = self.learner.choose(labels, among)
        return self._question(int(rows[0]), why)

    def conflicts(self) -> list[Question]:
        disputed = (d for d, verdict in verdicts(self.entries()).items() if verdict == CONFLICT)
        names = {entry.digest: entry.report for entry in self.entries()}
        return [
            self._question(self._row[digest], REVIEW)._replace(report=names[digest])
            for digest in disputed
            if digest in self._row
        ]

    def answer(self, question: Question, answer: str) -> None:
        if answer not in ANSWERS or not self.annotator.strip():
            raise InputError("give the annotator's name, and one of accept, reject and ignore")
        entry = Entry(self.annotator, self.label, *question[:2], answer, question.chosen)
        self.answers.add([*self._carried(question.passed), entry])

    def undo(self) -> Question | None:
        """Withdraw this person's last answer, and return its question."""
        if not (mine := [e for e in self._mine(self.entries()) if e.digest in self._row]):
            return None
        last = mine[-1]
        self.answers.undo(last)
        return self._question(self._row[last.digest], last.chosen)._replace(report=last.report)
