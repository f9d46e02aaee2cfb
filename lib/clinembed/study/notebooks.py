"""Running one notebook through papermill."""

import logging
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import papermill
from nbclient.exceptions import DeadKernelError
from papermill.exceptions import PapermillExecutionError

from clinembed.errors import DISK_FULL, InputError, failed_write, is_disk_full
from clinembed.files import read_json, write_json
from clinembed.jobs.scheduler import JobFailed
from clinembed.study.kernels import Kernels

_PATIENCE = 600  # seconds for a kernel to start, which a network file system can make slow


@dataclass(frozen=True)
class Failure:
    message: str
    bad_input: bool


def execute(
    source: Path, executed: Path, kernels: Kernels, parameters: dict[str, Any], settings_digest: str
) -> Failure | None:
    """Run a notebook. Its executed copy appears whole, failed or not, or not at all."""
    partial = executed.with_name(f".{executed.name}")
    executed.unlink(missing_ok=True)
    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    start, failure = time.perf_counter(), None
    try:
        with kernels.next() as kernel:
            papermill.execute_notebook(
                _literal(source),
                _literal(partial),
                parameters,
                kernel_name="python3",
                language="python",
                progress_bar=False,
                start_timeout=_PATIENCE,
                km=kernel,
            )
    except PapermillExecutionError as error:
        bad_input = error.ename == InputError.__name__
        explained = bad_input or error.ename == JobFailed.__name__
        cause = error.evalue if explained else f"{error.ename}: {error.evalue}"
        if is_disk_full(cause):
            cause, bad_input = cause if explained else DISK_FULL, True
        failure = Failure(f"{_place(source, partial, error.cell_index)}: {cause}", bad_input)
    except DeadKernelError:
        states = [c["metadata"].get("papermill", {}) for c in read_json(partial)["cells"]]
        last = max((i for i, state in enumerate(states) if state.get("start_time")), default=0)
        cause = "the kernel died, most often for want of memory"
        failure = Failure(f"{_place(source, partial, last)}: {cause}", False)
    except OSError as error:
        if not (is_disk_full(error) or error.filename == str(partial)):
            raise
        raise failed_write(executed, error) from error
    except KeyboardInterrupt:
        partial.unlink(missing_ok=True)
        raise

    notebook = read_json(partial)
    notebook["metadata"]["clinembed"] = {
        "settings": settings_digest,
        "seconds": round(time.perf_counter() - start, 1),
        "failure": failure and failure.message,
    }
    write_json(executed, notebook)
    partial.unlink()
    return failure


def _literal(path: Path) -> str:
    """papermill fills in whatever a path holds between braces."""
    return str(path).replace("{", "{{").replace("}", "}}")


def _place(source: Path, partial: Path, index: int) -> str:
    """Name a cell by its position in the source, where papermill's own cells are absent."""
    tagged = [(cell, cell["metadata"].get("tags", [])) for cell in read_json(partial)["cells"]]
    ran = [(cell, tags) for cell, tags in tagged if "papermill-error-cell-tag" not in tags]
    position = sum("injected-parameters" not in tags for _, tags in ran[: index + 1])
    first_line = "".join(ran[index][0]["source"]).strip().split("\n")[0]
    return f"{source.name}, cell {position} (`{first_line}`)"
