"""What a report and its models were made from. Where the files lie is no part of it."""

from clinembed.files import digest
from clinembed.params.loading import without_paths
from clinembed.params.schema import Params
from clinembed.study.study import Study


def read_by_chapters(params: Params) -> list[str]:
    """The user's files that a chapter reads for itself. Jobs read all the others."""
    survey = [params.survey.export, params.survey.dictionary] if params.survey else []
    pairs = [benchmark.path for benchmark in params.similarity.benchmarks.values()]
    paths = [*pairs, *survey, params.similarity.glossary, params.cloze.prompts]
    return [path for path in paths if path]


def study_identity(study: Study) -> str:
    """A checksum of the settings, of the jobs' keys, and of the files that no key covers."""
    params = study.params
    unused = {"compute": True, "annotation": {"database", "up_to"}}
    settings = without_paths(params.model_dump(mode="json", exclude=unused))  # type: ignore[arg-type]
    files = [study.checksums[path] for path in read_by_chapters(params)]
    return digest([settings, files, sorted(job.key for job in study.everything())])
