"""Train a model: read, learn, cross-validate, calibrate, save and report."""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from smallclass.classification.config import TrainJob
from smallclass.classification.data.dataset import Dataset, build_failure_notes, read_dataset
from smallclass.classification.data.diagnostics import Note
from smallclass.classification.data.reviewed_rows import combine_tables
from smallclass.classification.data.rubric import check_labels, resolve_feedback
from smallclass.classification.inference.grading_tasks import get_task_path, read_tasks, save_tasks
from smallclass.classification.inference.model import TASK, Model, load
from smallclass.classification.modeling.calibration import ReleaseOutcome
from smallclass.classification.modeling.input_checks import fit_input_checker
from smallclass.classification.modeling.presets import is_english
from smallclass.classification.report.build import build_report
from smallclass.classification.report.questions import ScoredQuestion, collect_retained_questions
from smallclass.classification.report.render import ClassificationReport
from smallclass.classification.report.stages import (
    StageOutcome,
    build_stage_reports,
    combine_outcomes,
)
from smallclass.classification.training.augmentation_report import build_step_reports
from smallclass.classification.training.cascade import CascadeInput, fit_cascades
from smallclass.classification.training.fitting import Fit, RunLearner, fit_questions
from smallclass.classification.training.grading import QuestionGrades, collect_grades
from smallclass.classification.training.learners import (
    build_job_augmenters,
    run_learner,
)
from smallclass.classification.training.plan import LearnerOutput, TrainingPlan
from smallclass.classification.training.save import (
    TrainedQuestion,
    calibrate_and_save,
)
from smallclass.classification.training.suggestions import fit_suggestions
from smallclass.classification.training.update import (
    list_labelled_questions,
    select_retained_questions,
)
from smallclass.encoding import single_threaded
from smallclass.errors import SmallclassError, format_names
from smallclass.evaluation.page import check_report_path, get_report_path
from smallclass.progress import Progress, ignore_progress
from smallclass.store import check_destination, lock_model, open_model, save_to_bentoml_store
from smallclass.tables import TableSource, read_tables

MIN_FINETUNE_ROW_COUNT = 1000
"""Labelled rows per question. docs/benchmarks.md has the measurement."""


class TrainedModel(Model):
    """A model that was just trained, with its cross-validation report."""

    report: ClassificationReport

    def __rich__(self) -> object:
        return self.report


def train(
    file: TableSource,
    out: str | os.PathLike[str],
    *,
    progress: Progress = ignore_progress,
    **options: Any,
) -> TrainedModel:
    """Train on a file or a list of dicts. The options are those of `smallclass train`."""
    file_option = {"file": file} if isinstance(file, str | os.PathLike) else {}
    return run_training(
        TrainJob.validate_options({**options, **file_option, "out": out}), file, progress
    )


def read_job_dataset(
    job: TrainJob, source: TableSource | None, require_labels: bool = True
) -> Dataset:
    if source is None:
        raise SmallclassError("Name the file of marked answers, as `file` in a job file.")
    build_job_augmenters(job)
    table, corrections = combine_tables(
        read_tables([source, *job.more], [job.text, *job.label], job.encoding), job
    )
    dataset = read_dataset(table, job, job.questions, require_labels=require_labels)
    dataset.notes += corrections
    if dataset.questions:
        check_labels(job, dataset.questions)
    return dataset


def get_output_directory(job: TrainJob) -> Path:
    if job.out is None:
        raise SmallclassError(
            "Name the model directory to write, with --out or as `out` in a job file."
        )
    check_destination(job.out, TASK)
    return job.out


def run_training(
    job: TrainJob,
    source: TableSource | None,
    progress: Progress,
    learner: RunLearner = run_learner,
) -> TrainedModel:
    """A merge of shards passes a `learner` that returns the shards' output."""
    out = get_output_directory(job)
    report_path = check_report_path(get_report_path(out))
    if job.grader:
        read_tasks(get_task_path(out))  # refuse to replace another program's file
    dataset = read_job_dataset(job, source, require_labels=False)
    existing = load(out) if job.update else None
    if existing:
        select_retained_questions(existing, job, dataset.questions)  # refuse before any work
    suggestions = fit_suggestions(job, dataset, list_labelled_questions(existing))
    questions = [*dataset.questions, *(plan.question for plan in suggestions.plans)]
    if not questions:
        read_dataset(dataset.table, job, job.questions)  # raises with the cause of missing labels
    feedback = resolve_feedback(job, questions)
    grades = collect_grades(job, dataset, questions, progress)
    with single_threaded, ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="smallclass-")))
        fit = fit_questions(job, dataset.questions, grades, learner, progress, directory)
        dataset.notes += _collect_notes(job, dataset, fit.plans, fit.output)
        fit = fit.merge(suggestions)
        trained, curves = [], []
        for plan in fit.plans:
            question, validation = plan.question, fit.validations[plan.question.name]
            stages, before = validation.merge_predictions(
                fit.output.split_predictions[question.name]
            )
            curves.append(({size: stage.labels for size, stage in stages}, before.labels))
            input_checker, evidence = validation.collect_evidence(
                stages[0][1], plan.languages, job.no_credit
            )
            head_set = fit.output.head_sets[question.name]
            trained.append(
                TrainedQuestion(
                    question, head_set, input_checker, evidence, feedback[question.name]
                )
            )
            progress("Checking", len(trained), len(fit.plans))
        if grades:
            trained = _add_cascades(job, fit, trained, grades)
        previous, retained = None, []
        if job.update:
            # Read again under the lock, since another update may have finished meanwhile.
            stack.enter_context(lock_model(out))
            previous = load(out)
            retained = select_retained_questions(previous, job, questions)
        save_tasks(out, {g.task_digest: g.task for g in grades.values() if g.task_digest})
        outcomes = calibrate_and_save(out, job, trained, fit.output.encoders, retained, previous)
        model = TrainedModel(open_model(out))
        scored = [
            ScoredQuestion(trained_question.question, outcome, *others)
            for trained_question, outcome, others in zip(trained, outcomes, curves, strict=False)
        ]
        retained_questions = collect_retained_questions(
            [question.saved for question in retained],
            outcomes[len(trained) :],
            report_path,
            previous.version if previous else "",
        )
        report = build_report(model, dataset, scored, "cross-validation", retained_questions)
        model.report = report
        report.augmentation = build_step_reports(report, questions, fit.output.steps)
        if grades:
            report.stages = build_stage_reports([*_collect_stage_outcomes(trained, outcomes)])
        report.tag = save_to_bentoml_store(out, job.tag) if job.tag else None
        report.write(report_path)
    return model


def _add_cascades(
    job: TrainJob,
    fit: Fit,
    trained: Sequence[TrainedQuestion],
    grades: Mapping[str, QuestionGrades],
) -> list[TrainedQuestion]:
    inputs = []
    for plan, item in zip(fit.plans, trained, strict=True):
        question = item.question
        splits = fit.validations[question.name].stages[0]
        checker = fit_input_checker(question, splits, plan.languages, job.no_credit)
        inputs.append(
            CascadeInput(
                question,
                item.head_set,
                item.evidence,
                grades[question.name],
                job.no_credit,
                checker.flag_out_of_fold,
            )
        )
    cascades = fit_cascades(inputs, job.agreement)
    return [replace(item, cascade=c) for item, c in zip(trained, cascades, strict=True)]


def _collect_stage_outcomes(
    trained: Sequence[TrainedQuestion], outcomes: Sequence[ReleaseOutcome]
) -> Iterator[StageOutcome]:
    for item, local in zip(trained, outcomes, strict=False):
        if item.cascade and (grader := item.cascade.grader_outcome):
            rows, stacked = (grader.predicted_labels >= 0).any(axis=1), item.cascade.outcome
            both = combine_outcomes(local, stacked) if stacked else local
            yield StageOutcome("local", item.question, local, rows, np.zeros_like(rows))
            yield StageOutcome("grader", item.question, grader, rows, rows)
            yield StageOutcome("both", item.question, both, rows, ~local.released & bool(stacked))


def _collect_notes(
    job: TrainJob, dataset: Dataset, plans: Sequence[TrainingPlan], output: LearnerOutput
) -> Iterator[Note]:
    yield from output.notes
    for plan in plans:
        question, name = plan.question, plan.question.name
        for index in output.long_answers.get(name, ()):
            yield Note("windows", name, dataset.table.numbers[question.rows[index]])
        yield from build_failure_notes(dataset, question, output.faults.get(name, ()))
        if not plan.splits:
            yield Note("unchecked", name)
        if not is_english(plan.languages):
            kind = "language" if job.encoder else "multilingual"
            yield Note(kind, name, detail=", ".join(plan.languages))
        if len(question.examples) >= MIN_FINETUNE_ROW_COUNT and job.learner.name == "ridge":
            yield Note("finetune_size", name, detail=f"{len(question.examples):,} answers")
        for (criterion, labels), true_labels in zip(
            question.criteria.items(), question.true_labels.T, strict=True
        ):
            if len(labels.names) == 1:
                yield Note("one_label", name, detail=f"{criterion}: {labels.names[0]!r}")
                continue
            for index in np.flatnonzero(np.bincount(true_labels[true_labels >= 0]) == 1).tolist():
                yield Note("single_example", name, detail=f"{criterion}: {labels.names[index]!r}")
            if labels.is_mixed:
                yield Note(
                    "mixed_labels", name, detail=f"{criterion}: {format_names(labels.names)}"
                )
            ordered = labels.values and len(labels.values) > 2 and job.learner.name == "ridge"
            if ordered and output.head_sets[name].heads[criterion].kind == "names":
                yield Note("codes", name, detail=criterion)
