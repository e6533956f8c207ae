"""Calibrate trained questions together, and save them as one model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from smallclass.classification.config import Feedback, TrainJob
from smallclass.classification.data.dataset import Question
from smallclass.classification.inference.model import TASK, Model
from smallclass.classification.modeling.calibration import (
    CalibrationParameters,
    OutOfFoldPredictions,
    ReleaseOutcome,
)
from smallclass.classification.modeling.head import HeadSet
from smallclass.classification.modeling.input_checks import InputChecker
from smallclass.classification.modeling.release_policy import QuestionEvidence, fit_release_policy
from smallclass.classification.modeling.serialization import (
    CASCADE_PREFIX,
    ClassifierContent,
    SavedCriterion,
    SavedQuestion,
    SerializedQuestion,
    build_question_tensors,
    collect_model_tensors,
)
from smallclass.classification.training.cascade import FittedCascade
from smallclass.store import save_model


@dataclass(frozen=True)
class TrainedQuestion:
    question: Question
    head_set: HeadSet
    input_checker: InputChecker
    evidence: OutOfFoldPredictions
    feedback: Feedback
    cascade: FittedCascade | None = None


def calibrate_and_save(
    out: Path,
    job: TrainJob,
    trained: Sequence[TrainedQuestion],
    encoders: Mapping[str, Path],
    retained: Sequence[SerializedQuestion],
    previous: Model | None,
) -> list[ReleaseOutcome]:
    """Retained questions add out-of-fold predictions to the pool and keep their calibration."""
    pool = [QuestionEvidence.from_question(q.question, q.evidence, job.no_credit) for q in trained]
    pool += [QuestionEvidence.from_saved(q.saved, q.load_evidence()) for q in retained]
    fitted = fit_release_policy(pool, job.agreement)
    new = [
        _serialize_question(job, trained_question, calibrations)
        for trained_question, (calibrations, _) in zip(trained, fitted, strict=False)
    ]
    questions = [*retained, *new]
    directories = (
        {key: e.directory for key, e in previous.artifact.encoders.items()} if previous else {}
    )
    directories |= encoders
    criteria = [
        *(name for retained_question in retained for name in retained_question.saved.criteria),
        *job.label,
    ]
    content = ClassifierContent(
        unit=job.unit,
        criteria=list(dict.fromkeys(criteria)),
        questions=[question.saved for question in questions],
    )
    options = job.to_manifest()
    if previous:
        options["questions"] = previous.artifact.manifest.job["questions"] | options["questions"]
    save_model(
        out,
        task=TASK,
        job=options,
        content=content.model_dump(mode="json"),
        tensors=collect_model_tensors(questions),
        encoders={directories[key] for question in questions for key in question.saved.encoders},
    )
    return [outcome for _, outcome in fitted]


def _serialize_question(
    job: TrainJob,
    trained_question: TrainedQuestion,
    calibrations: Mapping[str, CalibrationParameters],
) -> SerializedQuestion:
    question, head_set = trained_question.question, trained_question.head_set
    tensors = build_question_tensors(
        question.criteria, head_set, trained_question.input_checker, trained_question.evidence
    )
    cascade = trained_question.cascade
    if cascade and cascade.predictions:
        tensors |= cascade.predictions.to_tensors(CASCADE_PREFIX)
    criteria = {
        name: SavedCriterion(
            labels=labels.names,
            kind=head_set.heads[name].kind,
            blocks=list(head_set.heads[name].weights),
            values=labels.values,
            declared=labels.declared,
            no_credit=labels.find_no_credit(job.no_credit),
            feedback=trained_question.feedback[name],
            calibration=calibrations[name],
        )
        for name, labels in question.criteria.items()
    }
    saved = SavedQuestion(
        name=question.name,
        encoders=head_set.encoders,
        extractors=head_set.describe_extractors(),
        criteria=criteria,
        statistics=trained_question.input_checker.statistics,
        agreement=job.agreement,
        hedges=job.hedges,
        tensors=list(tensors),
        cascade=cascade.saved if cascade else None,
    )
    return SerializedQuestion(saved, tensors.__getitem__)
