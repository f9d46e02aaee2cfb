"""The sentences and sections of a report, raw or prepared."""

from clinembed.text.structure.headings import in_scope
from clinembed.text.structure.sections import Sentence, split_report, wordings

__all__ = ["Sentence", "in_scope", "split_report", "wordings"]
