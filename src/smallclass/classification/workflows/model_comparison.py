"""Score two models on the same test rows: those that neither trained on and neither selected."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from smallclass.arrays import Flags, Integers
from smallclass.classification.data.dataset import Question
from smallclass.classification.inference.model import Model
from smallclass.classification.modeling.calibration import (
    build_tolerance_matrix,
)
from smallclass.classification.report.evaluate import (
    find_seen_questions,
    merge_labels,
    read_evaluation_dataset,
)
from smallclass.classification.schema import Result
from smallclass.errors import NotFoundError, SmallclassError, format_names
from smallclass.evaluation.metrics import compute_confusion_matrix, compute_metrics
from smallclass.evaluation.overlap import measure_overlap, select_overlapping
from smallclass.progress import Progress
from smallclass.tables import Table, TableSource, read_tables
from smallclass.text.words import normalize_text


@dataclass(frozen=True)
class PairedScores:
    """One criterion of one question. Each array has a row for the old model and one for the new."""

    question: str
    criterion: str
    kappas: list[float]
    errors: Integers
    """Each mark's distance from the person's in steps of the scale; 0 within the tolerance."""
    released: Flags


@dataclass
class ModelComparison:
    scores: list[PairedScores] = field(default_factory=list)
    answer_count: int = 0
    excluded: Counter[str] = field(default_factory=Counter)
    """Numbers of answers, by a description of why they were excluded."""


def compare_models(
    old: Model,
    new: Model,
    test: TableSource,
    trained_on: Sequence[TableSource],
    encoding: str | None,
    progress: Progress,
) -> ModelComparison:
    comparison, questions = ModelComparison(), []
    for question in read_evaluation_dataset(new, test, {"encoding": encoding}).questions:
        try:
            name = new.get_saved_question(new.find_question(question.name, question.text)).name
            old.find_question(name, question.text)
        except NotFoundError:
            comparison.excluded["to a question that a model lacks"] += len(question.examples)
            continue
        examples = [
            e for e, is_fair in zip(question.examples, question.is_scorable, strict=True) if is_fair
        ]
        comparison.excluded["that were not picked at random"] += int((~question.is_scorable).sum())
        questions.append(replace(question, name=name, examples=examples))
    tables = read_tables(trained_on, [new.artifact.manifest.job["text"]], encoding)
    unseen = _remove_training_rows(new, questions, tables)
    for before, after in zip(questions, unseen, strict=True):
        comparison.excluded["that are training rows"] += len(before.examples) - len(after.examples)
    texts = {question.name: [e.text for e in question.examples] for question in unseen}
    for model in (old, new):
        if names := find_seen_questions(model, texts):
            raise SmallclassError(
                f"The test has many rows that version {model.version} of {model.name!r} was "
                f"trained on, in {format_names(name or 'its question' for name in names)}. Use "
                "other answers, or name the training files with --trained-on to leave them out."
            )
    for completed_count, question in enumerate(unseen, 1):
        if scores := list(_score_question(old, new, question)):
            comparison.scores += scores
            comparison.answer_count += len(question.examples)
        progress("Comparing", completed_count, len(unseen))
    comparison.excluded = +comparison.excluded
    return comparison


def _remove_training_rows(
    model: Model, questions: Sequence[Question], tables: Sequence[Table]
) -> list[Question]:
    """Remove rows with a text from `tables`, but only where chance does not explain their number.

    Frequent answers occur in any two samples, and removing them would hide the costliest errors.
    """
    job, texts = model.artifact.manifest.job, defaultdict(list)
    for table in tables:
        names = table.get_optional_column(None, job["question"] or "question", "")
        for name, text in zip(names, table.get_column(job["text"], "--trained-on"), strict=True):
            texts[normalize_text(name) if len(model.questions) > 1 else ""].append(text)
    training_texts = {
        q.name: texts[""] + (texts[normalize_text(q.name)] if q.name else []) for q in questions
    }
    overlapping = select_overlapping({
        q.name: measure_overlap((e.text for e in q.examples), training_texts[q.name])
        for q in questions
        if training_texts[q.name]
    })  # fmt: skip
    seen = {(name, normalize_text(text)) for name in overlapping for text in training_texts[name]}
    return [
        replace(q, examples=[e for e in q.examples if (q.name, normalize_text(e.text)) not in seen])
        for q in questions
    ]


def _score_question(old: Model, new: Model, question: Question) -> Iterator[PairedScores]:
    answers = [{"text": example.text} for example in question.examples]
    keys = {model: model.find_question(question.name, question.text) for model in (old, new)}
    results = [model.classify(answers, keys[model], unit="answer") for model in (old, new)]
    for name, labels in question.criteria.items():
        saved = [m.get_saved_question(keys[m]).criteria.get(name) for m in (old, new)]
        rows = [row for row, example in enumerate(question.examples) if name in example.labels]
        if rows and saved[0] and saved[1]:
            for criterion in (saved[0], saved[1]):
                labels = merge_labels(criterion.get_labels(), labels)
            yield _score_criterion(
                replace(
                    question, criteria={name: labels}, examples=[question.examples[r] for r in rows]
                ),
                [[model_results[row] for row in rows] for model_results in results],
                is_scale="scale" in (saved[0].kind, saved[1].kind),
            )


def _score_criterion(
    question: Question, results: list[list[Result]], is_scale: bool
) -> PairedScores:
    """`question` has one criterion. `results` are the old model's, then the new one's."""
    ((name, labels),) = question.criteria.items()
    true_labels, label_count = question.true_labels[:, 0], len(labels.names)
    predicted = np.array([[labels.get_index(r.criteria[name].label) for r in rs] for rs in results])
    values = labels.values if is_scale else None
    metrics = [
        compute_metrics(compute_confusion_matrix(true_labels, row.clip(min=0), label_count), values)
        for row in predicted
    ]
    agrees = build_tolerance_matrix(labels, question.tolerance)[predicted, true_labels]
    agrees &= predicted >= 0
    return PairedScores(
        question.name,
        name,
        # Kappa is undefined only where the model and the person both give one constant label.
        [float(np.nan_to_num(m.get("qwk", m["kappa"]), nan=1)) for m in metrics],
        np.abs(predicted - true_labels).clip(max=1 if values is None else None) * ~agrees,
        np.array([[not result.needs_review for result in rs] for rs in results]),
    )
