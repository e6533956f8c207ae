"""The settings of the shared trainer."""

import math
from typing import Literal

from pydantic import Field

from smallclass.job import Options


class TrainerOptions(Options):
    lora: bool = Field(False, description="Fine-tune low-rank adapters instead of all weights.")
    lora_rank: int = Field(8, ge=1, le=256, description="The adapters' rank, and their alpha.")
    epochs: float = Field(6, gt=0, le=1000, description="Fine-tuning passes over the rows.")
    steps: int | None = Field(None, ge=1, description="Fine-tuning steps, in place of --epochs.")
    batch_size: int = Field(16, ge=1, description="Rows in a fine-tuning step.")
    learning_rate: float | None = Field(
        None, gt=0, lt=1, description="By default 1e-4, or 1e-3 with --lora."
    )
    warmup: float = Field(0.1, ge=0, le=1, description="The share of steps with a rising rate.")
    device: Literal["auto", "cpu", "cuda"] = Field(
        "auto", description="Where to fine-tune. `auto` takes CUDA when there is one."
    )

    def count_steps(self, row_count: int) -> int:
        return self.steps or math.ceil(self.epochs * math.ceil(row_count / self.batch_size))
