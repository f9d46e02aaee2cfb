"""Reader for the abstracts in a PubTator file."""

import gzip
import re
from pathlib import Path

import pandas as pd

_TEXT_LINE = re.compile(r"(\w+)\|([ta])\|(.*)")


def read_abstracts(path: Path) -> pd.DataFrame:
    """Return `id` and `text`, title then abstract. A record that is listed twice counts once."""
    parts: dict[str, dict[str, str]] = {}
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        for line in lines:
            if match := _TEXT_LINE.match(line):
                parts.setdefault(match[1], {})[match[2]] = match[3]
    texts = [f"{part['t']} {part.get('a', '')}" for part in parts.values()]
    return pd.DataFrame({"id": list(parts), "text": texts})
