"""The change in held-out agreement at each step of augmentation."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from smallclass.arrays import Floats, Integers
from smallclass.classification.data.dataset import Question
from smallclass.classification.report.data import StepReport
from smallclass.classification.report.render import ClassificationReport
from smallclass.classification.training.plan import StepPredictions
from smallclass.evaluation.intervals import BOOTSTRAP_SAMPLES, Estimate, resample_counts
from smallclass.evaluation.metrics import compute_metrics


def build_step_reports(
    report: ClassificationReport,
    questions: Sequence[Question],
    steps: Mapping[str, Sequence[StepPredictions]],
) -> list[StepReport]:
    """Empty if no recipe of `auto` added rows."""
    accumulators: dict[str, _StepAccumulator] = {}
    for question, reported in zip(questions, report.questions, strict=False):
        steps_by_name = {step.name: step for step in steps.get(question.name, ())}
        for name, step in steps_by_name.items():
            accumulator = accumulators.setdefault(name, _StepAccumulator(step.against))
            accumulator.rows += step.rows
            accumulator.choices.update([step.choice] * bool(step.choice))
            before = steps_by_name.get(step.against, step)
            for index, criterion in enumerate(reported.criteria):
                accumulator.add(
                    question,
                    index,
                    criterion.headline,
                    before.labels[:, index],
                    step.labels[:, index],
                )
    reports = [
        accumulator.build_report(name)
        for name, accumulator in accumulators.items()
        if accumulator.scores
    ]
    is_unchanged = list(accumulators)[-1:] == ["auto"] and len({step.rows for step in reports}) == 1
    return [] if is_unchanged else reports


class _StepAccumulator:
    def __init__(self, against: str) -> None:
        self.against, self.rows = against, 0.0
        self.choices: Counter[str] = Counter()
        self.scores: list[tuple[float, float, float]] = []
        """For each criterion: its agreement, the change, and the change's variance."""
        self.labels: dict[str, dict[str, Floats]] = defaultdict(dict)
        """Before and after: twice the hits, and the rows with that true or predicted label."""

    def add(
        self, question: Question, index: int, metric: str, before: Integers, after: Integers
    ) -> None:
        name, labels = list(question.criteria.items())[index]
        used = (question.true_labels[:, index] >= 0) & (before >= 0) & (after >= 0)
        if not used.any():
            return
        triples = np.stack([question.true_labels[used, index], before[used], after[used]])
        distinct_triples, cells, counts = np.unique(
            triples, axis=1, return_inverse=True, return_counts=True
        )
        samples = counts[None].astype(float)
        if (before != after)[used].any():
            resampled = resample_counts(cells, question.groups[used], len(counts))
            samples = np.vstack([samples, resampled[: BOOTSTRAP_SAMPLES // 5]])
        matrices = np.zeros((2, len(samples), len(labels.names), len(labels.names)))
        for matrix, predicted_labels in zip(matrices, distinct_triples[1:], strict=True):
            np.add.at(matrix.transpose(1, 2, 0), (distinct_triples[0], predicted_labels), samples.T)
        old, new = compute_metrics(matrices, labels.values)[metric]
        if np.isfinite(old[0] + new[0]):
            self.scores.append((new[0], new[0] - old[0], float(np.nanvar(new - old))))
        actual = matrices[:, 0]
        parts = np.stack([2 * actual.diagonal(0, 1, 2), actual.sum(axis=1) + actual.sum(axis=2)])
        for label_index, label in enumerate(labels.names):
            self.labels[name][label] = self.labels[name].get(label, 0) + parts[..., label_index]

    def build_report(self, name: str) -> StepReport:
        agreement, change, variance = np.mean(self.scores, axis=0).tolist()
        half_width = 1.96 * (variance / len(self.scores)) ** 0.5
        f1 = {
            criterion: {
                label: tuple((hits / np.maximum(rows, 1)).tolist())
                for label, (hits, rows) in labels.items()
            }
            for criterion, labels in self.labels.items()
        }
        return StepReport(
            name=name,
            against=self.against,
            rows=round(self.rows),
            agreement=agreement,
            change=Estimate(value=change, low=change - half_width, high=change + half_width),
            f1=f1,
            choices=dict(self.choices.most_common()),
        )
