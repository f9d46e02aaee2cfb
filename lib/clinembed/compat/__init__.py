"""What the notebooks of release 0.1.0 import. `clinembed init` gave users copies of those.

Everything here is a wrapper over today's frames, sentences and plots, and nothing else may use it.
`clinembed.presentation` and `clinembed.study` look in the folders of those names here for the
modules that they no longer have.
"""

from pathlib import Path


def old_modules(package: str) -> str:
    return str(Path(__file__).with_name(package))
