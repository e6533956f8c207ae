import sys
import webbrowser
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from smallclass.cli.options import add_options_from
from smallclass.cli.output import print_result, show_progress
from smallclass.errors import SmallclassError
from smallclass.grading.config import GradeOptions

if TYPE_CHECKING:
    from smallclass.grading.loop.planner import Predictor
    from smallclass.grading.store.project import Project


@add_options_from(GradeOptions, required=["project"])
def command(
    sheet: Annotated[
        Path | None, Option(help="Mark in this spreadsheet, one round a run, and not in a browser.")
    ] = None,
    port: Annotated[
        int | None, Option(min=0, max=65535, help="The page's port; a free one if unset.")
    ] = None,
    **values: Any,
) -> None:
    """Mark a class's answers, with a model that learns as you go."""
    from smallclass.grading.session import build_predictor, open_project
    from smallclass.grading.sheet import check_sheet_path

    options = GradeOptions.validate_options(values)
    if sheet and port is not None:
        raise SmallclassError("Give either --sheet or --port: with a sheet, no page is served.")
    if sheet:
        check_sheet_path(sheet, [options.file, *options.more])
    project, messages = open_project(options)
    for message in messages:
        print_result(message)
    predictor = build_predictor(project, options)
    if sheet:
        _run_sheet(project, predictor, sheet)
    else:
        _serve_page(project, predictor, port or 0)


def _run_sheet(project: Project, predictor: Predictor, path: Path) -> None:
    from smallclass.grading.export.summary import describe_progress
    from smallclass.grading.sheet import run_sheet_round

    stored_count, plan = run_sheet_round(project, path, predictor)
    stored = f"Stored {stored_count:,} marks from {path}. " * bool(stored_count)
    print_result(stored + describe_progress(project.load_state()))
    if plan.stage == "finished":
        _finish_project(project)
        return
    row_count = sum(map(len, plan.requests.values()))
    purpose = ", which include the random spot check" * (plan.stage == "audit")
    print_result(
        f"Wrote {row_count:,} rows to {path}{purpose}. Fill in `label`, save, and run this command "
        f"again. About {max(plan.remaining_decisions, row_count):,} decisions remain."
    )


def _serve_page(project: Project, predictor: Predictor, port: int) -> None:
    from smallclass.grading.export.summary import describe_progress
    from smallclass.grading.web.server import GradingServer

    server = GradingServer(project, predictor, port)
    print(f"Mark the answers at {server.url}", flush=True)
    print("Every mark is saved at once. Press Ctrl+C to stop.", flush=True)
    if sys.stdout.isatty():
        # In a thread, since some browsers' launchers return only when they exit.
        Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
    with suppress(KeyboardInterrupt):
        server.run()
    print_result(describe_progress(state := project.load_state()))
    if state.is_finished:
        _finish_project(project)


def _finish_project(project: Project) -> None:
    from smallclass.grading.export.model import save_project_model
    from smallclass.grading.export.summary import describe_promise
    from smallclass.grading.loop.encodings import CACHE_NAME

    (project.directory / CACHE_NAME).unlink(missing_ok=True)
    print_result(f"Marking is finished. {describe_promise(project.load_state())}".strip())
    print_result(f"Write the marks with: smallclass gradebook {project.directory} --out marks.csv")
    print_result("Saving a model for new answers. Ctrl+C skips this, and loses no mark.")
    try:
        with show_progress() as progress:
            model_directory = save_project_model(project, progress)
    except SmallclassError as error:
        print_result(f"The marks are complete, but no model was saved. {error}")
    else:
        print_result(f"A model for new answers is in {model_directory}.")
