"""The options of `smallclass review next`."""

from pydantic import Field

from smallclass.classification.columns import Columns, Names


class NextOptions(Columns):
    count: int = Field(
        35, ge=1, le=500, description="How many answers to choose for each question."
    )
    fair: int = Field(
        100,
        ge=0,
        description="Draw a fair sample, which the report can score, until a question has so "
        "many. The rest are chosen for what they teach.",
    )
    choice: Names = Field(
        [], description="A label to offer in Argilla, besides those in the file. Repeat it."
    )
    encoder: Names = Field(
        [], description="The encoder that you will train with, if not the usual."
    )
    seed: int = Field(0, ge=0, description="The same input and seed give the same answers.")
    # Only reports use these. Without a description they are not command-line options.
    second_label: Names = []
    subgroup: str | None = None
