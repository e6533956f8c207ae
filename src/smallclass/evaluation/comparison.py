"""Compare variants that were scored on the same splits, with paired intervals."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import BaseModel
from rich.console import Group
from rich.table import Table
from rich.text import Text

from smallclass.arrays import Floats
from smallclass.evaluation.intervals import Estimate, estimate_mean
from smallclass.evaluation.page import Page

_BASELINE = "baseline."
_UNDEFINED = "it is undefined on some split"


class Trial(BaseModel):
    variant: str
    seed: int
    settings: str
    """A digest of the settings and input files, by which a finished trial is recognised."""
    scores: dict[str, float]
    """By metric. A name that starts with `baseline.` is that metric for a trivial predictor."""
    seconds: float


class Variant(BaseModel):
    name: str
    scores: dict[str, Estimate]
    differences: dict[str, Estimate]
    """From the first variant."""
    seconds: float


class VariantComparison(Page):
    name: str
    seeds: list[int]
    metrics: list[str]
    variants: list[Variant]
    baseline: dict[str, Estimate]
    trials: list[Trial]
    page: str

    @classmethod
    def from_trials(cls, name: str, trials: Sequence[Trial], path: Path) -> Self:
        """Only seeds that every variant has finished are compared."""
        by_variant: dict[str, dict[int, Trial]] = {}
        for trial in trials:
            by_variant.setdefault(trial.variant, {})[trial.seed] = trial
        seeds = sorted(set.intersection(*map(set, by_variant.values())))
        control = next(iter(by_variant.values()))
        names = list(dict.fromkeys(metric for trial in trials for metric in trial.scores))
        metrics = [metric for metric in names if not metric.startswith(_BASELINE)]

        def get_scores(trials_by_seed: Mapping[int, Trial], metric: str) -> Floats:
            return np.array([trials_by_seed[seed].scores.get(metric, np.nan) for seed in seeds])

        variants = [
            Variant(
                name=variant,
                scores={
                    m: estimate_mean(get_scores(trials_by_seed, m), _UNDEFINED) for m in metrics
                },
                differences={
                    m: estimate_mean(
                        get_scores(trials_by_seed, m) - get_scores(control, m), _UNDEFINED
                    )
                    for m in metrics
                },
                seconds=sum(trial.seconds for trial in trials_by_seed.values())
                / len(trials_by_seed),
            )
            for variant, trials_by_seed in by_variant.items()
        ]
        baseline = {
            metric: estimate_mean(get_scores(control, _BASELINE + metric), _UNDEFINED)
            for metric in metrics
            if _BASELINE + metric in names
        }
        return cls(
            name=name,
            seeds=seeds,
            metrics=metrics,
            variants=variants,
            baseline=baseline,
            trials=list(trials),
            page=str(path),
        )

    def list_intervals(self, metric: str) -> dict[str, tuple[float, float, float]]:
        gains = ((variant.name, variant.differences[metric]) for variant in self.variants[1:])
        return {
            name: (gain.value, gain.low or gain.value, gain.high or gain.value)
            for name, gain in gains
            if gain.value is not None
        }

    def write(self) -> None:
        self.write_page(Path(self.page), "evaluation/templates/comparison.html")

    def __rich__(self) -> Group:
        metric, control = self.metrics[0], self.variants[0]
        table = Table("Variant", metric, "Against the first", "95% interval", box=None)
        for variant in self.variants:
            gain = variant.differences[metric]
            interval = "" if gain.low is None else f"{gain.low:+.3f} to {gain.high:+.3f}"
            against = () if variant is control else (f"{gain:+.3f}", interval)
            table.add_row(Text(variant.name), f"{variant.scores[metric]:.3f}", *against)
        if metric in self.baseline:
            table.add_row("(baseline)", f"{self.baseline[metric]:.3f}")
        return Group(table, Text(f"\nMeans of {len(self.seeds)} splits. Report: {self.page}"))
