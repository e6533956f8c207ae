"""The plain-language conclusions at the top of the report."""

from collections.abc import Iterable, Sequence
from math import log2
from typing import get_args

from smallclass.classification.modeling.release_floors import FAIR_KAPPA
from smallclass.classification.report.data import CriterionReport, Verdict
from smallclass.evaluation.agreement import Agreement

_MIN_ROW_COUNT = 15
_MIN_GAIN_PER_DOUBLING = 0.03


def get_verdict(figures: Agreement, metric: str) -> Verdict:
    """The standard criteria for automated scoring: 0.70, and within 0.10 of a second marker."""
    headline, second_marker = figures.metrics[metric], figures.second_marker
    if headline.value is None or figures.count < _MIN_ROW_COUNT:
        return "unknown"
    degradation = (second_marker.degradation[metric].value or 0) if second_marker else 0
    # The lower bound stops a small sample from passing by chance.
    if headline.value >= 0.7 and (headline.low or 0) >= 0.5 and degradation >= -0.1:
        return "good"
    return "fair" if headline.value >= FAIR_KAPPA else "poor"


def reconcile_verdict(verdict: Verdict, releases_marks: bool) -> Verdict:
    """A question that releases marks is not rejected, and one that releases none is not `good`."""
    if releases_marks:
        return "selective" if verdict in ("unknown", "poor") else verdict
    return "fair" if verdict == "good" else verdict


def get_worst_verdict(verdicts: Iterable[Verdict]) -> Verdict:
    return min(verdicts, key=get_args(Verdict).index)


def advise_on_more_labels(criteria: Sequence[CriterionReport], row_count: int) -> str:
    """Based on the learning curve of the criterion with the lowest agreement."""
    if any(criterion.verdict == "unknown" for criterion in criteria):
        return "Yes: too few answers, or too few kinds, to judge"
    curves = [criterion.learning_curve for criterion in criteria]
    if any(len(curve) < 2 for curve in curves):
        return "No learning curve was measured"
    (min_size, first_score), *_, (max_size, last_score) = min(curves, key=lambda c: c[-1][1])
    gain = (last_score - first_score) / log2(max_size / min_size)
    if last_score >= 0.9:
        return "Little: agreement is already high"
    if gain >= _MIN_GAIN_PER_DOUBLING:
        return f"Yes: each doubling has added about {gain:.2f}"
    return "Probably: too few to see a trend" if row_count < 150 else "Little: the curve is flat"
