"""How a sentence-transformers folder says that its token vectors become one vector."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from clinembed.errors import InputError, nearest
from clinembed.files import read_json, write_json

# Each mode's switch in older folders, in the order in which several modes are joined.
_SWITCHES = {
    "cls": "pooling_mode_cls_token",
    "max": "pooling_mode_max_tokens",
    "mean": "pooling_mode_mean_tokens",
    "mean_sqrt_len_tokens": "pooling_mode_mean_sqrt_len_tokens",
    "weightedmean": "pooling_mode_weightedmean_tokens",
    "lasttoken": "pooling_mode_lasttoken",
}
_KNOWN = ("Transformer", "Pooling", "Normalize")
_MODULES = "modules.json"
_READING = "sentence_bert_config.json"
_PROMPTS = "config_sentence_transformers.json"


@dataclass(frozen=True)
class Pooling:
    """The defaults are those of a folder that says nothing."""

    modes: tuple[str, ...] = ("mean",)
    normalise: bool = False
    max_length: int | None = None
    lower: bool = False

    def __post_init__(self) -> None:
        for mode in self.modes or ("",):
            if mode not in _SWITCHES:
                raise InputError(f"there is no pooling '{mode}'. {nearest(mode, _SWITCHES)}")

    @classmethod
    def read(cls, folder: Path) -> "Pooling":
        if not (folder / _MODULES).is_file():
            return cls()
        try:
            steps = {m["type"].split(".")[-1]: m["path"] for m in read_json(folder / _MODULES)}
            config = read_json(folder / steps["Pooling"] / "config.json")
            reading = read_json(folder / _READING) if (folder / _READING).is_file() else {}
            prompts = read_json(folder / _PROMPTS) if (folder / _PROMPTS).is_file() else {}
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{folder}: cannot read the pooling that {_MODULES} names ({error}). "
                "Copy the whole model again, with its 1_Pooling folder."
            ) from error
        refused = [f"a {name} module" for name in steps if name not in _KNOWN]
        if prompts.get("prompts", {}).get(prompts.get("default_prompt_name")):
            refused.append("a default prompt")
        if refused:
            raise InputError(
                f"{folder} needs {' and '.join(refused)}, which clinembed does not apply. Choose "
                "another encoder, or give EvidenceClassifier the SentenceTransformer itself."
            )
        modes = config.get("pooling_mode") or [m for m, on in _SWITCHES.items() if config.get(on)]
        return cls(
            (modes,) if isinstance(modes, str) else tuple(modes),
            "Normalize" in steps,
            reading.get("max_seq_length"),
            reading.get("do_lower_case", False),
        )

    def write(self, folder: Path, width: int) -> None:
        names = _KNOWN if self.normalise else _KNOWN[:-1]
        modules = [
            {
                "idx": at,
                "name": str(at),
                "path": f"{at}_{name}" if at else "",
                "type": f"sentence_transformers.models.{name}",
            }
            for at, name in enumerate(names)
        ]
        write_json(folder / _MODULES, modules)
        mode = self.modes[0] if len(self.modes) == 1 else self.modes
        config = {"word_embedding_dimension": width, "pooling_mode": mode}
        write_json(folder / "1_Pooling/config.json", config)
        reading = {"max_seq_length": self.max_length, "do_lower_case": self.lower}
        write_json(folder / _READING, reading)


def copy_pooling(source: Path, target: Path) -> None:
    """Copy the files unread: a model that cannot be used frozen can still be fine-tuned."""
    for pattern in (_MODULES, _READING, _PROMPTS, "*_Pooling/config.json"):
        for file in source.glob(pattern):
            copy = target / file.relative_to(source)
            copy.parent.mkdir(exist_ok=True)
            shutil.copyfile(file, copy)
