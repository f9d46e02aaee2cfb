"""Where a run publishes. Outside a run, a chapter shows its results and writes none of them."""

import os
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile

from clinembed.errors import InputError
from clinembed.files import make_private
from clinembed.jobs.workers import QUIET_LIBRARIES
from clinembed.page.page import Page, discard_files
from clinembed.page.quotes import Quotes
from clinembed.study.study import Study

_RUN = "CLINEMBED_PUBLISH_TO"  # set by the runner, for its kernels alone
_FIXED_TABLES = ("classification.csv", "similarity.csv", "concepts.csv")


class Folders:
    def __init__(self, output: str | Path, study: str) -> None:
        self.output = Path(output).resolve()
        self.figures, self.report, self.models = (
            self.output / folder / study for folder in ("figures", "reports", "models")
        )
        self.report_files = self.report / "files"

    def create(self) -> None:
        """A folder that cannot be written is found now, and not after hours of training."""
        folder = self.output
        try:
            self.figures.mkdir(parents=True, exist_ok=True)
            make_private(self.report.parent)
            self.report.mkdir(mode=0o700, exist_ok=True)
            inner = (self.figures / "tables", self.report_files, self.report / "notebooks")
            for folder in filter(Path.is_dir, (self.figures, self.report, self.models, *inner)):
                TemporaryFile(dir=folder).close()
        except OSError as error:
            raise InputError(
                f"cannot write to {folder}: {error.strerror}; give another --output"
            ) from None

    def model(self, name: str) -> Path:
        make_private(self.models.parent)
        return self.models / name

    def withdraw(self, chapter: str) -> None:
        """Remove what a chapter wrote under other settings, which outdate the fixed tables too."""
        for pattern in (f"{chapter}_*", *_FIXED_TABLES):
            discard_files(pattern, self.figures, self.report_files)

    def environment(self) -> dict[str, str]:
        """The variables under which a kernel publishes here."""
        return {_RUN: str(self.output)}


def folders_of_run(study: str) -> Folders | None:
    return Folders(os.environ[_RUN], study) if _RUN in os.environ else None


def _stored_texts(study: Study) -> list[Path]:
    """List the folders of the stored corpora from which a frame could have taken text."""
    params, plan = study.params, study.corpus.plan
    own = [name for name, corpus in params.concepts.corpora.items() if corpus.train]
    jobs = [*([plan.reports] if params.uses_reports else []), *map(study.concepts.plan.corpus, own)]
    return [stored.folder for stored in study.jobs.stored(dict(enumerate(jobs))).values()]


def open_page(chapter: str, study: Study) -> Page:
    """Return the page on which a chapter shows its tables, figures and sentences."""
    os.environ.update(QUIET_LIBRARIES)
    folders = folders_of_run(study.params.name)
    page = Page(chapter, study.params, (folders.figures, folders.report_files) if folders else None)
    page.quotes = Quotes(study.params, partial(_stored_texts, study))
    study.jobs.listener = page
    return page
