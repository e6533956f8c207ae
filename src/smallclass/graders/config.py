"""The options of every job that can use a grader. This module has no heavy imports."""

from pydantic import Field

from smallclass.augmentation.config import GeneratorOptions
from smallclass.augmentation.specs import Spec


class GraderOptions(GeneratorOptions):
    grader: Spec | None = Field(
        None,
        description="A second grader: `llm` (the generator) or column:NAME. Without one, answers "
        "are marked locally.",
    )
