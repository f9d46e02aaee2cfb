"""Run the tests: python run_tests.py [PYTEST_ARGUMENTS]. The first run sets up its environment."""

import sys

import bootstrap

if __name__ == "__main__":
    bootstrap.enter_environment("dev")
    import pytest

    everything = [
        str(bootstrap.ROOT / "tests"),
        "-n",
        "auto",
        "--maxprocesses=4",
        "--dist=loadfile",
    ]
    sys.exit(pytest.main(sys.argv[1:] or [*everything, "--no-loadscope-reorder"]))
