"""The first call of every notebook."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from clinembed.jobs.workers import QUIET_LIBRARIES
from clinembed.params.loading import load_params
from clinembed.presentation.page import Page
from clinembed.study.study import Study

HEADLESS = "CLINEMBED_HEADLESS"


def is_headless() -> bool:
    """Whether the notebook runs from the command line, with nobody there to answer."""
    return bool(os.environ.get(HEADLESS))


def open_chapter(
    chapter: str,
    params: str | Path | Mapping[str, Any],
    output: str | Path,
    data_dir: str | Path | None = None,
    offline: bool = False,
) -> tuple[Study, Page]:
    """Return the study, which computes, and the chapter's page, which shows."""
    os.environ.update(QUIET_LIBRARIES)
    study = Study(load_params(params), output, data_dir, offline)
    study.make_folders()
    study.listener = page = Page(chapter, study.params, study.figures, study.report / "files")
    return study, page
