"""The options of training on quiz logs."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from smallclass.errors import SmallclassError
from smallclass.finetune.options import TrainerOptions
from smallclass.job import Job, Options
from smallclass.tables.options import InputOptions

Dates = Literal["day-first", "month-first"]


class EventColumns(InputOptions):
    attempt: str = Field("attempt", description="The column of attempt ids, in both tables.")
    action: str = Field("action", description="The column of actions.")
    time: str = Field("time", description="The column of times, as seconds or timestamps.")
    problem: str | None = Field(None, description="The column of problems; `problem` if present.")
    dates: Dates | None = Field(None, description="How to read 01/02/2025, where it matters.")
    time_unit: Literal["milliseconds", "seconds", "minutes", "hours"] | None = Field(
        None, description="The unit of times that are plain numbers, if the header does not say."
    )


class _Training(EventColumns):
    events: Path | None = Field(None, description="What students did: a row for each event.")
    scores: Path | None = Field(None, description="Final scores: a row for each attempt.")
    out: Path | None = Field(None, description="The model directory to write.")
    score: str = Field("score", description="The column of scores.")
    student: str | None = Field(
        None, description="The column whose attempts share a fold; `student` if present."
    )
    pass_mark: float | None = Field(
        None, allow_inf_nan=False, description="Also report the AUC for reaching this score."
    )
    folds: int | None = Field(
        None, ge=2, le=10, description="Cross-validation folds: 5, or 3 for the transformer."
    )
    method: Literal["blend", "transformer"] = Field(
        "blend", description="`transformer` fine-tunes an encoder, and needs the torch extra."
    )
    train_size: int | None = Field(None, ge=20)
    """In a comparison, the attempts to train on. By default, four fifths."""
    test_size: int | None = Field(None, ge=1)
    """In a comparison, the maximum number of attempts to score."""


class SequenceAugmentationOptions(Options):
    """Sequence augmentation."""

    copies: int = Field(3, ge=0, le=100, description="Augmented copies of each sequence.")
    action_prob: float = Field(
        0.003, ge=0, le=0.4, description="The chance that a copy repeats an action, or skips it."
    )
    time_prob: float = Field(0.03, ge=0, le=1, description="The chance that a copy moves a gap.")
    max_changes: int = Field(20, ge=0, description="The most changes in a copy.")


class TransformerOptions(SequenceAugmentationOptions, TrainerOptions):
    lora: bool = Field(True, description=TrainerOptions.model_fields["lora"].description)
    encoder: str = Field(
        "distilbert/distilbert-base-uncased", description="The hub name or directory to fine-tune."
    )
    curriculum: bool = Field(True, description="Fine-tune on short, simple sequences first.")


class LogsJob(Job, TransformerOptions, _Training):
    arguments = ("events", "scores")

    def check_for_training(self) -> None:
        """Refuse options that would do nothing. The variants of a comparison may share them."""
        if self.train_size or self.test_size:
            raise SmallclassError("`train_size` and `test_size` only apply with `variants`.")
        for name, field in TransformerOptions.model_fields.items():
            if self.method != "transformer" and getattr(self, name) != field.default:
                raise SmallclassError(f"The option {name} only applies with --method transformer.")

    def to_manifest(self) -> dict[str, Any]:
        encoder_path = Path(self.encoder)
        return super().to_manifest() | (
            {"encoder": encoder_path.resolve().name} if encoder_path.is_dir() else {}
        )
