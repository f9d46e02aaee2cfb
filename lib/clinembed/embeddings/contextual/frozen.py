"""A transformer that is never trained further, and gives one vector for a whole text.

Pooling and the modules after it are those of sentence-transformers. Its loader is not used for the
network, since it cannot open early checkpoints such as BlueBERT and BioBERT.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sentence_transformers.sentence_transformer.modules import Dense, LayerNorm, Normalize, Pooling

from clinembed.embeddings.contextual.transformer import (
    MODULES,
    PROMPTS,
    READING,
    load_network,
    load_tokenizer,
    pieces_of,
    position_limit,
    reading_encoder,
    special_ends,
)
from clinembed.embeddings.static.vectors import Matrix
from clinembed.errors import InputError, nearest
from clinembed.files import read_json, write_json
from clinembed.training.batches import pad, sorted_batches
from clinembed.training.device import pick_device

_BATCH_SIZE = 32
_BATCH_TOKENS = 8192  # long windows go in smaller batches, to bound the memory of attention
_AFTER_POOLING = {"Dense": Dense, "LayerNorm": LayerNorm, "Normalize": Normalize}


class FrozenEncoder:
    """Encodes texts. One past the limit is read in windows, which are averaged by their length."""

    def __init__(self, network: Any, tokenizer: Any, head: Any, settings: dict[str, Any]) -> None:
        """`head` is a pooling module and those after it. `settings` are JSON files, by name."""
        self.network, self.tokenizer, self.settings = network.eval(), tokenizer, settings
        self.head: Any = torch.nn.Sequential(*head).to(network.device).eval()
        reading, prompts = settings.get(READING, {}), settings.get(PROMPTS, {})
        stated = reading.get("max_seq_length") or tokenizer.model_max_length
        self.limit = min(stated, position_limit(network))
        self.lower = reading.get("do_lower_case", False)
        self.prompt = prompts.get("prompts", {}).get(prompts.get("default_prompt_name")) or ""

    @classmethod
    def load(
        cls,
        folder: str | Path,
        device: str = "auto",
        pooling: str | None = None,
        prompt: str | None = None,
    ) -> "FrozenEncoder":
        """`pooling`, such as "cls", and `prompt` replace those that the folder gives."""
        folder, modes = Path(folder), Pooling.POOLING_MODES
        if pooling and pooling not in modes:
            raise InputError(f"there is no pooling '{pooling}'. {nearest(pooling, modes)}")
        with reading_encoder(folder):
            network, tokenizer = load_network(folder), load_tokenizer(folder)
            settings = {
                n: read_json(folder / n) for n in (READING, PROMPTS) if (folder / n).exists()
            }
        width = network.config.hidden_size
        head = _load_head(folder) if (folder / MODULES).is_file() else [Pooling(width)]
        if pooling:
            head[0] = Pooling(width, pooling, head[0].include_prompt)
        if prompt is not None:
            settings[PROMPTS] = {"prompts": {"given": prompt}, "default_prompt_name": "given"}
        return cls(network.to(pick_device(device)), tokenizer, head, settings)

    def save(self, folder: str | Path) -> None:
        """Write a folder that sentence-transformers opens too."""
        self.network.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)
        self.save_head(Path(folder))

    def save_head(self, folder: Path) -> None:
        """Write the pooling, the modules after it and the prompt."""
        listed = []
        for at, name in enumerate(["Transformer", *(type(m).__name__ for m in self.head)]):
            path, kind = f"{at}_{name}" if at else "", f"sentence_transformers.models.{name}"
            listed.append({"idx": at, "name": str(at), "path": path, "type": kind})
        for module, entry in zip(self.head, listed[1:], strict=True):
            (place := folder / str(entry["path"])).mkdir(exist_ok=True)
            module.save(str(place))
        for name, content in {MODULES: listed, **self.settings}.items():
            write_json(folder / name, content)

    @property
    def device(self) -> torch.device:
        return self.network.device

    @property
    def dimensions(self) -> int:
        last = [module for module in self.head if isinstance(module, Pooling | Dense)][-1]
        return int(last.get_embedding_dimension())

    @property
    def size(self) -> int:
        return int(self.network.num_parameters() + sum(p.numel() for p in self.head.parameters()))

    @torch.inference_mode()
    def encode(self, texts: Sequence[str]) -> Matrix:
        """Return a row for each text."""
        row_of = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        inputs = [self.prompt, *((self.prompt + text).strip() for text in row_of)]
        prompt, *pieces = pieces_of(
            self.tokenizer, [t.lower() if self.lower else t for t in inputs]
        )
        before, after = special_ends(self.tokenizer)
        room = self.limit - len(before) - len(prompt) - len(after)
        owners, windows, shares = [], [], []
        for row, prompted in enumerate(pieces):
            start, ids = before + prompted[: len(prompt)], prompted[len(prompt) :]
            for at in range(0, max(len(ids), 1), room):
                window = ids[at : at + room]
                owners.append(row)
                windows.append(start + window + after)
                shares.append(len(window) / len(ids) if ids else 1.0)
        pooled = self._pooled(windows, len(before + prompt) if prompt else 0)
        means = np.zeros((len(row_of), pooled.shape[1]), dtype=np.float32)
        np.add.at(means, owners, pooled * np.array(shares, np.float32)[:, None])
        output = self.head[1:]({"sentence_embedding": torch.from_numpy(means).to(self.device)})
        return output["sentence_embedding"].cpu().numpy()[[row_of[text] for text in texts]]

    def _pooled(self, windows: list[list[int]], prompt_length: int) -> Matrix:
        pool = self.head[0]
        pooled = np.zeros((len(windows), pool.get_embedding_dimension()), dtype=np.float32)
        for batch in sorted_batches([len(ids) for ids in windows], _BATCH_SIZE):
            step = max(1, _BATCH_TOKENS // len(windows[batch[-1]]))
            for rows in np.split(batch, range(step, len(batch), step)):
                padded = pad([windows[row] for row in rows], self.tokenizer.pad_token_id)
                ids, mask = (tensor.long().to(self.device) for tensor in padded)
                states = self.network(input_ids=ids, attention_mask=mask).last_hidden_state
                tokens = {"token_embeddings": states, "attention_mask": mask}
                output = pool(tokens | {"prompt_length": prompt_length})
                pooled[rows] = output["sentence_embedding"].cpu().numpy()
        return pooled


def _load_head(folder: Path) -> list[Any]:
    """Return the modules that follow the network. No code that the folder names is run."""
    try:
        steps = [(m["type"].split(".")[-1], m["path"]) for m in read_json(folder / MODULES)]
        names = [name for name, _ in steps]
        if names[:2] == ["Transformer", "Pooling"] and set(names[2:]) <= set(_AFTER_POOLING):
            kinds = {"Pooling": Pooling, **_AFTER_POOLING}
            return [
                kinds[name].load(str(folder), subfolder=path, local_files_only=True)
                for name, path in steps[1:]
            ]
    except Exception as error:  # a damaged file raises whatever its own parser does
        raise InputError(
            f"{folder}: cannot read the modules that {MODULES} names ({error}). Copy the whole "
            "model again, with 1_Pooling and its other subfolders. In a store, delete the folder."
        ) from error
    raise InputError(
        f"{folder} consists of {', '.join(names)}, but clinembed applies only a Transformer, its "
        f"Pooling, and then {', '.join(_AFTER_POOLING)}. Choose another encoder, or give "
        "EvidenceClassifier the SentenceTransformer itself."
    )
