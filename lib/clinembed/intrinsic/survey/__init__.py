"""The clinicians' survey, there and back: a REDCap dictionary out, a benchmark in."""

from clinembed.intrinsic.survey.benchmark import Survey, read_survey, write_benchmark
from clinembed.intrinsic.survey.dictionary import read_dictionary, write_dictionary

__all__ = ["Survey", "read_dictionary", "read_survey", "write_benchmark", "write_dictionary"]
