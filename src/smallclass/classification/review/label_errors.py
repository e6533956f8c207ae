"""Suspected label errors: training rows whose out-of-fold prediction differs from their label."""

from collections.abc import Sequence

import numpy as np

from smallclass.arrays import Floats, Integers
from smallclass.classification.columns import Columns
from smallclass.classification.data.dataset import Question, read_dataset
from smallclass.classification.data.reviewed_rows import combine_tables
from smallclass.classification.inference.model import Model
from smallclass.classification.review.items import ReviewItem, Suggestion, build_item_template
from smallclass.errors import SmallclassError
from smallclass.tables import TableSource, read_tables

_MIN_CONFIDENCE = 0.6


def score_label_errors(
    true_labels: Integers, predicted_labels: Integers, confidence: Floats, ordered: bool
) -> Floats:
    """(rows,). Positive where a wrong prediction is confident, or off by 2 steps or more."""
    distance = (
        np.abs(true_labels - predicted_labels) if ordered else true_labels != predicted_labels
    )
    error_scores: Floats = (
        distance * confidence * ((confidence >= _MIN_CONFIDENCE) | (distance > 1))
    )
    return error_scores


def build_label_error_items(
    model: Model, files: Sequence[TableSource], count: int, encoding: str | None = None
) -> list[ReviewItem]:
    """At most `count` for each question, the most suspect first."""
    job = model.artifact.manifest.job
    columns = Columns.validate_options(
        {name: job[name] for name in Columns.model_fields if name in job}
    )
    table, _ = combine_tables(read_tables(files, [columns.text, *columns.label], encoding), columns)
    questions = read_dataset(table, columns).questions
    return [
        item for question in questions for item in _build_question_items(model, question, count)
    ]


def _build_question_items(model: Model, question: Question, count: int) -> list[ReviewItem]:
    saved = model.get_saved_question(question.name)
    evidence = model.get_serialized_question(saved.name).load_evidence()
    if not np.array_equal(evidence.true_labels, question.true_labels):
        raise SmallclassError(
            f"These are not the rows that {model.name!r} learned question {question.name!r} from. "
            "Name the files that it was trained on, in the same order, or train it again."
        )
    error_scores = np.zeros(len(question.examples))
    suggestions: list[dict[str, Suggestion]] = [{} for _ in question.examples]
    for index, (name, criterion) in enumerate(saved.criteria.items()):
        rows = np.flatnonzero(
            (evidence.true_labels[:, index] >= 0) & (evidence.predicted_labels[:, index] >= 0)
        )
        true_labels = evidence.true_labels[rows, index]
        predicted_labels = evidence.predicted_labels[rows, index]
        confidence = criterion.calibration.compute_out_of_fold_confidence(evidence, index)[rows]
        criterion_scores = score_label_errors(
            true_labels, predicted_labels, confidence, criterion.kind == "scale"
        )
        error_scores[rows] = np.maximum(error_scores[rows], criterion_scores)
        for index_in_rows in np.flatnonzero(criterion_scores):
            label = criterion.labels[predicted_labels[index_in_rows]]
            suggestions[rows[index_in_rows]][name] = Suggestion(
                label=label, confidence=confidence[index_in_rows]
            )
    template, items = build_item_template(model, saved), []
    for row in np.argsort(-error_scores, kind="stable")[
        : min(count, np.count_nonzero(error_scores))
    ]:
        example = question.examples[row]
        current_labels = {name: Suggestion(label=label) for name, label in example.labels.items()}
        details = {"picked": "suspect", "text": example.text, "human_labels": dict(example.labels)}
        details |= {"reference": next(iter(question.references), template.reference)}
        items.append(
            template.model_copy(update=details | {"suggestions": current_labels | suggestions[row]})
        )
    return items
