"""The widget in which a person labels reports."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from html import escape

import ipywidgets as widgets

from clinembed.errors import InputError
from clinembed.sources import answers as kinds
from clinembed.tasks.annotation.queue import Question, Queue
from clinembed.tasks.annotation.seeds import mentions

# Why a report was chosen is not shown: knowing that the model doubts it could sway the answer.
_BUTTONS = {kinds.ACCEPT: "success", kinds.REJECT: "danger", kinds.IGNORE: ""}
_HEADING = re.compile(r"(?<=[^A-Z]) (?!PERSON|LOCATION)(?=[A-Z]{4,}(?: [A-Z]{2,})*:)")
_JOINED = re.compile(r"(?<=[a-z])_|_(?=[a-z])")
_BOX = "height:18em;overflow:auto;white-space:pre-wrap;line-height:1.6;padding:.6em;max-width:60em"


def highlighted(text: str, terms: Sequence[str]) -> str:
    """Escape a report, mark its seed terms, and give it back its hyphens and sections."""
    found, parts, end = list(mentions(text, terms)), [], 0
    text = _HEADING.sub("\n", _JOINED.sub("-", text))
    for match in found:
        marked = escape(text[match.start() : match.end()])
        parts += [escape(text[end : match.start()]), f"<mark>{marked}</mark>"]
        end = match.end()
    # The widget typesets nothing, but JupyterLab would.
    return "".join([*parts, escape(text[end:])]).replace("$", "<span>$</span>")


class Annotator(widgets.VBox):
    def __init__(self, queue: Queue, title: str) -> None:
        self.queue = queue
        self.question: Question | None = None
        self.who = widgets.Text(queue.annotator, description="Annotator", continuous_update=False)
        self.terms = widgets.TagsInput(value=list(queue.terms), allow_duplicates=False)
        self.review = widgets.Checkbox(False, indent=False)
        self.report, self.status = widgets.HTML(), widgets.HTML()
        self.buttons = {
            answer: widgets.Button(description=answer.capitalize(), button_style=style)
            for answer, style in (*_BUTTONS.items(), (kinds.UNDO, ""))
        }
        for answer, button in self.buttons.items():
            button.on_click(lambda _, answer=answer: self._guarded(lambda: self._press(answer)))
        for control in (self.who, self.terms, self.review):
            control.observe(lambda _: self._guarded(self._reset), "value")
        super().__init__(
            [
                widgets.HTML(f"<h3>Is this report positive for {escape(title)}?</h3>"),
                self.report,
                widgets.HBox(list(self.buttons.values())),
                self.status,
                widgets.HBox([self.who, self.review]),
                widgets.HBox([widgets.Label("Seed terms"), self.terms]),
            ]
        )
        self._reset()

    def _guarded(self, action: Callable[[], None]) -> None:
        """An error in a widget's handler would go unseen."""
        try:
            action()
        except (InputError, OSError) as error:
            self.status.value = f'<b style="color:#b00">Not saved: {escape(str(error))}</b>'

    def _reset(self) -> None:
        self.queue.annotator = self.who.value.strip()
        self.queue.use_terms(self.terms.value)
        self._show(self._following())

    def _following(self) -> Question | None:
        return next(iter(self.queue.conflicts()), None) if self.review.value else self.queue.next()

    def _press(self, answer: str) -> None:
        if answer == kinds.UNDO:
            self._show(self.queue.undo() or self.question)
        elif self.question:
            self.queue.answer(self.question, answer)
            self._show(self._following())

    def _show(self, question: Question | None) -> None:
        self.question, entries = question, self.queue.entries()
        body = highlighted(question.text, self.queue.terms) if question else "<i>None is left.</i>"
        self.report.value = f'<div class="report" style="{_BOX};border:1px solid #999">{body}</div>'
        for answer in _BUTTONS:
            self.buttons[answer].disabled = question is None
        decided = kinds.verdicts(entries)
        counts = Counter(decided.values())
        draws = {(e.report, e.digest) for e in entries if e.chosen == kinds.RANDOM}
        drawn = Counter(decided.get(digest) for _, digest in draws)
        self.review.description = f"Review conflicts ({counts[kinds.CONFLICT]})"
        self.status.value = (
            f"Saved: {counts[kinds.ACCEPT]} accepted, {counts[kinds.REJECT]} rejected, "
            f"{counts[kinds.IGNORE]} ignored. Random draws, to test on: {drawn[kinds.ACCEPT]} "
            f"positive, {drawn[kinds.REJECT]} negative."
        )
        if question and question.chosen == kinds.REVIEW:
            said = (f"{e.annotator}: {e.answer}" for e in entries if e.digest == question.digest)
            self.status.value += f"<br>{escape('; '.join(s for s in said if s[-4:] != kinds.SAME))}"
