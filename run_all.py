"""Run a study: python run_all.py [PROFILE_OR_YAML]. The first run sets up its own environment."""

import sys

import bootstrap

if __name__ == "__main__":
    bootstrap.enter_environment()
    from clinembed.cli import main

    sys.exit(main(["run", *sys.argv[1:]], output=bootstrap.ROOT))
