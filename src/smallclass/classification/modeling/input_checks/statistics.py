"""What is normal among a question's marked answers, as stored in the manifest."""

from pydantic import BaseModel, Field

NO_CREDIT_COLUMN = -1


class SignalLimit(BaseModel, frozen=True):
    """How many unsupported tokens of one kind a credited answer may have."""

    rate: float
    """The highest value of `compute_rates`."""
    strict: bool
    """Whether a short answer may have none."""


class SupportStatistics(BaseModel, frozen=True):
    columns: dict[str, dict[str, int]]
    """For each criterion and label, the vocabulary's column of the answers that support it."""
    limits: dict[str, SignalLimit] = {}
    min_known: float = 0
    min_order: float = 0


class InputStatistics(BaseModel, frozen=True, validate_by_name=True, serialize_by_alias=True):
    """Measured out of fold: each answer is compared with counts that exclude it."""

    median_known: float = Field(0, alias="known")
    median_order: float = Field(0, alias="order")
    """Format 1 only."""
    short_word_proportion: float = Field(0, alias="short_words")
    """Format 1 only."""
    allows_repetition: bool = Field(False, alias="repetitive")
    allows_questions: bool = Field(False, alias="asking")
    languages: list[str] = []
    question_text: str = ""
    support: SupportStatistics | None = None
    """Absent in format 1."""
