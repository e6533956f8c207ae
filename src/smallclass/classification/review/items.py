"""Review items: an answer, its possible labels and the model's prediction."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

from pydantic import BaseModel, Field

from smallclass.classification.inference.model import Model
from smallclass.classification.modeling.serialization import SavedQuestion
from smallclass.classification.schema import Answer, Decision, Result
from smallclass.errors import SmallclassError
from smallclass.store.manifest import compute_digest
from smallclass.text.words import is_blank

SelectionMethod = Literal["doubtful", "audit", "all", "suspect", "spread", "chosen", "synthetic"]

_DEFAULT_COLUMNS = {name: name for name in ("text", "question", "question_text", "reference")}
_CONTEXT_LENGTH = 300
"""The characters shown on either side of a sentence."""


class Suggestion(BaseModel):
    label: str
    confidence: float | None = None
    """None where the label is not the model's."""


class ReviewItem(BaseModel, validate_by_name=True, serialize_by_alias=True):
    picked: SelectionMethod
    text: str
    labels: dict[str, tuple[str, ...]]
    """For each criterion, the labels to choose from."""
    question: str = ""
    question_text: str = ""
    reference: str = ""
    group: str = ""
    suggestions: dict[str, Suggestion] = {}
    reasons: Sequence[str] = ()
    """Why the model held its mark."""
    human_labels: dict[str, str] = Field({}, alias="given")
    """The labels that a suspect row has now, or that a synthetic row's source has."""
    source: str = ""
    """What a synthetic row was made from, or what surrounds a sentence."""
    model: str = ""
    version: str = ""
    live: bool = False
    """Whether a service marked it."""
    columns: dict[str, str] = _DEFAULT_COLUMNS
    """What the training file calls the columns for the fields above."""


class ReviewRejectedError(SmallclassError):
    """The review queue rejects these items permanently, so a retry cannot succeed."""


def get_column_names(job: Mapping[str, Any]) -> dict[str, str]:
    return _DEFAULT_COLUMNS | {
        name: job[name] for name in [*_DEFAULT_COLUMNS, "group"] if job[name]
    }


def build_item_template(model: Model, saved: SavedQuestion) -> ReviewItem:
    """What all the items of one of the model's questions have in common."""
    return ReviewItem(
        picked="doubtful",
        text="",
        labels={name: criterion.labels for name, criterion in saved.criteria.items()},
        question=saved.name,
        question_text=saved.statistics.question_text,
        reference=next(iter(model.get_references(saved)), ""),
        model=model.name,
        version=model.version,
        columns=get_column_names(model.artifact.manifest.job),
    )


def build_review_items(
    model: Model, answer: Answer, result: Result, audit: float = 0, send_all: bool = False
) -> Iterator[ReviewItem]:
    """The item for an answer, or those for its sentences, if a person should see them."""
    parts: list[tuple[Decision, str, str]] = [
        (
            s,
            answer.text[s.start : s.end],
            answer.text[max(0, s.start - _CONTEXT_LENGTH) : s.end + _CONTEXT_LENGTH],
        )
        for s in result.sentences or ()
    ]
    for decision, text, context in parts or [(result, answer.text, "")]:
        if not decision.criteria or not (
            send_all or decision.needs_review or _is_sampled(text, audit)
        ):
            continue
        marks = decision.criteria.items()
        yield build_item_template(model, model.get_saved_question(answer.question)).model_copy(
            update={
                "picked": "all" if send_all else "doubtful" if decision.needs_review else "audit",
                "text": text,
                "suggestions": {
                    name: Suggestion(label=mark.label, confidence=mark.confidence)
                    for name, mark in marks
                    if mark.label
                },
                "reasons": decision.reasons,
                "source": context,
            }
        )


def _is_sampled(text: str, proportion: float) -> bool:
    """Sample by the hash of `text`, so that a repeated request gives the same result."""
    return (
        proportion > 0
        and not is_blank(text)
        and int(compute_digest(text)[:8], 16) < proportion * 16**8
    )
