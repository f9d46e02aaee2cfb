"""Each notebook gets a kernel of its own, although it was started ahead of time."""

import subprocess
import sys
from contextlib import closing

import nbformat
import psutil
import pytest

from clinembed.study.kernels import Kernels
from clinembed.study.notebooks import execute


def living_kernels():
    children = (p for p in psutil.Process().children() if p.status() != psutil.STATUS_ZOMBIE)
    return [child for child in children if "ipykernel_launcher" in child.cmdline()]


@pytest.fixture
def run(tmp_path):
    def run_cell(kernels, code):
        source, executed = tmp_path / "01_a.ipynb", tmp_path / "executed.ipynb"
        nbformat.write(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)]), source)
        assert execute(source, executed, kernels, {}, "") is None
        return nbformat.read(executed, 4).cells[0].outputs

    return run_cell


def test_the_next_notebook_finds_the_library_loaded_and_no_names_left_over(tmp_path, run):
    with closing(Kernels(tmp_path, 2, {})) as kernels:
        drawn = run(kernels, "import matplotlib.pyplot as plt; plt.plot([1, 2]); earlier = 1")
        (waiting,) = living_kernels()
        code = "import os, sys; print({'earlier', 'clinembed'} & set(dir()), os.getpid(), "
        (printed,) = run(
            kernels, code + "'clinembed.study.publishing' in sys.modules, os.getcwd())"
        )
        assert not living_kernels()
    assert "image/png" in drawn[0].data
    assert printed.text == f"set() {waiting.pid} True {tmp_path}\n"


@pytest.mark.slow
def test_a_kernel_killed_while_it_waits_is_replaced_and_an_unused_one_is_stopped(tmp_path, run):
    with closing(Kernels(tmp_path, 3, {})) as kernels:
        run(kernels, "")
        (waiting,) = living_kernels()
        waiting.kill()
        waiting.wait()
        assert run(kernels, "print(1 + 1)")[0].text == "2\n"
        assert len(living_kernels()) == 1
    assert not living_kernels()


@pytest.mark.slow
def test_an_interrupt_stops_the_kernels_without_a_traceback(openi, tmp_path):
    code = "import os, signal, time; os.kill(os.getppid(), signal.SIGINT); time.sleep(600)"
    cell = nbformat.v4.new_code_cell(code)
    for name in ("01_a.ipynb", "02_b.ipynb"):
        nbformat.write(nbformat.v4.new_notebook(cells=[cell]), tmp_path / name)
    (tmp_path / "study.yaml").write_text("{extends: quick, notebooks: .}")
    # A shell's background job starts with interrupts ignored.
    script = "import signal, sys; signal.signal(signal.SIGINT, signal.default_int_handler); "
    script += "from clinembed.cli import main; sys.exit(main(['run', '--offline']))"
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert result.returncode == 130
    assert result.stderr.rstrip().endswith(b"run again to go on.")
    assert b"Traceback" not in result.stderr
