"""The options of `smallclass grade`, and the settings that a project stores."""

from pathlib import Path
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from smallclass.augmentation.config import as_list
from smallclass.classification.columns import Names
from smallclass.graders.config import GraderOptions
from smallclass.job import Options
from smallclass.tables.options import InputOptions

GradebookFormat = Literal["answers", "students", "moodle", "canvas"]


class Settings(Options):
    """Stored with the project. A later command changes only those that it names."""

    scale: str | None = Field(
        None,
        description="The possible marks from worst to best, such as 0,1 or F,D,C,B,A, or a range "
        "with a step, such as 0:5:0.5.",
    )
    tolerance: float = Field(
        0, ge=0, allow_inf_nan=False, description="A mark this close to yours counts as agreeing."
    )
    agreement: float = Field(
        0.9,
        ge=0.5,
        le=1,
        description="How often automatic marks must agree with yours. With 1, there are none.",
    )
    preset: Literal["instant", "fast", "best"] = Field(
        "fast", description="`instant` needs no download. `best` is more accurate, and slower."
    )
    encoder: Names = Field([], description="A hub name or directory, in place of the preset's.")
    entailment: str | None = Field(
        None,
        description="The NLI model that compares answers with a reference answer, or `none`.",
    )
    exact: bool = Field(
        False, description="Never merge answers that differ in letter case or a final full stop."
    )
    seed: int = Field(0, ge=0, lt=2**32, description="The seed of the random sample.")
    confirmed: bool = False
    """Whether the page's set-up screen has been accepted."""


class QuestionSettings(Options):
    wording: str = ""
    reference: str = ""
    scale: str | None = None
    """Overrides the project's scale."""
    included: bool = True


class Layout(Options):
    """Which columns of a file hold what. Unset fields are detected."""

    text: Names = Field(
        [], description="The column of answers. Repeat it where each question has a column."
    )
    question: str | None = Field(
        None, description="The column that names each row's question; `question` if present."
    )
    student: str | None = Field(None, description="The column that identifies the student.")
    label: str | None = Field(
        None, description="The column of marks already given; `label` if present."
    )
    question_text: str | None = Field(
        None, description="The column with the question's wording; `question_text` if present."
    )
    reference: str | None = Field(
        None, description="The column with a full-credit answer; `reference` if present."
    )


class GradeOptions(GraderOptions, InputOptions, Layout, Settings):
    arguments: ClassVar = ("file", "more")

    file: Path = Field(description="The answers: an LMS export, CSV, XLSX, JSONL or Parquet.")
    more: Annotated[list[Path], as_list] = Field(
        [], description="More files, such as late answers or Moodle's Grades report."
    )
    project: Path = Field(description="The directory that stores the marks. It is created.")
    replace: bool = Field(
        False, description="Replace the project's answers with these files'. Marks are kept."
    )

    @property
    def layout(self) -> Layout:
        return Layout(**self.model_dump(include=set(Layout.model_fields)))

    @property
    def changed_settings(self) -> dict[str, object]:
        return self.model_dump(include=set(Settings.model_fields), exclude_unset=True)
