"""The options of the augmentation, translation and cross-lingual transfer jobs."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from smallclass.augmentation.config import (
    Language,
    Specs,
    TranslationOptions,
    strip_locations,
)
from smallclass.classification.columns import Names
from smallclass.classification.config import LabelledDataJob, TrainJob
from smallclass.job import Job
from smallclass.tables.options import InputOptions, OutputOptions


class AugmentJob(LabelledDataJob, OutputOptions):
    model_config = ConfigDict(validate_by_name=True)

    file: Path | None = None
    out: Path | None = Field(None, description="The file to write: the input rows, then new ones.")
    with_: Specs = Field(
        alias="with",
        min_length=1,
        description="An augmenter, as NAME or NAME:VALUE, such as typos. Repeat for several.",
    )
    encoder: Names = Field([], description="The task model's encoder, where a step consults it.")


class TranslateJob(Job, TranslationOptions, InputOptions, OutputOptions):
    arguments = ("file",)

    file: Path = Field(description="The answers to translate.")
    out: Path = Field(description="The file to write, with the new column `translation`.")
    to: Language = Field(description="The language to translate into, such as en.")
    language: Language | None = Field(None, description="Their language, if it cannot be told.")
    text: str = Field("text", description="The column of answers.")


class TransferJob(TrainJob, TranslationOptions):
    """`file` holds marked answers in the source language, and the model is for the target one."""

    source_language: Language
    target_language: Language
    target: Path | None = None
    """Answers in the target language. Without it, a `language` column tells the two apart."""
    translate: Literal["none", "test", "training"] = "none"
    """`test` translates the target language's answers, and `training` the source language's."""
    mix: bool = False
    """Whether to learn from marked answers in the target language. If not, they only check."""
    shots: int = Field(35, ge=0)
    """How many of those a comparison learns from, for each question. It tests on the others."""
    held_back: int = Field(0, ge=0)
    """Rows excluded from the test if over `shots`, so that all variants share a test set."""
    target_only: bool = False
    """A control for comparisons: learn from the shots alone."""

    @model_validator(mode="after")
    def _check_languages(self) -> Self:
        if self.source_language == self.target_language:
            raise ValueError("source_language and target_language must differ")
        return self

    def to_manifest(self) -> dict[str, Any]:
        return super().to_manifest() | {"translator": strip_locations(self.translator)}
