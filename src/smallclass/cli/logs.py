from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from smallclass import logs
from smallclass.cli.options import add_options_from
from smallclass.cli.output import print_result, show_progress
from smallclass.logs.config import EventColumns, LogsJob
from smallclass.tables.options import OVERWRITE_HELP

command = Typer(help="Predict scores from what students did in a quiz.", no_args_is_help=True)


@command.command("train")
@add_options_from(LogsJob, required=["out"])
def train(**options: Any) -> None:
    """Learn to predict scores from a log of events and the scores that came of them."""
    from smallclass.logs.tasks import LogsTask

    job = LogsTask.validate_options(options)
    with show_progress() as progress:
        print_result(job.run(progress))


@command.command("predict")
@add_options_from(EventColumns)
def predict(
    model: Annotated[str, Argument(help="A model's directory or BentoML tag.")],
    events: Annotated[Path, Argument(help="What students did: a row for each event.")],
    out: Annotated[Path, Option(help="The file to write: CSV, TSV, XLSX, JSONL or Parquet.")],
    finished: Annotated[
        bool | None,
        Option("--finished/--unfinished", help="Read all attempts so, whatever their events say."),
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help=OVERWRITE_HELP)] = False,
    **columns: Any,
) -> None:
    """Predict each attempt's final score, with a 90% interval."""
    from smallclass.logs.data.diagnostics import format_notes

    with show_progress() as progress:
        result = logs.predict(
            model, events, out, finished=finished, overwrite=overwrite, progress=progress, **columns
        )
    summary = f"Wrote {len(result.predictions):,} predictions to {out}."
    print_result(
        "\n  ".join(filter(None, [summary, result.recognised, *format_notes(result.notes)]))
    )
