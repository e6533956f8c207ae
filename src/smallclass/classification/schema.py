"""Answers in and results out. Python, the command line, HTTP and gRPC all use these."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from smallclass.errors import SmallclassError

MAX_TEXT_LENGTH = 200_000

Reason = Literal[
    "low_confidence",
    "too_little_evidence",
    "blank",
    "repetition",
    "pasted_question",
    "other_language",
    "off_topic",
    "unusual_wording",
    "unsupported_words",
    "unknown_question",
    "too_long",
    "different_population",
    "grader_unavailable",
    "uncalibrated_grader",
    "grader_instructions",
]


class Answer(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    text: str
    id: str | None = Field(None, max_length=1000, description="Comes back with the result.")
    question: str | None = Field(None, description="Needed where the model has several.")


class WordAttribution(BaseModel):
    word: str
    start: int
    end: int
    weight: float = Field(description="The word's proportion of the evidence for the label.")


class Mark(BaseModel):
    label: str
    confidence: float = Field(description="The chance that a person would give the same label.")
    probabilities: dict[str, float]
    feedback: str | None = None
    grader_reason: str | None = Field(None, description="The grader's reason for its own label.")
    words: list[WordAttribution] | None = Field(
        None, description="On request, the words that count most."
    )


class Decision(BaseModel):
    needs_review: bool
    reasons: list[Reason] = Field([], description="Why a person should look.")
    review_words: list[str] = Field([], description="The answer's words that caused the hold.")
    criteria: dict[str, Mark]
    stage: Literal["local", "grader"] = Field("local", description="Which stage marked it.")

    @property
    def label(self) -> str:
        """The label, where there is a single criterion."""
        return self._get_only_mark().label

    @property
    def confidence(self) -> float:
        """The confidence, where there is a single criterion."""
        return self._get_only_mark().confidence

    def _get_only_mark(self) -> Mark:
        if len(self.criteria) != 1:
            raise SmallclassError("This result has no single label. See .criteria and .sentences.")
        return next(iter(self.criteria.values()))


class Sentence(Decision):
    start: int = Field(description="Counted in Unicode code points.")
    end: int


class Result(Decision):
    id: str | None = None
    sentences: list[Sentence] | None = Field(
        None, description="Where the unit is the sentence. `criteria` is then empty."
    )
    queued: bool | None = Field(
        None, description="Where the service sends answers to reviewers, whether this one will go."
    )
