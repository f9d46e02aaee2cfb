"""Settings of the training loop."""

from typing import Literal

from clinembed.params.base import Count, Positive, Settings, Share


class Training(Settings):
    epochs: Count = 10
    steps: Count | None = None  # where given, this many updates replace `epochs`
    batch_size: Count = 32
    accumulation: Count = 1
    learning_rate: Positive = 2e-5
    schedule: Literal["linear", "one_cycle", "constant"] = "linear"
    warmup: Share = 0.0
    weight_decay: Share = 0.01
    clip_norm: Positive | None = 1.0
    patience: Count | None = None
    precision: Literal["auto", "fp32", "bf16", "fp16"] = "auto"
    gradient_checkpointing: bool = False
