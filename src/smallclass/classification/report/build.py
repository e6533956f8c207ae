"""Compute a report's figures from people's labels and the model's."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from pathlib import Path

import numpy as np

from smallclass.arrays import Integers
from smallclass.classification.data.dataset import Dataset
from smallclass.classification.data.diagnostics import Note, count_notes
from smallclass.classification.inference.model import Model
from smallclass.classification.report.audit import estimate_audit_agreement
from smallclass.classification.report.data import (
    AgreementLevel,
    Method,
    NoteGroup,
    Release,
    Retraining,
)
from smallclass.classification.report.questions import (
    QuestionMarks,
    QuestionReporter,
    RetainedQuestion,
    ScoredQuestion,
)
from smallclass.classification.report.render import ClassificationReport
from smallclass.evaluation.calibration import compute_calibration_error, compute_reliability
from smallclass.evaluation.intervals import Estimate, estimate_mean, estimate_proportion

__all__ = ["ScoredQuestion", "build_report"]

_COVERAGE_POINT_COUNT = 25
_MIN_COVERAGE_MARKS = 5
_NO_MARKS = "no mark could be checked"


def build_report(
    model: Model,
    dataset: Dataset,
    scored: Sequence[ScoredQuestion],
    method: Method,
    retained: Sequence[RetainedQuestion] = (),
) -> ClassificationReport:
    """The `retained` questions of an update are listed after the `scored` ones."""
    reporter = QuestionReporter(model, dataset)
    marks = [question.marks for question in scored] + [question.marks for question in retained]
    questions = [*map(reporter.report_scored, scored), *map(reporter.report_retained, retained)]
    confidence = np.concatenate([m.outcome.confidence[m.is_scored] for m in marks])
    agrees = np.concatenate([m.agrees[m.is_scored] for m in marks])
    exact_count = sum(int(m.is_exact.sum()) for m in marks)
    released = np.concatenate([m.outcome.released[m.is_scorable] for m in marks])
    cumulative_hits = np.cumsum(agrees[np.argsort(-confidence, kind="stable")])
    sizes = np.unique(np.linspace(0, len(agrees), _COVERAGE_POINT_COUNT + 1).astype(int))
    saved = [model.get_saved_question(question.name) for question in questions]
    calibrations = [c.calibration for question in saved for c in question.criteria.values()]
    tolerance = max(question.question.tolerance for question in scored)
    return ClassificationReport(
        model=model.name,
        version=model.version,
        file=Path(dataset.table.source).name,
        method=method,
        agreement_asked=min(question.agreement for question in saved),
        tolerance=tolerance,
        releases=bool(released.any())
        or any(t is not None for calibration in calibrations for t in calibration.thresholds),
        answers=sum(question.answers for question in questions),
        audit=estimate_audit_agreement(dataset),
        retraining=_compare_retraining(scored),
        exact_agreement=estimate_proportion(exact_count, len(agrees), _NO_MARKS),
        within_tolerance=estimate_proportion(int(agrees.sum()), len(agrees), _NO_MARKS),
        review_share=estimate_proportion(int((~released).sum()), len(released)),
        release=Release.from_counts(sum(m.count_released() for m in marks)),
        levels=list(_summarize_levels(marks)),
        by_label=_summarize_labels(marks),
        calibration_error=Estimate(value=compute_calibration_error(confidence, agrees))
        if len(agrees)
        else Estimate(undefined_reason=_NO_MARKS),
        reliability=compute_reliability(confidence, agrees),
        coverage=[
            (size / len(agrees), cumulative_hits[size - 1] / size)
            for size in sizes[sizes >= _MIN_COVERAGE_MARKS].tolist()
        ],
        questions=questions,
        notes=_group_notes(dataset.notes),
        software={name: version(name) for name in ("smallclass", "onnxruntime", "numpy")}
        | {encoder.spec.name: encoder.spec.graph for encoder in model.artifact.encoders.values()},
    )


def _summarize_levels(marks: Sequence[QuestionMarks]) -> Iterator[AgreementLevel]:
    row_count = sum(int(m.is_scorable.sum()) for m in marks)
    for level in marks[0].outcome.released_by_agreement if row_count else ():
        pairs = [(m, m.outcome.released_by_agreement[level]) for m in marks]
        release = Release.from_counts(sum(m.count_released(released) for m, released in pairs))
        yield AgreementLevel(
            agreement_asked=level,
            released=sum(released[m.is_scorable].sum() for m, released in pairs) / row_count,
            agreement=release.agreement,
        )


def _summarize_labels(marks: Sequence[QuestionMarks]) -> dict[str, dict[str, Release]]:
    totals: dict[str, dict[str, Integers]] = defaultdict(dict)
    for question_marks in marks:
        for index, criterion in enumerate(question_marks.criteria):
            for label, counts in question_marks.count_released_by_label(index).items():
                totals[criterion][label] = totals[criterion].get(label, 0) + counts
    return {
        criterion: {label: Release.from_counts(counts) for label, counts in labels.items()}
        for criterion, labels in totals.items()
    }


def _compare_retraining(scored: Sequence[ScoredQuestion]) -> Retraining | None:
    pairs = [
        np.stack([q.marks.check_agreement(q.before), q.marks.agrees])[
            :, q.marks.is_scored & (q.before >= 0)
        ]
        for q in scored
        if q.before is not None
    ]
    before, after = np.hstack([np.zeros((2, 0)), *pairs])
    if not len(before):
        return None
    return Retraining(
        marks=len(before),
        before=estimate_proportion(before.sum(), len(before)),
        after=estimate_proportion(after.sum(), len(after)),
        change=estimate_mean(after - before, ""),
    )


def _group_notes(notes: Sequence[Note]) -> list[NoteGroup]:
    groups = {
        kind: NoteGroup(kind=kind, count=count, rows={}, details={})
        for kind, count in count_notes(notes).items()
    }
    for note in notes:
        if note.row is None:
            groups[note.kind].details.setdefault(note.question, []).append(note.detail)
        else:
            groups[note.kind].rows.setdefault(note.question, []).append(note.row)
    return list(groups.values())
