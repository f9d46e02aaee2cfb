"""The widget in which a person labels reports. `annotator.js` draws it, and takes the keys."""

import secrets
import textwrap
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import anywidget
import traitlets

from clinembed.errors import InputError
from clinembed.presentation.report_text import pieces, with_hyphens
from clinembed.presentation.sentences.annotation import answers_so_far, score_so_far
from clinembed.sources.answers import ANSWERS, IGNORE, REVIEW, UNDO
from clinembed.tasks.annotation.queue import Question, Queue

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

    def __init__(
        self,
        queue: Queue,
        titles: Mapping[str, str],
        open_label: Callable[[str], Queue],
        remember: Callable[[Queue], None],
        alpha: float = 0.05,
    ) -> None:
        super().__init__()
        self.queue, self.titles, self.alpha = queue, titles, alpha
        self._open_label, self._remember = open_label, remember
        self._queues = {queue.label: queue}
        self._scored: tuple[str, int] | None = None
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
            self.view = self.view | self._report() | {"notice": "", "problem": str(error)}

    def _act(self, message: Mapping[str, Any]) -> str:
        """Return a notice. A new name or new seed terms leave the report where it is."""
        action, value = message["action"], message.get("value")
        renamed = self._rename(message["annotator"])
        if action in (*ANSWERS, UNDO):
            if message["token"] != self.token:
                raise InputError("Nothing was saved, since that report had left the screen.")
            return self._undo() if action == UNDO else self._answer(action)
        if action == "terms":
            self.queue.use_terms(str(value).split(","))
            self._remember(self.queue)
        elif action == "label":
            self._change_label(str(value))
        elif action == "review":
            self.reviewing = bool(value)
            self.queue.skipped.clear()
        if action in ("label", "review") or (renamed and not self.question):
            self._advance()
        return ""

    def _rename(self, typed: str) -> bool:
        """Case and spacing make no second person."""
        name = " ".join(typed.split())
        if name == self.queue.annotator:
            return False
        known = {e.annotator.casefold(): e.annotator for e in self.queue.answers.standing()}
        self.queue.annotator = known.get(name.casefold(), name)
        self._remember(self.queue)
        return True

    def _change_label(self, label: str) -> None:
        if label not in self._queues:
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
            "reviewing": self.reviewing,
            "pieces": question and pieces(question.text, question.marked, headings),
        }

    def _refresh(self, notice: str) -> None:
        """The report goes to the screen first, and is read while the models are refitted."""
        queue, question, entries = self.queue, self.question, self.queue.entries()
        views = []
        if question and question.chosen == REVIEW:
            said = (e for e in entries if e.digest == question.digest and e.answer in ANSWERS)
            views = [f"{entry.annotator}: {entry.answer}" for entry in said]
        self.view = self._report() | {
            "labels": list(self.titles.items()),
            "annotator": queue.annotator,
            "terms": ", ".join(queue.terms),
            "conflicts": len(queue.conflicts()),
            "views": "; ".join(views),
            "last": self._last(),
            "counts": answers_so_far(entries),
            "notice": notice,
            "problem": "",
        }
        if question:
            queue.think_ahead(question)
        stage = queue.label, sum(entry.answer in ANSWERS for entry in entries) // _SCORE_EVERY
        if stage != self._scored:
            self.score, self._scored = score_so_far(queue, entries, self.alpha), stage

    def _last(self) -> str:
        if not (last := self.queue.last(self.reviewing)):
            return ""
        entry, text = last
        opening = textwrap.shorten(with_hyphens(text), 70, placeholder=" …")
        return f"Last saved: {entry.answer.capitalize()}, for report {entry.report} (“{opening}”)"
