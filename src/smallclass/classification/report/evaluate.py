"""Compare a model's marks with people's, on a file that it was not trained on."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from smallclass.classification.columns import Columns
from smallclass.classification.config import CascadeOptions
from smallclass.classification.data.dataset import Dataset, Question, read_dataset
from smallclass.classification.data.diagnostics import Note
from smallclass.classification.data.labels import Labels
from smallclass.classification.data.reviewed_rows import combine_tables
from smallclass.classification.inference.cascade import apply_grader
from smallclass.classification.inference.model import Model, load
from smallclass.classification.inference.tables import check_one_question
from smallclass.classification.modeling.calibration import ReleaseOutcome
from smallclass.classification.modeling.population import hold_shifted_population
from smallclass.classification.modeling.serialization import SavedQuestion
from smallclass.classification.report.build import build_report
from smallclass.classification.report.questions import ScoredQuestion
from smallclass.classification.report.render import ClassificationReport
from smallclass.classification.report.stages import StageOutcome, build_stage_reports
from smallclass.classification.schema import Answer, Result
from smallclass.errors import NotFoundError, SmallclassError, format_names
from smallclass.evaluation.overlap import estimate_overlap, select_overlapping
from smallclass.evaluation.page import check_report_path
from smallclass.progress import Progress, ignore_progress
from smallclass.tables import TableSource, read_tables
from smallclass.text.words import normalize_text


def evaluate(
    model: Model | str | os.PathLike[str],
    file: TableSource,
    report: str | os.PathLike[str] | None = None,
    *,
    more: Sequence[TableSource] = (),
    agreement: float | None = None,
    overwrite: bool = False,
    progress: Progress = ignore_progress,
    **columns: Any,
) -> ClassificationReport:
    """Columns are named as in training unless given. `report` is the HTML page to write.

    `more` are further files, such as the Moodle grades that go with a file of responses.
    """
    report_path = None if report is None else check_report_path(Path(report), overwrite)
    model = load(model, agreement=agreement)
    options = CascadeOptions.validate_options(
        {name: columns.pop(name) for name in CascadeOptions.model_fields if name in columns}
    )
    dataset = read_evaluation_dataset(model, file, columns, more)
    questions = _match_questions(model, dataset, by_name=bool(columns.get("question")))
    answers = [Answer(text=e.text, question=q.name) for q in questions for e in q.examples]
    rows = [row for question in questions for row in question.rows]
    local_results = model.classify(answers, unit="answer", progress=progress)
    results = apply_grader(model, options, dataset.table, answers, local_results, progress, rows)
    shifted = hold_shifted_population(
        model.artifact, model.get_saved_question, answers, results, local_results
    )
    dataset.notes += [Note("different_population", name) for name in sorted(shifted)]
    texts = {question.name: [e.text for e in question.examples] for question in questions}
    dataset.notes += [Note("seen_before", name) for name in find_seen_questions(model, texts)]
    scored, stages, end = [], [], 0
    for question in questions:
        span = slice(end, end := end + len(question.examples))
        outcome = build_outcome(question, results[span])
        scored.append(ScoredQuestion(question, outcome, {}))
        if options.grader:
            is_graded = np.array([result.stage == "grader" for result in results[span]])
            local_outcome = build_outcome(question, local_results[span])
            stages += [
                StageOutcome(
                    "local", question, local_outcome, question.is_scorable, is_graded & False
                ),
                StageOutcome("both", question, outcome, question.is_scorable, is_graded),
            ]
    evaluation = build_report(model, dataset, scored, "test file")
    evaluation.stages = build_stage_reports(stages)
    if report_path:
        evaluation.write(report_path, overwrite)
    return evaluation


def read_evaluation_dataset(
    model: Model, file: TableSource, columns: dict[str, Any], more: Sequence[TableSource] = ()
) -> Dataset:
    job = model.artifact.manifest.job
    options = Columns.validate_options(columns)
    overrides = options.model_dump(exclude_unset=True)
    expected = [overrides.get("text", job["text"]), *overrides.get("label", model.criteria)]
    tables = read_tables([file, *more], expected, options.encoding)
    for table in tables:
        check_one_question(model, table)
    table = tables[0]
    renamed = ["label"] if table.sheet and "label" in table and len(model.criteria) == 1 else []
    defaults = {
        "text": "text" if job["text"] not in table and "text" in table else job["text"],
        "label": [c for c in model.criteria if c in table] or renamed or model.criteria,
    }
    defaults |= {k: job[k] for k in ("question", "group", "subgroup") if job[k] and job[k] in table}
    if "label_kind" not in overrides:
        defaults |= {key: job[key] for key in ("scale", "tolerance") if job.get(key)}
    if job.get("label_kind") == "codes" and not overrides.keys() & {"scale", "tolerance"}:
        defaults["label_kind"] = "codes"
    same_criteria = overrides.get("label", defaults["label"]) == job["label"]
    if same_criteria and all(name in table for name in job["second_label"]):
        defaults["second_label"] = job["second_label"]
    if len(model.questions) > 1:
        defaults.setdefault("question", "question")
    resolved = Columns.validate_options(defaults | overrides)
    table, corrections = combine_tables(tables, resolved)
    dataset = read_dataset(table, resolved)
    dataset.notes += corrections
    return dataset


def find_seen_questions(model: Model, texts: Mapping[str, Iterable[str]]) -> list[str]:
    """The questions whose `texts` include more training rows than repeated answers explain."""
    overlaps = {}
    for name, question_texts in texts.items():
        evidence = model.get_serialized_question(name).load_evidence()
        if evidence.text_sketch is not None:
            overlaps[name] = estimate_overlap(question_texts, evidence.text_sketch, evidence.copies)
    return select_overlapping(overlaps)


def _match_criterion(model: Model, columns: Sequence[str], column: str) -> str:
    """Columns pair with criteria by name, or in order where there is one for each."""
    by_name = {normalize_text(name): name for name in model.criteria}
    if all(normalize_text(name) in by_name for name in columns):
        return by_name[normalize_text(column)]
    if len(columns) != len(model.criteria):
        raise SmallclassError(
            f"Give one --label for each of {format_names(model.criteria)}, in order."
        )
    return model.criteria[list(columns).index(column)]


def _match_questions(model: Model, dataset: Dataset, by_name: bool) -> list[Question]:
    """The questions that `model` has, with its names for them, their criteria and their labels.

    They are matched by their wording too, unless `by_name`.
    """
    columns = dataset.columns.label
    criterion_names = {column: _match_criterion(model, columns, column) for column in columns}
    matched = []
    for question in dataset.questions:
        try:
            key = model.find_question(question.name, "" if by_name else question.text)
            saved = model.get_saved_question(key)
            criteria = _merge_labels(question, saved, criterion_names, dataset.notes)
        except NotFoundError:
            criteria = {}
        if not criteria:
            numbers = (dataset.table.numbers[row] for row in question.rows)
            dataset.notes += [Note("unknown_question", question.name, row) for row in numbers]
            continue
        examples = [
            replace(e, labels={criterion_names[column]: v for column, v in e.labels.items()})
            for e in question.examples
        ]
        name = saved.name or question.name
        matched.append(replace(question, name=name, criteria=criteria, examples=examples))
    if not matched:
        raise SmallclassError(
            f"{dataset.table.source} has no marks for the model's questions, "
            f"which are {format_names(model.questions)}."
        )
    dataset.columns = dataset.columns.model_copy(update={"label": [*criterion_names.values()]})
    return matched


def _merge_labels(
    question: Question, saved: SavedQuestion, criterion_names: dict[str, str], notes: list[Note]
) -> dict[str, Labels]:
    merged = {}
    for column, labels in question.criteria.items():
        if criterion := saved.criteria.get(criterion_names[column]):
            model_labels = criterion.get_labels()
            merged[criterion_names[column]] = merge_labels(model_labels, labels)
            if new_labels := [label for label in labels.names if model_labels.get_index(label) < 0]:
                detail = f"{column}: {format_names(new_labels)}"
                notes.append(Note("new_label", question.name, detail=detail))
    return merged


def merge_labels(model_labels: Labels, labels: Labels) -> Labels:
    """A model's and a file's labels together. A scale declared for the file takes precedence."""
    return (labels if labels.declared else model_labels).extend(
        [*model_labels.names, *labels.names]
    )


def build_outcome(question: Question, results: Sequence[Result]) -> ReleaseOutcome:
    criteria = question.criteria.items()
    return ReleaseOutcome(
        true_labels=np.where(question.is_scorable[:, None], question.true_labels, -1),
        predicted_labels=np.array(
            [[labels.get_index(r.criteria[n].label) for n, labels in criteria] for r in results]
        ),
        confidence=np.array([[r.criteria[n].confidence for n, _ in criteria] for r in results]),
        released=np.array([not result.needs_review for result in results]),
    )
