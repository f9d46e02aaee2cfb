"""Gets this checkout an environment, with nothing but the standard library and pip."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import venv
from importlib import metadata
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
TORCH = "2.13.0"
_CPU_BUILDS = "https://download.pytorch.org/whl/cpu"


def enter_environment(extra: str | None = None) -> None:
    """Return if this Python can run the checkout. Otherwise set up `.venv` and start over in it."""
    if not (3, 11) <= sys.version_info < (3, 14):
        _stop("clinembed needs Python 3.11, 3.12 or 3.13; gensim does not install on 3.14 yet.")
    inside = Path(sys.prefix).resolve() == VENV.resolve()
    if inside or not _has_everything(extra):
        _set_up(extra)
        if not inside:
            if os.name == "nt":
                sys.exit(subprocess.call([str(PYTHON), *sys.argv]))
            os.execv(PYTHON, [str(PYTHON), *sys.argv])
    # Kernels and workers must import this checkout too, not a copy that is installed.
    library = str(ROOT / "lib")
    sys.path.insert(0, library)
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [library, os.getenv("PYTHONPATH")]))


def _has_everything(extra: str | None) -> bool:
    import tomllib

    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    wanted = project["dependencies"] + project["optional-dependencies"].get(extra, [])
    try:
        # With clinembed itself installed, pip has seen to the versions.
        for requirement in ["clinembed", *wanted]:
            metadata.version(re.split(r"[^\w.-]", requirement)[0])
    except metadata.PackageNotFoundError:
        return False
    return True


def _set_up(extra: str | None) -> None:
    recipe = hashlib.sha256((ROOT / "pyproject.toml").read_bytes()).hexdigest()[:16]
    stamps = [VENV / f"ready-{recipe}-{name}" for name in (None, extra)]
    if stamps[-1].exists():
        return
    if "--offline" in sys.argv:
        _stop("--offline needs the environment to be set up. Run once without it.")
    print(f"Setting up {VENV}. This takes a few minutes, once.", flush=True)
    if not PYTHON.exists() or not _pip("--version", quiet=True):
        try:
            venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
        except (OSError, subprocess.CalledProcessError, SystemExit) as error:
            _stop(f"cannot create {VENV} ({error}). On Debian or Ubuntu, install python3-venv.")
    if not _pip("show", "torch", quiet=True):
        _install_cpu_torch()
    if not _pip("install", "--quiet", "--editable", f".[{extra}]" if extra else "."):
        _stop("pip could not install the dependencies; its message is above.")
    for stamp in stamps:
        stamp.touch()


def _install_cpu_torch() -> None:
    """On Linux, torch's default build brings gigabytes of CUDA, of no use without a GPU."""
    if sys.platform != "linux" or shutil.which("nvidia-smi"):
        return
    build = ["install", f"torch=={TORCH}+cpu"]
    if _pip(*build, quiet=True):  # a site's own index may have it
        return
    if not _pip(*build, "--no-deps", "--retries=1", "--index-url", _CPU_BUILDS, quiet=True):
        print("PyTorch's CPU build is out of reach, so pip takes its default, larger one.")


def _pip(*arguments: str, quiet: bool = False) -> bool:
    command = [str(PYTHON), "-m", "pip", "--disable-pip-version-check", *arguments]
    return subprocess.run(command, cwd=ROOT, capture_output=quiet).returncode == 0


def _stop(message: str) -> None:
    print(f"error: {message}", file=sys.stderr)
    sys.exit(2)
