"""An item as an Argilla record, and back."""

import html
import re
from collections.abc import Mapping
from typing import Any

from smallclass.classification.data.labels import normalize_label
from smallclass.classification.review.items import ReviewItem
from smallclass.store.manifest import compute_digest

FIELDS = {
    "question_text": "Question",
    "reference": "A full-credit answer",
    "source": "Taken from",
    "text": "Answer to mark",
    "why": "Why you are asked",
}
FILTERS = {
    "question": "Question",
    "picked": "Why it was picked",
    "reason": "Why the model held it",
    "model": "Model",
}
CONFIDENCE = "confidence"
COMMENT = "comment"
_DETAILS = "smallclass"
UNNAMED = "(unnamed)"

_TEXT_FIELDS = {"text", "question_text", "reference", "source"}
_PREDICTED_METHODS = {"doubtful", "audit", "all"}
_SELECTION_DESCRIPTIONS = {
    "doubtful": "The model held its mark back.",
    "audit": "A spot check of a mark that the model released.",
    "all": "Every answer is being checked.",
    "suspect": "A person marked this answer, and the model disagrees.",
    "spread": "The model needs examples, and this one was drawn by chance.",
    "chosen": "The model would learn much from this answer.",
    "synthetic": "A program wrote this for training. Keep its mark, change it or discard it.",
}


def get_question_name(criterion: str) -> str:
    """Argilla's name for a criterion, which must be plain and differ from the names above."""
    reserved = {*FIELDS, *FILTERS, CONFIDENCE, COMMENT, _DETAILS}
    usable = re.fullmatch("[a-z0-9_]{1,100}", criterion) and criterion not in reserved
    return criterion if usable else f"criterion_{compute_digest(criterion)}"


def compute_record_id(item: ReviewItem) -> str:
    """Derived from the text, so that an edited text is a new record and inherits no response.

    Other queues get records of their own, or a fair sample would lose its doubtful answers.
    """
    queue = "marked" if item.picked in _PREDICTED_METHODS else item.picked
    synthetic_labels = {
        name: s.label for name, s in item.suggestions.items() if queue == "synthetic"
    }
    parts = [queue, item.model if item.live else "", item.question, item.text, synthetic_labels]
    # Twice the usual length, since a student chooses the text and a collision would hide one.
    return compute_digest(parts) + compute_digest(parts[::-1])


def to_record(
    item: ReviewItem, questions: Mapping[str, tuple[str, Mapping[str, str]]]
) -> dict[str, Any]:
    """`questions` has each Argilla question's id, and its options by their `normalize_label`."""
    field_texts = {
        "question_text": item.question_text or item.question,
        "reference": item.reference,
        "source": item.source,
        "text": item.text,
        "why": _describe_selection(item),
    }
    confidences = [s.confidence for s in item.suggestions.values() if s.confidence is not None]
    details = item.model_dump(mode="json", exclude=_TEXT_FIELDS, exclude_defaults=True)
    details |= {"labels": dict.fromkeys(item.labels, ()), "worded": bool(item.question_text)}
    metadata = {
        "question": item.question or UNNAMED,
        "picked": item.picked,
        "reason": list(item.reasons) or None,
        "model": f"{item.model} {item.version}".strip() or None,
        CONFIDENCE: min(confidences, default=None),
        _DETAILS: details,
    }
    suggestions = []
    for criterion, suggestion in item.suggestions.items():
        question, options = questions[get_question_name(criterion)]
        value = options[normalize_label(suggestion.label)]
        suggestions.append(
            {"question_id": question, "value": value, "score": suggestion.confidence}
        )
    return {
        "external_id": compute_record_id(item),
        # Argilla puts a field into its page as HTML, scripts and all.
        "fields": {
            name: html.escape(text, quote=False)
            for name, text in field_texts.items()
            if text or name == "text"
        },
        "metadata": {name: value for name, value in metadata.items() if value is not None},
        "suggestions": suggestions,
    }


def from_record(record: Mapping[str, Any]) -> ReviewItem | None:
    """None for a record that someone else added, or whose text was changed on the server."""
    details = (record["metadata"] or {}).get(_DETAILS)
    if not isinstance(details, dict):
        return None
    expected = ["text", "reference", *(["question_text"] if details["worded"] else [])]
    fields = {name: html.unescape(record["fields"].get(name) or "") for name in expected}
    item = ReviewItem.model_validate(details | fields)
    return item if compute_record_id(item) == record["external_id"] else None


def _describe_selection(item: ReviewItem) -> str:
    lines = [_SELECTION_DESCRIPTIONS[item.picked]]
    if item.reasons:
        lines.append(f"Its reasons: {', '.join(item.reasons).replace('_', ' ')}.")
    prefix = "The source is marked" if item.picked == "synthetic" else "Marked as"
    if item.human_labels:
        lines.append(
            f"{prefix} {'; '.join(f'{c}: {label}' for c, label in item.human_labels.items())}."
        )
    lines += [
        f"The model suggests {criterion}: {suggestion.label} ({suggestion.confidence:.0%} sure)."
        for criterion, suggestion in item.suggestions.items()
        if suggestion.confidence is not None
    ]
    return "\n".join(lines)
