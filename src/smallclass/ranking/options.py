"""The options of a ranking: the same on the command line, in Python and in a request."""

from typing import Annotated, Literal, get_args

from pydantic import Field, StringConstraints

from smallclass.augmentation.config import as_list
from smallclass.job import Options

DEFAULT_ENCODER = "distilbert/distilbert-base-uncased"

Level = Literal["A1", "A2", "B1", "B2", "C1", "C2"]
LEVELS: tuple[Level, ...] = get_args(Level)

_Text = Annotated[str, StringConstraints(pattern=r"\S", max_length=600)]


class RankOptions(Options):
    """The options for one pair. They are hashable, and key the cache of candidate sets."""

    count: int = Field(3, ge=1, le=6, description="Examples for each word.")
    part_of_speech: Literal["noun", "verb", "adjective", "adverb", "any"] | None = Field(
        None, description="By default, the one in which both words have the most sentences."
    )
    level: Level | None = Field(
        None, description="The learner's CEFR level. Harder sentences are left out."
    )
    any_subject: bool = Field(
        False, description="Also use sentences about violence, death, sex, drugs and the like."
    )
    candidates: int = Field(
        40, ge=6, le=200, description="The most sentences for each word that compete."
    )
    quiz: int = Field(100, ge=4, le=1000, description="The most questions in the agent's quiz.")
    practice: int = Field(6, ge=0, le=50, description="Practice questions for the learner.")
    max_words: int = Field(30, ge=5, le=100, description="Longer sentences are left out.")


class SheetOptions(RankOptions):
    also: Annotated[list[_Text], as_list] = Field(
        [], max_length=9, description="A further pair for the same sheet, such as make/do."
    )
    reject: Annotated[list[_Text], as_list] = Field(
        [],
        max_length=100,
        description="Replace any sentence that contains this text with the next best.",
    )

    def get_pair_options(self) -> RankOptions:
        return RankOptions(**self.model_dump(include=set(RankOptions.model_fields)))
