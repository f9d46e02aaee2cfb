"""The sentences and sections of a report, raw or prepared."""

from clinembed.corpus.structure.headings import in_scope
from clinembed.corpus.structure.sections import Sentence, split_report

__all__ = ["Sentence", "in_scope", "split_report"]
