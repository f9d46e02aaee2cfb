"""Which of another tool's questions answers which of the study's labels."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from anyascii import anyascii

from clinembed.annotation import tools
from clinembed.annotation.tools import Response, as_flag
from clinembed.corpus.answers import ACCEPT, IGNORE, REJECT
from clinembed.errors import InputError, nearest
from clinembed.readers.rows import name_key

_UNANSWERED = "without an answer"
_EMPTY = "with no class (--empty-is-negative takes these for negatives)"
_REJECTED = "rejected in review"
_NO_LABEL = "about no label of this study"
_OTHER_LABEL = "about another label than --label"
_OTHER_QUESTION = "not the question that answers the label"
_UNCLEAR = "neither yes nor no"


class Foreign(NamedTuple):
    """An answer to one question, or else the reason why it is passed over."""

    response: Response
    question: str
    label: str = ""
    answer: str = ""
    passed_over: str = ""


def _spelling(name: object) -> str:
    return name_key(anyascii(str(name)))


class Form:
    """A file's questions. Each is answered by yes or no, or by ticking classes.

    `titles` has the study's labels. `only` is the one label that is wanted, and `question` the
    one question that answers it.
    """

    def __init__(
        self,
        path: Path,
        titles: Mapping[str, str | None],
        only: str | None = None,
        question: str | None = None,
        empty_is_negative: bool = False,
    ) -> None:
        self.path, self.titles, self.only = path, titles, only
        self.empty_is_negative = empty_is_negative
        self.responses = tools.read_responses(path)
        self._names = {_spelling(s): name for name in titles for s in (titles[name] or name, name)}
        choices: dict[str, set[str]] = defaultdict(set)
        for response in self.responses:
            for name, ticked in response.ticked.items():
                choices[name].update(ticked, *response.offered)
        self._marked = sorted(choices.get(tools.SPANS, ()))
        # Few exports say which classes were on offer, so those ever ticked stand for them.
        self.classes = {
            name: sorted({label for choice in found if (label := self._known(choice))})
            for name, found in choices.items()
        }
        listed = all(response.state == tools.LISTED for response in self.responses)
        ticking = listed or tools.SPANS in choices
        if only and ticking and len(choices) == 1 and not any(choices.values()):
            self.classes = {name: [only] for name in choices}  # a batch without one positive
        self.picked = question and self._find(question)
        self.yes_or_no = [
            name
            for name, found in choices.items()
            if not self.classes[name]
            and (
                self._known(name)
                or name == self.picked
                or any(as_flag(choice) is not None for choice in found)
            )
        ]
        self.unnamed = self.picked or self._unnamed()

    def _known(self, name: object) -> str | None:
        return self._names.get(_spelling(name))

    def _find(self, question: str) -> str:
        for name in self.classes:
            if name_key(name) == name_key(question):
                return name
        raise InputError(
            f"{self.path} has no question '{question}'. {nearest(question, self.classes)}"
        )

    def _unnamed(self) -> str | None:
        """A question that names no label answers the wanted one, if no other question could."""
        if len(self.yes_or_no) == 1 and not any(self.classes.values()):
            return None if self._known(self.yes_or_no[0]) else self.yes_or_no[0]
        return None

    def _about(self, question: str, response: Response) -> str | None:
        """The label that a question of yes or no is about."""
        if question != self.unnamed:
            return self._known(question)
        noted = self._known(response.beside.get("label"))
        if noted and "digest" in response.beside:  # we exported it, so the note is certain
            return noted
        return self.only or self._known(question) or noted

    def answers(self) -> list[Foreign]:
        found = [answer for response in self.responses for answer in self._of(response)]
        waiting = all(response.state == tools.UNANSWERED for response in self.responses)
        if not waiting and self.classes and not any(answer.label for answer in found):
            wanted = f"the label '{self.only}'" if self.only else "a label of the study"
            if self._marked:
                raise InputError(
                    f"{self.path}: its spans are marked {', '.join(self._marked)}, and none is the "
                    f"name or title of {wanted}. Give the label that title in the params."
                )
            raise InputError(
                f"{self.path}: nothing says which of its questions ({', '.join(self.classes)}) "
                f"answers {wanted}, and no class that is ticked has that name. Give --label, and "
                f"--question if there are several. The labels are {', '.join(self.titles)}."
            )
        sources = defaultdict(set)
        for answer in found:
            if answer.answer and answer.response.whole_form:
                sources[answer.label].add(answer.question)
        for label, questions in sources.items():
            if len(questions) > 1:
                raise InputError(
                    f"{self.path}: the questions {', '.join(sorted(questions))} are all about "
                    f"'{label}'. Give --label {label}, and name one of them with --question."
                )
        return found

    def _of(self, response: Response) -> Iterator[Foreign]:
        questions = self.classes if response.whole_form else response.ticked
        if not questions:
            # With nothing ticked in the whole file, only our own note says what was skipped.
            label = self.only or self._known(response.beside.get("label")) or ""
            yield self._judged(Foreign(response, "answer", label), [])
        for question in questions:
            ticked, row = response.ticked.get(question, ()), Foreign(response, question)
            if self.picked and question != self.picked:
                labels: Sequence[str] = ()
            elif question in self.yes_or_no:
                labels = [about] if (about := self._about(question, response)) else []
            elif response.offered:
                labels = list(filter(None, map(self._option, response.offered)))
            else:
                labels = self.classes[question]
            for label in labels:
                if self.only in (None, label):
                    yield self._judged(row._replace(label=label), ticked)
                else:
                    yield row._replace(passed_over=_OTHER_LABEL)
            if not labels and question in response.ticked:
                yield row._replace(passed_over=_OTHER_QUESTION if self.picked else _NO_LABEL)
            elif labels and self.classes[question]:
                classes = self._classes(response, ticked)
                yield from (row._replace(passed_over=_NO_LABEL) for c in classes if c is None)

    def _option(self, names: Sequence[str]) -> str | None:
        return next(filter(None, map(self._known, names)), None)

    def _classes(self, response: Response, ticked: Sequence[str]) -> list[str | None]:
        names = {option[0]: option for option in response.offered}
        return [self._option(names.get(choice, [choice])) for choice in ticked]

    def _judged(self, row: Foreign, ticked: Sequence[str]) -> Foreign:
        state = row.response.state
        if state == tools.REJECTED:
            return row._replace(passed_over=_REJECTED)
        if state == tools.SKIPPED and row.label:
            return row._replace(answer=IGNORE)
        if state == tools.UNANSWERED:
            return row._replace(passed_over=_UNANSWERED)
        if self.classes.get(row.question):
            if not ticked and state == tools.LISTED and not self.empty_is_negative:
                return row._replace(passed_over=_EMPTY)
            positive = row.label in self._classes(row.response, ticked)
            return row._replace(answer=ACCEPT if positive else REJECT)
        said = {as_flag(choice) for choice in ticked}
        if said in ({True}, {False}):
            return row._replace(answer=ACCEPT if said == {True} else REJECT)
        return row._replace(passed_over=_UNCLEAR if ticked else _UNANSWERED)
