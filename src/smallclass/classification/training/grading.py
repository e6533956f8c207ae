"""Have the job's grader label the training file's answers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from smallclass.arrays import Flags, Floats, Integers
from smallclass.augmentation.base import Example
from smallclass.augmentation.generation.client import GeneratorClient
from smallclass.classification.config import TrainJob
from smallclass.classification.data.dataset import Dataset, Question
from smallclass.classification.data.diagnostics import Note
from smallclass.classification.data.rubric import describe_criteria
from smallclass.classification.inference.cascade import build_submissions, match_grades
from smallclass.classification.inference.grading_tasks import compute_task_digest
from smallclass.classification.training.weighted_rows import DISTILLED
from smallclass.errors import SmallclassError
from smallclass.evaluation.splits import create_rng
from smallclass.graders.base import Grader, GradingTask, build_grader
from smallclass.progress import Progress
from smallclass.text.language import detect_languages
from smallclass.text.words import normalize_text

MAX_DISTILLED_ROWS = 1000
"""For each question."""


@dataclass(frozen=True)
class QuestionGrades:
    """The grader's output for one question. Arrays have a row for each labelled example."""

    fingerprint: str
    task: GradingTask
    task_digest: str | None
    labels: Integers
    """(rows, criteria) label indices, or -1."""
    probabilities: Floats
    """(rows, criteria) stated probabilities, or NaN."""
    suspicious: Flags
    is_example: Flags
    """The rows that the grader was, or may have been, shown with their labels."""
    distilled: list[Example]
    """Unlabelled answers with the grader's labels."""


def collect_grades(
    job: TrainJob, dataset: Dataset, questions: Sequence[Question], progress: Progress
) -> dict[str, QuestionGrades]:
    """By question name. Rows without a usable grade are added to the dataset's notes."""
    if job.grader is None:
        return {}
    grader, client = build_grader(job.grader), GeneratorClient.from_options(job, progress)
    is_example = [_select_example_rows(grader, question, job.seed) for question in questions]
    labelled = [
        np.flatnonzero(q.is_scorable & ~s) for q, s in zip(questions, is_example, strict=True)
    ]
    unlabelled = [_select_unlabelled_rows(job, question) for question in questions]
    labelled_count = sum(map(len, labelled))
    # Calibration takes precedence. Distillation uses the calls that the cap leaves.
    row_limit = max(map(len, unlabelled), default=0)

    def count_calls() -> int:
        distilled_count = sum(min(len(rows), row_limit) for rows in unlabelled)
        return grader.count_calls(labelled_count + distilled_count)

    while row_limit and count_calls() > job.max_calls:
        row_limit -= 1
    client.expect(count_calls())
    grades = {
        question.name: _grade_question(
            job, dataset, question, grader, client, is_example[index], unlabelled[index][:row_limit]
        )
        for index, question in enumerate(questions)
    }
    if labelled_count and not any(g.distilled or (g.labels >= 0).any() for g in grades.values()):
        raise SmallclassError(
            f"The grader gave none of the answers in {dataset.table.source} one of their "
            "question's labels. Check --grader, or train without it."
        )
    return grades


def _select_example_rows(grader: Grader, question: Question, seed: int) -> Flags:
    """Whole groups, cycling through the labels. Rows that cannot be scored are taken first."""
    labelled = [row for row in question.train_indices if question.examples[row].labels]
    candidates = create_rng(seed, "grader", question.name).permutation(labelled)
    label_counts: Counter[bytes] = Counter()
    priorities = {}
    for row in candidates.tolist():
        label_counts[key := question.true_labels[row].tobytes()] += 1
        # Two examples of every label come first. The rest keep the labels' frequencies.
        priorities[row] = (min(label_counts[key], 3), bool(question.is_scorable[row]))
    is_example = np.zeros(len(question.examples), dtype=bool)
    max_count = grader.example_count(len(candidates))
    for row in sorted(priorities, key=priorities.__getitem__):
        extended = is_example | (question.groups == question.groups[row])
        if extended.sum() <= max_count:
            is_example = extended
    return is_example


def _select_unlabelled_rows(job: TrainJob, question: Question) -> list[int]:
    """Table rows with distinct texts that no person has labelled, in random order."""
    if not job.distill or (question.true_labels < 0).all():
        return []
    rows = dict(
        zip(map(normalize_text, question.unlabelled_texts), question.unlabelled_rows, strict=True)
    )
    for example in question.examples:
        rows.pop(normalize_text(example.text), None)
    rng = create_rng(job.seed, "distill", question.name)
    shuffled: list[int] = rng.permutation(list(rows.values())).tolist()
    return shuffled[:MAX_DISTILLED_ROWS]


def _grade_question(
    job: TrainJob,
    dataset: Dataset,
    question: Question,
    grader: Grader,
    client: GeneratorClient,
    is_example: Flags,
    unlabelled_rows: list[int],
) -> QuestionGrades:
    texts = [*(example.text for example in question.examples), *question.unlabelled_texts]
    examples = {
        e.text: e
        for e, is_selected in zip(question.examples, is_example, strict=True)
        if is_selected
    }
    task = GradingTask(
        question=question.name,
        criteria=describe_criteria(job, question),
        question_text=question.wording,
        references=question.references,
        tolerance=question.tolerance,
        language=next(iter(detect_languages(texts)), "en"),
        examples=[replace(example, source=None) for example in examples.values()],
        private=question.private,
    )
    indices = np.flatnonzero(question.is_scorable & ~is_example)
    rows = [*(question.rows[index] for index in indices), *unlabelled_rows]
    column = dataset.table.get_column(job.text)
    submissions = build_submissions(dataset.table, {row: column[row] for row in rows})
    matched = match_grades(grader.grade(task, submissions, client), question.criteria)
    dataset.notes += [
        Note("ungraded", question.name, submission.row_number)
        for submission, is_graded in zip(submissions, matched.is_graded, strict=True)
        if not is_graded
    ]
    shape = (len(is_example), len(question.criteria))
    labels, probabilities = np.full(shape, -1), np.full(shape, np.nan)
    suspicious = np.zeros(len(is_example), dtype=bool)
    labels[indices] = matched.labels[: len(indices)]
    probabilities[indices] = matched.probabilities[: len(indices)]
    suspicious[indices] = matched.suspicious[: len(indices)]
    if (labels >= 0).any():
        # A grader that ran elsewhere has no opinion on the examples that it was shown there.
        is_example = is_example | (question.is_scorable & (labels < 0).all(axis=1))
    distilled = [
        Example(submissions[index].text, matched.get_names(index), None, DISTILLED)
        for index in range(len(indices), len(rows))
        if matched.is_graded[index] and not matched.suspicious[index]
    ]
    has_prompt = bool(task.examples or grader.count_calls(1))
    task_digest = compute_task_digest(task) if has_prompt else None
    return QuestionGrades(
        grader.fingerprint(client),
        task,
        task_digest,
        labels,
        probabilities,
        suspicious,
        is_example,
        distilled,
    )
