"""After changing a notebook's code, note its checksum: python tests/shipped_chapters.py"""

from pathlib import Path

from clinembed.files import write_json
from clinembed.study.unchanged import SHIPPED, code_checksum


def checksums():
    notebooks = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
    return {path.stem: code_checksum(path) for path in notebooks}


if __name__ == "__main__":
    write_json(SHIPPED, checksums())
