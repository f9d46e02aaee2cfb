from pathlib import Path
from typing import Any

from clinembed.jobs.runner import JobRunner
from clinembed.presentation.page import Page
from clinembed.study.publishing import Folders, in_a_run, open_page
from clinembed.study.study import Study, open_study

is_headless = in_a_run


class OldStudy(Study):
    def __init__(self, study: Study, folders: Folders) -> None:
        super().__init__(study.plan, study.jobs, study.answers)
        jobs: JobRunner = study.jobs
        self.need, self.attempt, self.run = jobs.result, jobs.result_or_reason, jobs.results
        self.store, self.context = jobs.store, jobs.context
        self.output, self.figures = folders.output, folders.figures
        self.report, self.models = folders.report, folders.models


class OldPage(Page):
    def table(self, *arguments: Any, **options: Any) -> None:
        """A notebook's own frames were worded already. The wrappers pass `worded=False`."""
        options.setdefault("worded", True)
        super().table(*arguments, **options)


def open_chapter(
    chapter: str, params: Any, output: str | Path, data_dir: Any = None, offline: bool = False
) -> tuple[Study, Page]:
    study = open_study(params, output, data_dir, offline)
    study.jobs.listener = page = OldPage(chapter, study.params, open_page(chapter, study).folders)
    return OldStudy(study, Folders(output, study.params.name)), page
