"""The agreement statistics of one criterion: metrics, a second marker and subgroups."""

from collections.abc import Mapping, Sequence

import numpy as np
from pydantic import BaseModel

from smallclass.arrays import Floats, Integers
from smallclass.evaluation import metrics
from smallclass.evaluation.intervals import (
    Estimate,
    bootstrap,
    build_estimate,
    estimate_mean,
    estimate_proportion,
    resample_counts,
)

METRIC_NAMES = {
    "exact_agreement": "Exact agreement",
    "adjacent_agreement": "Adjacent agreement",
    "kappa": "Kappa",
    "qwk": "QWK",
    "correlation": "Correlation",
    "smd": "SMD",
    "balanced_accuracy": "Balanced accuracy",
    "micro_f1": "Micro-F1",
    "macro_f1": "Macro-F1",
}
_NO_VARIANCE = "one side gave the same label throughout"
_NOT_NUMBERS = "the labels are not numbers"
_MIN_SUBGROUP_SIZE = 10
_MIN_HUMAN_AGREEMENT = {
    "exact_agreement": 0.5,
    "adjacent_agreement": 0.95,
    "qwk": 0.7,
    "correlation": 0.7,
}


class LabelFigures(BaseModel):
    label: str
    count: int
    precision: Estimate
    recall: Estimate
    f1: Estimate
    baseline_f1: float | None


class SecondMarker(BaseModel):
    count: int
    human: dict[str, Estimate]
    degradation: dict[str, Estimate]
    prmse: Estimate


class Subgroup(BaseModel):
    name: str
    count: int
    exact_agreement: Estimate
    qwk: Estimate
    dsm: Estimate


class Agreement(BaseModel):
    count: int
    metrics: dict[str, Estimate]
    baseline: dict[str, float | None]
    """The metrics of the majority-label predictor."""
    kappa_band: str | None
    labels: list[LabelFigures]
    confusion: list[list[int]]
    second_marker: SecondMarker | None = None
    subgroups: list[Subgroup] = []
    flags: list[str] = []


class AgreementAnalysis:
    """A person's labels beside the model's, as indices into `labels`. It needs at least one row."""

    def __init__(
        self,
        labels: Sequence[str],
        values: Sequence[float] | None,
        true_labels: Integers,
        predicted_labels: Integers,
        groups: Integers,
    ) -> None:
        self.labels = labels
        self.true_labels = true_labels
        self.predicted_labels = predicted_labels
        self.groups = groups
        self.values = None if values is None else np.array(values)

    def summarise(self, second: Integers | None, subgroups: Sequence[str] | None) -> Agreement:
        """`second` is -1 where there is no second mark."""
        size = len(self.labels)
        matrix = metrics.compute_confusion_matrix(self.true_labels, self.predicted_labels, size)
        samples = self._resample_matrices(self.true_labels, self.predicted_labels, self.groups)
        majority = metrics.compute_confusion_matrix(
            self.true_labels, self.predicted_labels * 0 + matrix.sum(axis=1).argmax(), size
        )
        estimates = self._estimate_metrics(matrix, samples)
        by_label = metrics.compute_per_label_metrics(matrix)
        by_sample = metrics.compute_per_label_metrics(samples)
        kappa = estimates["kappa"].value
        summary = Agreement(
            count=len(self.true_labels),
            metrics=estimates,
            baseline={
                k: _to_optional(v)
                for k, v in metrics.compute_metrics(majority, self.values).items()
            },
            kappa_band=None if kappa is None else metrics.get_kappa_band(kappa),
            labels=[
                LabelFigures(
                    label=label,
                    count=matrix[index].sum(),
                    precision=estimate_proportion(
                        matrix[index, index],
                        float(matrix[:, index].sum()),
                        "the model never gave it",
                    ),
                    recall=estimate_proportion(
                        matrix[index, index], matrix[index].sum(), "no person gave it"
                    ),
                    f1=build_estimate(
                        by_label["f1"][index], by_sample["f1"][:, index], "nobody gave it"
                    ),
                    baseline_f1=_to_optional(
                        metrics.compute_per_label_metrics(majority)["f1"][index]
                    ),
                )
                for index, label in enumerate(self.labels)
            ],
            confusion=matrix.astype(int).tolist(),
            second_marker=None if second is None else self._compare_second_marker(second),
            subgroups=[] if subgroups is None else self._compare_subgroups(np.array(subgroups)),
        )
        summary.flags = _list_flags(summary)
        return summary

    def _resample_matrices(self, first: Integers, second: Integers, groups: Integers) -> Floats:
        size = len(self.labels)
        samples = resample_counts(first * size + second, groups, size * size).reshape(
            -1, size, size
        )
        # One pseudo-count, spread over all cells, keeps a perfect score from looking certain.
        observed_labels = np.flatnonzero(np.bincount(first, minlength=size))
        pseudo_counts = np.random.default_rng(1).gamma(
            len(observed_labels) ** -2.0, size=(len(samples), *[len(observed_labels)] * 2)
        )
        samples[:, observed_labels[:, None], observed_labels] += pseudo_counts
        return samples

    def _estimate_metrics(
        self, matrix: Floats, samples: Floats, pooled: bool = False
    ) -> dict[str, Estimate]:
        point_estimates, resampled = (
            metrics.compute_metrics(m, self.values, pooled) for m in (matrix, samples)
        )
        return {
            name: build_estimate(float(point_estimates[name]), resampled[name], _NO_VARIANCE)
            if name in point_estimates
            else Estimate(undefined_reason=_NOT_NUMBERS)
            for name in METRIC_NAMES
        }

    def _compare_labels(
        self, rows: Integers, other: Integers, pooled: bool = False
    ) -> dict[str, Estimate]:
        matrix = metrics.compute_confusion_matrix(
            self.true_labels[rows], other[rows], len(self.labels)
        )
        samples = self._resample_matrices(self.true_labels[rows], other[rows], self.groups[rows])
        return self._estimate_metrics(matrix, samples, pooled)

    def _compare_second_marker(self, second: Integers) -> SecondMarker | None:
        double_marked = np.flatnonzero(second >= 0)
        if not len(double_marked):
            return None
        size, values = len(self.labels), self.values

        def compute_differences(rows: Integers) -> Mapping[str, float]:
            both = rows[second[rows] >= 0]
            if not len(both):
                return dict.fromkeys([*METRIC_NAMES, "prmse"], np.nan)
            model = metrics.compute_confusion_matrix(
                self.true_labels[rows], self.predicted_labels[rows], size
            )
            human = metrics.compute_confusion_matrix(self.true_labels[both], second[both], size)
            model_metrics = metrics.compute_metrics(model, values)
            human_metrics = metrics.compute_metrics(human, values, True)
            differences = {
                name: float(model_metrics[name] - human_metrics[name]) for name in model_metrics
            }
            if values is not None:
                other = np.where(second[rows] >= 0, values[second[rows]], np.nan)
                differences["prmse"] = metrics.compute_prmse(
                    values[self.true_labels[rows]], other, values[self.predicted_labels[rows]]
                )
            return differences

        differences = bootstrap(compute_differences, self.groups, "the marks vary too little")
        missing = Estimate(undefined_reason=_NOT_NUMBERS)
        return SecondMarker(
            count=len(double_marked),
            human=self._compare_labels(double_marked, second, pooled=True),
            degradation={name: differences.get(name, missing) for name in METRIC_NAMES},
            prmse=differences.get("prmse", missing),
        )

    def _compare_subgroups(self, names: np.typing.NDArray[np.str_]) -> list[Subgroup]:
        differences = None
        if self.values is not None:
            differences = metrics.compute_standardized_gaps(
                self.values[self.true_labels], self.values[self.predicted_labels]
            )
        subgroups = []
        for name in np.unique(names):
            rows = np.flatnonzero(names == name)
            estimates = self._compare_labels(rows, self.predicted_labels)
            dsm = (
                Estimate(undefined_reason=_NOT_NUMBERS)
                if differences is None
                else estimate_mean(differences[rows], _NO_VARIANCE)
            )
            subgroups.append(
                Subgroup(
                    name=name,
                    count=len(rows),
                    exact_agreement=estimates["exact_agreement"],
                    qwk=estimates["qwk"],
                    dsm=dsm,
                )
            )
        return subgroups


def _to_optional(value: Floats) -> float | None:
    return float(value) if np.isfinite(value) else None


def _list_flags(summary: Agreement) -> list[str]:
    """RSMTool's thresholds. Its 0.70 for two human raters also applies to the model here."""
    flags = []
    for name, human in summary.second_marker.human.items() if summary.second_marker else ():
        if human.value is not None and human.value < (
            minimum := _MIN_HUMAN_AGREEMENT.get(name, -np.inf)
        ):
            flags.append(f"{METRIC_NAMES[name]} between the two people is below {minimum:.2f}.")
    for name in ("qwk", "correlation"):
        if (value := summary.metrics[name].value) is not None and value < 0.7:
            flags.append(f"{METRIC_NAMES[name]} is below 0.70.")
        if summary.second_marker and (summary.second_marker.degradation[name].value or 0) < -0.1:
            flags.append(f"{METRIC_NAMES[name]} is over 0.10 below that between the two people.")
    if abs(smd := summary.metrics["smd"].value or 0) > 0.15:
        flags.append(f"The model marks too {'high' if smd > 0 else 'low'}: SMD is beyond 0.15.")
    for group in summary.subgroups:
        if group.count >= _MIN_SUBGROUP_SIZE and abs(dsm := group.dsm.value or 0) > 0.1:
            direction = "higher" if dsm > 0 else "lower"
            flags.append(
                f"The model marks {group.name!r} {direction} than people do: DSM is beyond 0.10."
            )
    return flags
