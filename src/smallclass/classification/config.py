"""The options of training and of marking with a grader."""

from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from smallclass.augmentation.config import (
    AugmentOptions,
    Descriptions,
    Specs,
    as_list,
    strip_locations,
)
from smallclass.classification.columns import Columns, Names
from smallclass.finetune.options import TrainerOptions
from smallclass.graders.config import GraderOptions
from smallclass.job import Job, Options
from smallclass.text.words import normalize_text

Unit = Literal["answer", "sentence"]
Feedback = dict[str, dict[str, str]]
"""A message for each criterion and label."""


AGREEMENT_HELP = "How often unreviewed marks must agree with a person's, if not as in training."


class QuestionOptions(Options):
    text: str = ""
    reference: Names = []
    statements: dict[str, str] = {}
    """For each criterion of a rubric, a sentence that an answer which meets it entails."""
    feedback: Feedback = {}
    describe: Descriptions = {}


class Hedges(Options):
    """How feedback is worded when the mark is held for review. `{}` stands for the message."""

    likely: str = Field("It looks like this applies: {}", pattern=r"\{\}")
    unsure: str = Field("A teacher still has to check this, but it may apply: {}", pattern=r"\{\}")


class LabelledDataJob(Job, AugmentOptions, Columns):
    """A job that starts from marked answers."""

    no_credit: Names = Field(
        [], description="A label that earns nothing, besides 0, no, false, incorrect and the like."
    )
    questions: dict[str, QuestionOptions] = {}

    def get_question_options(self, name: str) -> QuestionOptions:
        by_key = {normalize_text(other): options for other, options in self.questions.items()}
        return by_key.get(normalize_text(name), QuestionOptions())


class CascadeOptions(GraderOptions):
    """The options of marking with a grader."""

    grader_examples: Path | None = Field(
        None, description="The grader's examples; by default MODEL.grader.json beside the model."
    )


class _Training(LabelledDataJob, GraderOptions):
    file: Path | None = Field(None, description="Marked answers: CSV, TSV, XLSX, JSONL or Parquet.")
    more: Annotated[list[Path], as_list] = Field(
        [], description="More files with the same columns, such as reviewed answers."
    )
    out: Path | None = Field(None, description="The model directory to write.")
    preset: Literal["instant", "fast", "best"] = Field(
        "fast",
        description="`instant` needs no encoder and no download. `best` uses larger encoders: "
        "more accurate, and slower to serve.",
    )
    entailment: str | None = Field(
        None,
        description="An NLI model (hub name or local directory) that compares each answer with the "
        "reference, or `none`. Only `best` has one by default.",
    )
    encoder: Names = Field(
        [],
        description="A hub name or local directory, in place of the preset's. Repeat to combine.",
    )
    augment: Specs = Field(
        ["none"],
        description="An augmenter, as NAME or NAME:VALUE. Repeat to chain. `llm:varied` uses the "
        "generator, and `auto` keeps a recipe only where it helps.",
    )
    agreement: float = Field(
        0.9, ge=0.5, le=1, description="How often unreviewed marks must agree with a person's."
    )
    distill: bool = Field(
        True, description="With --grader, also learn from its labels for the unmarked rows."
    )
    update: bool = Field(
        False, description="Retrain the file's questions, and keep the others in --out."
    )
    overwrite: bool = Field(
        False, description="Let --update replace a question by one with far fewer answers."
    )
    unit: Unit = Field("answer", description="With `sentence`, the model labels each sentence.")
    share: bool = Field(
        True, description="Let similar questions in the file learn from each other."
    )
    folds: int | None = Field(
        None, ge=2, le=20, description="Cross-validation folds: 10, or fewer where they are slow."
    )
    tag: str | None = Field(
        None,
        pattern=r"^[a-z0-9]([a-z0-9._-]{0,61}[a-z0-9])?$",
        description="Also put the model in BentoML's store under this name.",
    )
    finetune: bool = Field(False, description="Fine-tune the encoder. Needs the torch extra.")
    encoder_per: Literal["file", "question", "criterion"] = Field(
        "file", description="What gets a fine-tuned encoder of its own."
    )
    control: bool = False
    """Fine-tune on the marked rows alone, for as many steps as the augmented rows would take."""
    feedback: Feedback = {}
    hedges: Hedges = Hedges()


class LearnerTraits(NamedTuple):
    """The properties of a job's learner that planning, sharding and reporting depend on."""

    name: Literal["ridge", "finetune"]
    slow: bool = False
    max_encoders: int | None = None
    shares_encoder: bool = False
    """Whether all questions train one encoder together."""


class TrainJob(TrainerOptions, _Training):
    arguments = ("file", "more")

    @property
    def learner(self) -> LearnerTraits:
        if self.finetune:
            return LearnerTraits("finetune", True, 1, self.encoder_per == "file")
        return LearnerTraits("ridge")

    @model_validator(mode="after")
    def _check_option_combinations(self) -> Self:
        for name in [*TrainerOptions.model_fields, "encoder_per", "control"]:
            if not self.finetune and getattr(self, name) != type(self).model_fields[name].default:
                raise ValueError(f"{name} only applies together with finetune")
        if self.grader and self.unit == "sentence":
            raise ValueError("a grader grades whole answers, so it excludes unit sentence")
        if self.finetune and len(self.encoder) > 1:
            raise ValueError("finetune takes a single encoder")
        return self

    def to_manifest(self) -> dict[str, Any]:
        encoder_names = [
            Path(name).resolve().name if Path(name).is_dir() else name for name in self.encoder
        ]
        return super().to_manifest() | {
            "encoder": encoder_names,
            "entailment": self.entailment and Path(self.entailment).name,
            "more": [path.name for path in self.more],
            "augment": strip_locations(self.augment),
            "grader": strip_locations(self.grader),
            "generator": strip_locations(self.generator),
        }
