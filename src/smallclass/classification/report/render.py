"""Render a report as an HTML page, or as a terminal summary."""

from collections.abc import Iterator
from pathlib import Path

from rich.console import Group
from rich.table import Column, Table
from rich.text import Text

from smallclass.augmentation.base import NONE
from smallclass.classification.data.diagnostics import MEANINGS
from smallclass.classification.report.data import VERDICTS, NoteGroup, ReportData
from smallclass.evaluation.agreement import METRIC_NAMES

_MAX_TABLE_ROWS = 60
_MAX_EXAMPLE_COUNT = 3
_STYLES = {
    "good": "green",
    "fair": "yellow",
    "selective": "yellow",
    "poor": "red",
    "unknown": "dim",
}


class ClassificationReport(ReportData):
    def write(self, path: Path, overwrite: bool = False) -> None:
        self.page = str(path)
        self.write_page(
            path,
            "classification/report/report.html",
            overwrite=overwrite,
            verdicts=VERDICTS,
            meanings=MEANINGS,
            names=METRIC_NAMES,
        )

    def __repr__(self) -> str:
        return f"<smallclass report on {self.model}: {self.promise}>"

    def __rich__(self) -> object:
        return render_summary(self)


def render_summary(report: ReportData) -> Group:
    match_header = f"Within {report.tolerance:g}" if report.tolerance else "Exact"
    numeric_headers = ("Answers", match_header, "Agreement", "To review")
    table = Table(
        Column("Question", overflow="fold"),
        Column("Criterion", overflow="fold"),
        *(Column(header, justify="right") for header in numeric_headers),
        "Good enough?",
        title=f"Agreement with people, by {report.method}",
        title_justify="left",
        box=None,
        pad_edge=False,
    )
    rows = [(q, criterion) for q in report.questions for criterion in q.criteria]
    for question, criterion in rows[:_MAX_TABLE_ROWS]:
        cells = [str(question.answers), "n/a", "n/a"]
        if figures := criterion.figures:
            cells = [
                str(figures.count),
                f"{criterion.within_tolerance or figures.metrics['exact_agreement']:.0%}",
                f"{METRIC_NAMES[criterion.headline]} {figures.metrics[criterion.headline]:.2f}",
            ]
        table.add_row(
            Text(question.name or "(all)"),
            Text(criterion.name),
            *cells,
            f"{question.review_share:.0%}",
            Text(VERDICTS[criterion.verdict], _STYLES[criterion.verdict]),
        )
    omitted_count = len(rows) - _MAX_TABLE_ROWS
    lines = [f"... and {omitted_count} more in the report."] if omitted_count > 0 else []
    lines += ["", report.promise]
    if report.levels:
        levels = (f"{level.agreement_asked:g}: {level.released:.0%}" for level in report.levels)
        lines.append(f"Released at each --agreement, with no retraining: {', '.join(levels)}.")
    lines += [*map(str, report.stages), *report.review_findings, *_describe_augmentation(report)]
    if report.notes:
        lines += ["", *map(_describe_note, report.notes)]
    lines += ["", f"Model: {report.model} (version {report.version})"]
    outputs = {"Tag": report.tag, "Report": report.page}
    lines += [f"{name}: {value}" for name, value in outputs.items() if value]
    return Group(table, *map(Text, lines))


def _describe_augmentation(report: ReportData) -> Iterator[str]:
    """The steps that led to the model, without the recipes that were only tried."""
    baselines = {step.against for step in report.augmentation}
    for step in report.augmentation[1:]:
        if step.name not in baselines and step is not report.augmentation[-1]:
            continue
        if list(step.choices) == [NONE]:
            yield "Augmentation: no recipe clearly helped, so none is used."
            continue
        change = step.change
        choices = f" Outcome by question: {step.choice_summary}." if step.choices else ""
        yield (
            f"Augmentation, {step.name}: agreement {change:+.3f} against {step.against} "
            f"(likely {change.low:+.3f} to {change.high:+.3f}).{choices}"
        )


def _describe_note(note: NoteGroup) -> str:
    examples = [f"row {row}" for row in sorted(r for rows in note.rows.values() for r in rows)]
    for question, details in note.details.items():
        examples += [" ".join(filter(None, [question, detail])) or "all" for detail in details]
    if len(examples) > _MAX_EXAMPLE_COUNT:
        examples[_MAX_EXAMPLE_COUNT:] = ["..."]
    return f"{MEANINGS[note.kind]}: {note.count} ({'; '.join(examples)})"
