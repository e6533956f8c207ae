"""The options that say how a table of answers is read."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from smallclass.augmentation.config import as_list
from smallclass.tables.options import InputOptions
from smallclass.text.words import normalize_text

Names = Annotated[list[str], as_list]
_join_list = BeforeValidator(
    lambda value: ",".join(map(str, value)) if isinstance(value, list | tuple) else value
)


class Columns(InputOptions):
    text: str = Field("text", description="The column of answers.")
    label: Names = Field(
        ["label"], min_length=1, description="A column of marks. Repeat it for a rubric's criteria."
    )
    question: str | None = Field(
        None, description="The column that names each row's question; `question` if present."
    )
    question_text: str | None = Field(
        None, description="The column with the question's wording; `question_text` if present."
    )
    reference: str | None = Field(
        None, description="The column with a full-credit answer; `reference` if present."
    )
    group: str | None = Field(
        None, description="A column, such as student, whose rows stay together in a fold."
    )
    second_label: Names = Field([], description="A second marker's column for each --label.")
    subgroup: str | None = Field(None, description="A column to compare agreement across.")
    label_kind: Literal["auto", "scale", "codes"] = Field(
        "auto", description="Whether numeric labels are ordered scores. `auto` cross-validates."
    )
    scale: Annotated[str | None, _join_list] = Field(
        None,
        description="The possible marks from worst to best, such as 0,1 or F,D,C,B,A, or a range "
        "with a step, such as 0:5:0.5.",
    )
    tolerance: float = Field(
        0,
        ge=0,
        allow_inf_nan=False,
        description="A mark this close to the person's counts as agreeing. Needs ordered marks.",
    )

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        names = [self.text, *self.label, *self.second_label]
        if len(set(map(normalize_text, names))) < len(names):
            raise ValueError("text, label and second_label must all name different columns")
        if self.second_label and len(self.second_label) != len(self.label):
            raise ValueError("give one second_label for each label, in the same order")
        if self.label_kind == "codes" and (self.scale is not None or self.tolerance):
            raise ValueError("label_kind codes means unordered labels: remove scale and tolerance")
        return self
