"""Send answers to Argilla for review."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress

from smallclass.classification.inference.model import Model, load
from smallclass.classification.inference.tables import predict_answers, read_answers
from smallclass.classification.modeling.population import hold_shifted_population
from smallclass.classification.report.evaluate import find_seen_questions
from smallclass.classification.review.items import (
    ReviewItem,
    build_item_template,
    build_review_items,
)
from smallclass.classification.schema import Answer
from smallclass.errors import SmallclassError
from smallclass.progress import Progress, ignore_progress
from smallclass.tables import TableSource
from smallclass_argilla.connection import connect
from smallclass_argilla.sending import Destination, PushResult


def push(
    model: Model | str | os.PathLike[str],
    file: TableSource,
    dataset: str,
    *,
    send_all: bool = False,
    audit: float = 0,
    reviewers: int | None = None,
    text: str | None = None,
    question: str | None = None,
    encoding: str | None = None,
    progress: Progress = ignore_progress,
) -> PushResult:
    """Mark a file, and send the answers that need review and a share `audit` of the others."""
    model = load(model)
    table, answers = read_answers(model, file, text, question, encoding)
    if audit:
        _check_audit_file(model, answers)
    template = build_item_template(model, model.content.questions[0])
    cells = {
        role: table.get_optional_column(None, name, "")
        for role, name in template.columns.items()
        if role not in ("text", "question")
    }
    # Connect before predicting, so that an invalid key fails early.
    with connect() as connection:
        destination = Destination(connection, dataset, reviewers)
        results = predict_answers(model, answers, progress=progress)
        hold_shifted_population(model.artifact, model.get_saved_question, answers, results)
        items = [
            item.model_copy(update={role: cell[row] for role, cell in cells.items() if cell[row]})
            for row, prediction in enumerate(zip(answers, results, strict=True))
            for item in build_review_items(model, *prediction, audit, send_all)
        ]
        push_result = _send(destination, items, template, progress)
    unpredicted = (result for result in results if not result.criteria and not result.sentences)
    push_result.unsent = Counter(reason for result in unpredicted for reason in result.reasons)
    return push_result


def _check_audit_file(model: Model, answers: Sequence[Answer]) -> None:
    texts = defaultdict(list)
    for answer in answers:
        with suppress(SmallclassError):  # an unknown question is held, and so never audited
            texts[model.get_saved_question(answer.question).name].append(answer.text)
    if find_seen_questions(model, texts):
        raise SmallclassError(
            "The file has many rows that the model was trained on, "
            "so an audit would overstate its agreement. Remove those rows, or omit --audit."
        )


def push_items(
    items: Sequence[ReviewItem],
    dataset: str,
    template: ReviewItem,
    reviewers: int | None = None,
    progress: Progress = ignore_progress,
) -> PushResult:
    with connect() as connection:
        return _send(Destination(connection, dataset, reviewers), items, template, progress)


def _send(
    destination: Destination, items: Sequence[ReviewItem], template: ReviewItem, progress: Progress
) -> PushResult:
    """With nothing to send, `template` gives the labels for a dataset, so that a pull finds one."""
    if not items and not destination.datasets:
        destination.get_or_create_dataset(template)
    return destination.send(items, progress)
