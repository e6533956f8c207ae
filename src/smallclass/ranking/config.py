"""The job that trains a learner-like agent, or measures one."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from smallclass.finetune.options import TrainerOptions
from smallclass.job import Job
from smallclass.ranking.options import DEFAULT_ENCODER, RankOptions


class AgentJob(Job, TrainerOptions, RankOptions):
    pairs: list[str] = Field(min_length=1)
    """Such as "little/small". One agent is trained on them all."""
    sentences: Path | None = None
    """By default, the bundled corpus."""
    column: str | None = None
    out: Path | None = None
    agent: Literal["default", "emla", "cmla"] = "emla"
    encoder: str = DEFAULT_ENCODER
    perturbed: bool = True
    instances: int = Field(30_000, ge=16, le=10_000_000)
    """Training instances over all pairs, sampled from the sentences."""
    max_sentences: int = Field(2000, ge=10)
    """Training sentences per word. The encoder runs once on each."""
    finetune: bool = False
    """Whether to fine-tune the encoder after the head. The trainer's options apply to this."""
    epochs: float = Field(1, gt=0, le=1000)
    learning_rate: float | None = Field(5e-5, gt=0, lt=1)
    warmup: float = Field(0.3, ge=0, le=1)
    judge: str | None = "distilbert/distilroberta-base"
    """The encoder of a second agent, which evaluates the selected examples and selects nothing."""
    sets: int = Field(30, ge=2, le=10_000)
    """Random sets of examples in a trial or a behaviour check, for each pair."""

    @property
    def finetunes_encoder(self) -> bool:
        return self.finetune or self.lora
