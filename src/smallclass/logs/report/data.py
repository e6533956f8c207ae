"""The report on a score model. Field names are JSON keys. It holds no attempt or student id."""

from pathlib import Path

from pydantic import BaseModel
from rich.console import Group
from rich.table import Column, Table
from rich.text import Text

from smallclass.evaluation.intervals import Estimate
from smallclass.evaluation.page import Page
from smallclass.logs.data.diagnostics import format_notes
from smallclass.logs.report.feature_importance import FeatureImportance

METRIC_NAMES = {"r2": "R²", "mae": "MAE", "auc": "AUC"}


class StageAccuracy(BaseModel):
    """The out-of-fold metrics of the prefixes of one stage, or of whole attempts."""

    name: str
    seen: float
    """The mean proportion of an attempt's events."""
    count: int
    metrics: dict[str, Estimate]
    coverage: Estimate
    width: float


class ScoreReport(Page):
    model: str
    version: str
    files: list[str]
    attempts: int
    students: int
    events: int
    folds: int
    lowest: float
    highest: float
    pass_mark: float | None
    whole: StageAccuracy
    stages: list[StageAccuracy]
    baseline: dict[str, float | None]
    """For predicting the mean score, whatever the attempt."""
    count_baseline: dict[str, Estimate] | None
    """The metrics of extra trees on raw action counts, on whole attempts and the same folds.

    `r2_gain` is the model's R² minus theirs. None for the transformer method.
    """
    behaviours: list[FeatureImportance]
    weights: dict[str, dict[str, float]]
    """Each model family's weight, for finished and for unfinished attempts."""
    remarks: list[str]
    notes: dict[str, int]
    software: dict[str, str]
    page: str

    @property
    def is_useful(self) -> bool:
        return (self.whole.metrics["r2"].low or 0) > 0

    @property
    def verdict(self) -> str:
        if not self.is_useful:
            return "This model is not clearly better than predicting the mean. Do not act on it."
        return (
            f"What students did explains {self.whole.metrics['r2']:.0%} of the variation in their "
            f"scores. Predictions are off by {self.whole.metrics['mae']:.3g} on average, and "
            f"predicting the mean is off by {self.baseline['mae']:.3g}."
        )

    def get_curve(self, metric: str) -> list[tuple[float, float]]:
        points = (
            (100 * stage.seen, stage.metrics[metric].value) for stage in [*self.stages, self.whole]
        )
        return [(seen, value) for seen, value in points if value is not None]

    def write(self) -> None:
        self.write_page(
            Path(self.page),
            "logs/report/report.html",
            names=METRIC_NAMES,
            lines=format_notes(self.notes),
        )

    def __rich__(self) -> Group:
        metrics = list(self.whole.metrics)
        headers = [*map(METRIC_NAMES.__getitem__, metrics), "In interval", "Its width"]
        table = Table(
            "Events seen",
            *(Column(header, justify="right") for header in headers),
            title=f"{self.attempts:,} attempts, by cross-validation",
            title_justify="left",
            box=None,
            pad_edge=False,
        )
        for stage in [*self.stages, self.whole]:
            cells = (f"{stage.metrics[metric]:.2f}" for metric in metrics)
            table.add_row(stage.name, *cells, f"{stage.coverage:.0%}", f"{stage.width:.2f}")
        if self.count_baseline:
            cells = (f"{self.count_baseline[metric]:.2f}" for metric in metrics)
            table.add_row("(trees on counts)", *cells)
        table.add_row("(the mean)", *(f"{Estimate(value=self.baseline[m]):.2f}" for m in metrics))
        lines = ["", self.verdict, *self.remarks, *format_notes(self.notes), ""]
        lines += [f"Model: {self.model} (version {self.version})", f"Report: {self.page}"]
        return Group(table, *map(Text, lines))
