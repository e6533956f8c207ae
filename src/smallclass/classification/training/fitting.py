"""Fit and cross-validate a job's questions, with the grader's labels where they help."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np

from smallclass.arrays import Flags, Floats
from smallclass.classification.config import TrainJob
from smallclass.classification.data.dataset import Question
from smallclass.classification.data.diagnostics import Note
from smallclass.classification.training.cross_validation import CrossValidation
from smallclass.classification.training.grading import QuestionGrades
from smallclass.classification.training.learners import build_job_augmenters, build_plans
from smallclass.classification.training.plan import LearnerOutput, TrainingPlan
from smallclass.progress import Progress

RunLearner = Callable[[TrainJob, Sequence[TrainingPlan], Progress, Path], LearnerOutput]


@dataclass(frozen=True)
class Fit:
    validations: dict[str, CrossValidation]
    plans: list[TrainingPlan]
    output: LearnerOutput

    def merge(self, other: Fit) -> Fit:
        return Fit(
            self.validations | other.validations,
            self.plans + other.plans,
            merge_outputs([self.output, other.output]),
        )

    def compute_squared_errors(self, question: Question, rows: Flags) -> Floats:
        """The out-of-fold Brier score of each of the scored marks in `rows`."""
        stages, _ = self.validations[question.name].merge_predictions(
            self.output.split_predictions[question.name]
        )
        predictions, true_labels = stages[0][1], question.true_labels
        targets = np.eye(predictions.probabilities.shape[2])[true_labels]
        errors: Floats = np.square(predictions.probabilities - targets).sum(axis=2)
        return errors[rows[:, None] & (true_labels >= 0) & question.is_scorable[:, None]]


def merge_outputs(outputs: Iterable[LearnerOutput]) -> LearnerOutput:
    """Merge the outputs for disjoint sets of questions."""
    merged = LearnerOutput()
    for output in outputs:
        for field in fields(LearnerOutput):
            values = getattr(merged, field.name)
            add = values.update if isinstance(values, dict) else values.extend
            add(getattr(output, field.name))
    return merged


def plan_training(
    job: TrainJob, questions: Sequence[Question]
) -> tuple[dict[str, CrossValidation], list[TrainingPlan]]:
    slow = any(augmenter.slow for _, augmenter in build_job_augmenters(job))
    validations = {q.name: CrossValidation.from_question(q, job, slow) for q in questions}
    plans = build_plans(
        job,
        questions,
        lambda q: (validations[q.name].splits, q.train_indices),
        fits_final_model=True,
    )
    sizes = ([*map(len, validations[plan.question.name].stages)] for plan in plans)
    return validations, [
        replace(p, scored_split_count=n[0], curve_split_count=sum(n[1:]))
        for p, n in zip(plans, sizes, strict=True)
    ]


def fit_questions(
    job: TrainJob,
    questions: Sequence[Question],
    grades: Mapping[str, QuestionGrades],
    run_learner: RunLearner,
    progress: Progress,
    directory: Path,
) -> Fit:
    """Distil the grader's labels if that lowers the pooled out-of-fold error.

    The grader's labels depend on the examples that it was shown, so those rows neither take part
    in that comparison nor count as evidence for a distilled model.
    """

    def fit_variant(questions: Sequence[Question], name: str) -> Fit:
        validations, plans = plan_training(job, questions)
        (directory / name).mkdir()
        return Fit(validations, plans, run_learner(job, plans, progress, directory / name))

    if not questions:
        return Fit({}, [], LearnerOutput())
    baseline = fit_variant(questions, "baseline")
    counts = {q.name: len(grades[q.name].distilled) for q in questions if q.name in grades}
    if not any(counts.values()):
        return baseline
    distilled = fit_variant(
        [replace(q, synthetic=[*q.synthetic, *grades[q.name].distilled]) for q in questions],
        "distilled",
    )
    gains = np.concatenate(
        [
            baseline.compute_squared_errors(question, ~grades[question.name].is_example)
            - distilled.compute_squared_errors(question, ~grades[question.name].is_example)
            for question in questions
        ]
    )
    is_improvement = gains.sum() > 0
    selected = _exclude_grader_examples(distilled, grades) if is_improvement else baseline
    selected.output.notes += [
        Note("distilled" if is_improvement else "not_distilled", name, detail=f"{count:,} answers")
        for name, count in counts.items()
        if count
    ]
    return selected


def _exclude_grader_examples(fit: Fit, grades: Mapping[str, QuestionGrades]) -> Fit:
    """Discard the out-of-fold predictions of the grader's examples."""
    plans, validations = [], {}
    for plan in fit.plans:
        name = plan.question.name
        # Weights are shared between questions from labelled rows only, so others are unaffected.
        is_example = grades[name].is_example & bool(grades[name].distilled)
        for split, predictions in zip(plan.splits, fit.output.split_predictions[name], strict=True):
            predictions.labels[is_example[split.test]] = -1
        question = replace(plan.question, is_scorable=plan.question.is_scorable & ~is_example)
        plans.append(replace(plan, question=question))
        validations[name] = replace(fit.validations[name], question=question)
        if is_example.any():
            fit.output.notes.append(
                Note("grader_example", name, detail=f"{is_example.sum():,} rows")
            )
    return Fit(validations, plans, fit.output)
