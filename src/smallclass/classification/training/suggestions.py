"""Questions with a reference or rubric but no labelled answer. All their marks are held."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from smallclass.augmentation.base import Example
from smallclass.classification.config import TrainJob
from smallclass.classification.data.dataset import Dataset, Question
from smallclass.classification.data.diagnostics import Note
from smallclass.classification.modeling.head import Head, HeadSet
from smallclass.classification.training.cross_validation import CrossValidation
from smallclass.classification.training.fitting import Fit
from smallclass.classification.training.plan import LearnerOutput, TrainingPlan
from smallclass.classification.training.zero_shot import ZeroShotFitter
from smallclass.errors import SmallclassError
from smallclass.text.language import detect_languages
from smallclass.text.words import normalize_text


def fit_suggestions(job: TrainJob, dataset: Dataset, excluded: Collection[str]) -> Fit:
    """Fit the dataset's unlabelled questions, except those whose normalised name is `excluded`.

    A question that cannot be fitted is left out, and the dataset's notes give the cause.
    """
    fit = Fit({}, [], LearnerOutput())
    candidates = [
        question
        for question in dataset.unlabelled_questions
        if normalize_text(question.name) not in excluded and _has_reference_or_rubric(job, question)
    ]
    if not candidates:
        return fit
    languages = detect_languages(
        [t for q in candidates for t in (*q.references, *q.unlabelled_texts)]
    )
    fitter = ZeroShotFitter(job, dataset.questions, languages)
    for candidate in candidates:
        try:
            head_set = fitter.fit(candidate)
        except SmallclassError as error:
            if not (dataset.questions or job.grader):
                raise
            head_set = None
            dataset.notes.append(Note("no_marks", candidate.name, detail=str(error)))
        if head_set is None and not job.grader:
            continue
        question, head_set = _complete_question(job, fitter, candidate, head_set)
        name, no_rows = question.name, np.zeros(0, dtype=int)
        fit.validations[name] = CrossValidation(question, np.zeros(1, dtype=int), [[]], [])
        fit.plans.append(TrainingPlan(question, languages, [], [], no_rows, True))
        fit.output.split_predictions[name], fit.output.head_sets[name] = [], head_set
        dataset.notes = [n for n in dataset.notes if (n.kind, n.question) != ("no_marks", name)]
        dataset.notes.append(Note("suggestions_only", name))
    fit.output.encoders = {key: encoder.directory for key, encoder in fitter.loaded.values()}
    return fit


def _has_reference_or_rubric(job: TrainJob, question: Question) -> bool:
    options = job.get_question_options(question.name)
    has_descriptions = bool(job.describe or options.describe)
    return bool(question.references or options.statements or (job.grader and has_descriptions))


def _complete_question(
    job: TrainJob, fitter: ZeroShotFitter, question: Question, head_set: HeadSet | None
) -> tuple[Question, HeadSet]:
    """Give `question` its labels, and one unlabelled example so that it has an evidence row."""
    head_set, criteria = head_set or HeadSet([], {}), fitter.get_criteria(question)
    if job.grader:
        # Where entailment has no suggestion, a uniform head leaves the choice to the grader.
        for name, labels in criteria.items():
            uniform = Head.from_softmax_layer(labels.names, {}, np.zeros(len(labels.names)))
            head_set.heads.setdefault(name, uniform)
    completed = replace(
        question,
        criteria={name: labels for name, labels in criteria.items() if name in head_set.heads},
        examples=[Example(next(iter(question.references), question.wording), {}, 0)],
        groups=np.zeros(1, dtype=int),
        is_scorable=np.zeros(1, dtype=bool),
        is_test_only=np.zeros(1, dtype=bool),
    )
    return completed, head_set
