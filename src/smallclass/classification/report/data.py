"""The report's figures. They are saved as JSON under these names."""

from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, Field

from smallclass.arrays import Integers
from smallclass.classification.report.stages import StageReport
from smallclass.evaluation.agreement import Agreement
from smallclass.evaluation.intervals import Estimate, estimate_proportion
from smallclass.evaluation.page import Page

Verdict = Literal["unknown", "poor", "selective", "fair", "good"]
Method = Literal["cross-validation", "test file"]

VERDICTS = {
    "good": "Yes",
    "fair": "As a second opinion",
    "selective": "Only its released marks",
    "poor": "Not yet",
    "unknown": "Cannot tell",
}


class Release(BaseModel):
    count: int
    released: int
    agreement: Estimate
    """Among the released marks."""

    @classmethod
    def from_counts(cls, counts: Integers | int) -> Self:
        """`counts` are the numbers of scored, released, and released agreeing marks."""
        count, released, agreeing = np.broadcast_to(counts, 3).tolist()
        agreement = estimate_proportion(agreeing, released, "none released")
        return cls(count=count, released=released, agreement=agreement)


class AgreementLevel(BaseModel):
    """What the model would release at one value of `--agreement`."""

    agreement_asked: float
    released: float
    """The proportion of answers."""
    agreement: Estimate


class SuspectedLabelError(BaseModel, validate_by_name=True, serialize_by_alias=True):
    row: int
    text: str
    human_label: str = Field(alias="given")
    predicted: str
    confidence: float


class CriterionReport(BaseModel, validate_by_name=True, serialize_by_alias=True):
    name: str
    headline: Literal["qwk", "kappa"]
    verdict: Verdict
    undefined_reason: str | None = Field(None, alias="why_not")
    """Why there are no figures."""
    figures: Agreement | None = None
    within_tolerance: Estimate | None = None
    by_label: dict[str, Release] = {}
    learning_curve: list[tuple[int, float]] = []
    suspects: list[SuspectedLabelError] = []


class QuestionReport(BaseModel):
    name: str
    text: str
    answers: int
    verdict: Verdict
    review_share: float
    more_labels: str
    release: Release
    criteria: list[CriterionReport]


class NoteGroup(BaseModel):
    kind: str
    count: int
    rows: dict[str, list[int]]
    details: dict[str, list[str]]
    """Both by question."""


class Retraining(BaseModel):
    """Agreement on the same held-out rows, without and with the picked rows."""

    marks: int
    before: Estimate
    after: Estimate
    change: Estimate


class StepReport(BaseModel):
    """A step of augmentation, scored on the same held-out rows as the model."""

    name: str
    against: str
    """The step that it is compared with. Blank for `none`."""
    rows: int
    """How many a fold trained on, over all questions."""
    agreement: float
    """QWK or kappa, as the mean over questions and criteria."""
    change: Estimate
    f1: dict[str, dict[str, tuple[float, float]]]
    """Before and after, by criterion and label."""
    choices: dict[str, int]
    """What the step decided for the saved model, and for how many questions."""

    @property
    def choice_summary(self) -> str:
        return ", ".join(f"{choice} ({count})" for choice, count in self.choices.items())


class ReportData(Page):
    model: str
    version: str
    file: str
    method: Method
    agreement_asked: float
    tolerance: float = 0
    """Marks that differ by at most this much agree, in every figure about released marks."""
    releases: bool
    """Whether the model lets any mark go out unreviewed."""
    answers: int
    exact_agreement: Estimate
    within_tolerance: Estimate | None = None
    review_share: Estimate
    release: Release
    levels: list[AgreementLevel] = []
    by_label: dict[str, dict[str, Release]]
    audit: Estimate
    """How often reviewers agreed with a random sample of the marks released in use."""
    retraining: Retraining | None
    calibration_error: Estimate
    reliability: list[tuple[int, float, float]]
    """Marks, mean confidence and agreement, for each band of confidence."""
    coverage: list[tuple[float, float]]
    """Agreement among the most confident share of the marks."""
    questions: list[QuestionReport]
    notes: list[NoteGroup]
    software: dict[str, str]
    augmentation: list[StepReport] = []
    stages: list[StageReport] = []
    """Where there is a grader."""
    tag: str | None = None
    page: str | None = None

    @property
    def promise_missed(self) -> bool:
        """Whether the released marks agreed less often than was requested."""
        agreement = self.release.agreement.value
        return agreement is not None and agreement < self.agreement_asked - 1e-9

    @property
    def promise(self) -> str:
        """What happens without a person, in a few sentences."""
        requested, agreement = f"{self.agreement_asked:.0%}", self.release.agreement
        if not self.releases:
            return (
                f"Every answer still needs a person: there is too little evidence that any marks "
                f"reach the {requested} agreement asked for. Mark more answers, or lower "
                "--agreement."
            )
        if agreement.value is None:
            return f"Nearly every answer still needs a person, to reach {requested} agreement."
        within = f" (within {self.tolerance:g})" if self.tolerance else ""
        summary = (
            f"About {self.review_share:.0%} of answers still need a person. The marks released "
            f"without review agreed with people{within} {agreement:.0%} of the time "
            f"(likely {agreement.low:.0%} to {agreement.high:.0%}); {requested} was asked for."
        )
        if not self.promise_missed:
            return summary
        cause = f"With {self.release.released:,} released marks, that may be chance."
        if (agreement.high or 0) < self.agreement_asked:
            cause = (
                "That is more than chance explains, and usually means another marker, standard or "
                "class. Train on marks like these, or raise --agreement."
            )
        context = "on this file" if self.method == "test file" else "in cross-validation"
        result = f"{agreement:.1%} against {requested}"
        return f"The promise was missed {context}: {result}. {cause} {summary}"

    @property
    def review_findings(self) -> list[str]:
        """What the reviewed rows show, if there are any."""
        lines = []
        if self.audit.high is not None:
            status = "broken" if self.audit.high < self.agreement_asked else "not contradicted"
            lines.append(
                f"Audit: reviewers agreed with {self.audit:.0%} of the released marks that they "
                f"checked (likely {self.audit.low:.0%} to {self.audit.high:.0%}), so the promise "
                f"of {self.agreement_asked:.0%} is {status}."
            )
        if (retraining := self.retraining) and retraining.change.low is not None:
            is_transfer = any(note.kind == "transferred" for note in self.notes)
            origin = "other language's" if is_transfer else "reviewed"
            lines.append(
                f"On the same {retraining.marks} held-out marks, agreement was "
                f"{retraining.before:.0%} before the {origin} rows and {retraining.after:.0%} "
                f"after (likely change {retraining.change.low:+.0%} to "
                f"{retraining.change.high:+.0%})."
            )
        return lines
