"""The widget in which a person labels reports. `annotator.js` draws it, and takes the keys."""

import secrets
import textwrap
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import anywidget
import traitlets

from clinembed.annotation.progress import Progress, progress, reported_scores, when_to_stop
from clinembed.annotation.queue import Question, Queue
from clinembed.annotation.report_text import pieces, with_hyphens
from clinembed.annotation.sentences import answers_so_far, score_so_far, stop_line
from clinembed.annotation.variables import ValueQueue
from clinembed.corpus.answers import ANSWERS, IGNORE, REVIEW, UNDO, VALUE, Entry, is_answer, person
from clinembed.errors import InputError
from clinembed.params.schema import Statistics
from clinembed.words import counted

# A score that moved with every answer would tell the annotator what the model had expected.
_SCORE_EVERY = 10


class Annotator(anywidget.AnyWidget):
    """Every showing of a report has a token, and an answer counts only with the present one.

    `open_label` gives a label's queue, and `remember` hears of a new name, label or terms.
    """

    _esm = Path(__file__).with_suffix(".js").read_text("utf-8")
    _css = Path(__file__).with_suffix(".css").read_text("utf-8")
    view = traitlets.Dict().tag(sync=True)
    score = traitlets.List(traitlets.Unicode()).tag(sync=True)
    token: str

    def __init__(
        self,
        queue: Queue,
        titles: Mapping[str, str],
        open_label: Callable[[str], Queue],
        remember: Callable[[Queue], None],
        statistics: Statistics,
    ) -> None:
        super().__init__()
        self.queue, self.titles, self.statistics = queue, titles, statistics
        self._open_label, self._remember = open_label, remember
        self._queues = {queue.label: queue}
        self._scored: tuple[str, int] | None = None
        self._scores: dict[str, Progress] = {}
        self._score_line = ""
        self.reviewing, self._replies = False, 0
        self._show(queue.next())
        self._refresh("")
        self.on_msg(lambda _, message, __: self.receive(message))

    def receive(self, message: Mapping[str, Any]) -> None:
        """Act on the front end's message. An error that is raised here would go unseen."""
        self._replies += 1
        try:
            self._refresh(self._act(message))
        except (InputError, OSError) as error:
            failure = {"notice": "", "problem": str(error), "instead": ""}
            self.view = self.view | self._report() | failure

    def _act(self, message: Mapping[str, Any]) -> str:
        """Return a notice. New seed terms leave the report where it is."""
        action, value = message["action"], message.get("value")
        self._rename(message["annotator"])
        if action in (*ANSWERS, UNDO, "value"):
            if message["token"] != self.token:
                raise InputError("Nothing was saved, since that report had left the screen.")
            if action == "value" and isinstance(self.queue, ValueQueue):
                action = self.queue.typed(str(value))
            return self._undo() if action == UNDO else self._answer(action)
        if action == "terms":
            self.queue.use_terms(str(value).split(","))
            self._remember(self.queue)
        elif action == "label":
            self._change_label(str(value))
        elif action == "review":
            self.reviewing = bool(value)
            self.queue.skipped.clear()
        if action in ("label", "review"):
            self._advance()
        return ""

    def _rename(self, typed: str) -> None:
        """Another person gets their own next report. If it is the one on screen, that stays."""
        queue, name, shown = self.queue, " ".join(typed.split()), self.question
        if queue.is_by(name):
            return
        known = {person(e.annotator): e.annotator for e in queue.answers.standing()}
        queue.annotator = known.get(person(name), name)
        self._remember(queue)
        if name:
            queue.skipped.clear()
            token = self.token
            self._advance()
            if shown and self.question == shown:
                self.token = token

    def _change_label(self, label: str) -> None:
        if label not in self._queues or self._queues[label].rules.only_if:  # its reports change
            self._queues[label] = self._open_label(label)
        self._queues[label].annotator = self.queue.annotator
        self.queue, self.reviewing = self._queues[label], False
        self._show(None)
        self._remember(self.queue)

    def _answer(self, answer: str) -> str:
        if not self.question:
            return ""
        try:
            self.queue.answer(self.question, answer)
        except (InputError, OSError) as error:
            raise InputError(f"Not saved: {error}") from None
        self._advance()
        return "Skipped: it is still a conflict." if self.reviewing and answer == IGNORE else ""

    def _undo(self) -> str:
        if not (question := self.queue.undo(self.reviewing)):
            return f"You have no {'review' if self.reviewing else 'answer'} to undo."
        self._show(question)
        return "Undone: this report needs its answer again."

    def _advance(self) -> None:
        self._show(None)  # should the next one fail, the last must not be answered twice
        self._show(self.queue.next_conflict() if self.reviewing else self.queue.next())

    def _show(self, question: Question | None) -> None:
        self.question, self.token = question, secrets.token_hex(8)

    def _report(self) -> dict[str, Any]:
        """Nothing here says why a report was chosen, or what the model makes of it."""
        question, queue = self.question, self.queue
        headings = queue.rules.options.get("headings")
        return {
            "reply": self._replies,
            "token": self.token,
            "label": queue.label,
            "form": self._form(),
            "reviewing": self.reviewing,
            "instead": self._instead(),
            "pieces": question and pieces(question.text, question.marked, headings),
        }

    def _form(self) -> dict[str, Any] | None:
        """Return the `keys` of a class or a number, and the `field`'s title if one is typed in."""
        if not isinstance(self.queue, ValueQueue):
            return None
        keys, number = self.queue.variable.keys(), self.queue.variable.number
        field = "Class" if any(len(key) > 1 for key in keys) else None
        if number:
            field = f"Value in {number['unit']}" if number["unit"] else "Value"
        return {"keys": list(keys.items()), "field": field}

    def _instead(self) -> str:
        """Say what stands in place of a report when there is none to show."""
        if self.question:
            return ""
        if not self.reviewing:
            return "No report is left."
        if not self.queue.skipped:
            return "No conflict is left to review."
        return (
            f"You skipped {counted(len(self.queue.skipped), 'conflict')}. To come back to what is "
            "unsettled, tick Review conflicts again."
        )

    def _refresh(self, notice: str) -> None:
        """The report goes to the screen first, and is read while the models are refitted."""
        queue, question, entries = self.queue, self.question, self.queue.entries()
        views = []
        if question and question.chosen == REVIEW:
            said = (e for e in entries if e.digest == question.digest and is_answer(e.answer))
            views = [
                f"{e.annotator}{' settled it as' if e.chosen == REVIEW else ':'} "
                + e.answer.removeprefix(VALUE)
                for e in said
            ]
        self.view = self._report() | {
            "labels": list(self.titles.items()),
            "annotator": queue.annotator,
            "terms": ", ".join(queue.terms),
            "conflicts": len(queue.conflicts()),
            "views": "; ".join(views),
            "last": self._last(),
            "counts": answers_so_far(entries, isinstance(queue, ValueQueue)),
            "notice": notice,
            "problem": "",
        }
        if question:
            queue.think_ahead(question)
        self.score = self._outlook(entries)

    def _outlook(self, entries: Sequence[Entry]) -> list[str]:
        """Return the line on when to stop, and that of the scores."""
        queue, left, alpha = self.queue, self.queue.left(entries), self.statistics.alpha
        stage = queue.label, sum(is_answer(entry.answer) for entry in entries) // _SCORE_EVERY
        if isinstance(queue, ValueQueue):
            is_due, self._scored = stage != self._scored or not left, stage
            return queue.outlook(entries, self.statistics) if is_due else self.score
        if stage != self._scored or not left:
            tested = queue.tested(entries)
            rows, truth = list(tested), list(tested.values())
            draws = queue.strata, rows, truth, queue.held_out(entries, rows)
            floor = self.statistics.min_positives
            self._scores = progress(*draws, queue.settings.goal, alpha, floor)
            shown = reported_scores(*draws, alpha) if "sensitivity" in self._scores else {}
            self._score_line, self._scored = score_so_far(shown, truth, alpha), stage
        stop = when_to_stop(self._scores, queue.settings.random_share, left)
        return [stop_line(stop, queue), self._score_line]

    def _last(self) -> str:
        if not (last := self.queue.last(self.reviewing)):
            return ""
        entry, text = last
        opening = textwrap.shorten(with_hyphens(text), 70, placeholder=" …")
        said = entry.answer.capitalize() if entry.answer in ANSWERS else entry.answer[1:]
        return f"Last saved: {said}, for report {entry.report} (“{opening}”)"
