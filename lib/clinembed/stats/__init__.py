"""Intervals, tests and scores, as plain functions of arrays and frames."""

from clinembed.stats.agreement import agreement_summary, answer_agreement
from clinembed.stats.curves import principal_components
from clinembed.stats.fold_tests import compare_folds, holm, signed_rank
from clinembed.text.tokens import word_counts

__all__ = [
    "agreement_summary",
    "answer_agreement",
    "compare_folds",
    "holm",
    "principal_components",
    "signed_rank",
    "word_counts",
]
