"""The local model, the grader and their cascade, side by side on the same held-out answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import BaseModel

from smallclass.arrays import Flags
from smallclass.classification.data.dataset import Question
from smallclass.classification.modeling.calibration import (
    ReleaseOutcome,
    build_tolerance_matrix,
)
from smallclass.evaluation.intervals import Estimate, estimate_proportion

Stage = Literal["local", "grader", "both"]

_STAGE_NAMES = {"local": "Local model", "grader": "Grader alone", "both": "Both"}


class StageReport(BaseModel):
    stage: Stage
    answers: int
    agreement: Estimate
    """Over all marks, within the tolerance."""
    released: float
    released_agreement: Estimate
    calls: float
    """The proportion of answers that go to the grader."""

    @property
    def title(self) -> str:
        return _STAGE_NAMES[self.stage]

    def __str__(self) -> str:
        line = f"{self.title}: {self.agreement:.0%} agreement, {self.released:.0%} released"
        if self.released_agreement.value is not None:
            line += f" at {self.released_agreement:.0%}"
        return f"{line}, {self.calls:.0%} sent to the grader."


@dataclass(frozen=True)
class StageOutcome:
    """One stage's outcome for one question. Only `rows` are scored."""

    stage: Stage
    question: Question
    outcome: ReleaseOutcome
    rows: Flags
    sent: Flags
    """The rows that go to the grader."""


def combine_outcomes(local: ReleaseOutcome, stacked: ReleaseOutcome) -> ReleaseOutcome:
    """The cascade: the `local` mark where it is released, and otherwise the `stacked` one."""
    is_local = local.released[:, None]
    return ReleaseOutcome(
        local.true_labels,
        np.where(is_local, local.predicted_labels, stacked.predicted_labels),
        np.where(is_local, local.confidence, stacked.confidence),
        local.released | stacked.released,
    )


def build_stage_reports(outcomes: Sequence[StageOutcome]) -> list[StageReport]:
    reports = []
    for stage in dict.fromkeys(outcome.stage for outcome in outcomes):
        selected = [outcome for outcome in outcomes if outcome.stage == stage]
        agrees, released = np.hstack([_score_marks(outcome) for outcome in selected])
        sent = np.concatenate([outcome.sent[outcome.rows] for outcome in selected])
        if len(agrees):
            reports.append(
                StageReport(
                    stage=stage,
                    answers=len(sent),
                    agreement=estimate_proportion(agrees.sum(), len(agrees)),
                    released=released.mean(),
                    released_agreement=estimate_proportion(
                        agrees[released].sum(), released.sum(), "none released"
                    ),
                    calls=sent.mean(),
                )
            )
    return reports


def _score_marks(item: StageOutcome) -> Flags:
    """(2, marks): whether each mark agrees with the person's, and whether it is released."""
    outcome, columns = item.outcome, []
    for index, labels in enumerate(item.question.criteria.values()):
        true_labels, predicted = outcome.true_labels[:, index], outcome.predicted_labels[:, index]
        agrees = build_tolerance_matrix(labels, item.question.tolerance)[true_labels, predicted]
        scored = item.rows & (true_labels >= 0) & (predicted >= 0)
        columns.append(np.stack([agrees, outcome.released])[:, scored])
    return np.hstack(columns)
