from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from smallclass.cli.options import OUTPUT_HELP, Overwrite
from smallclass.cli.output import print_result
from smallclass.grading.config import GradebookFormat


def command(
    project: Annotated[Path, Argument(help="The project directory of `smallclass grade`.")],
    out: Annotated[Path, Option(help=OUTPUT_HELP)],
    format: Annotated[
        GradebookFormat, Option(help="A row per answer or student, or an LMS's import file.")
    ] = "answers",
    title: Annotated[
        str, Option(help="The assignment's column in Canvas; the input file's name if unset.")
    ] = "",
    overwrite: Overwrite = False,
) -> None:
    """Write a project's final marks."""
    from smallclass.grading.export.gradebook import build_gradebook
    from smallclass.grading.export.summary import describe_progress, describe_promise
    from smallclass.grading.store.project import Project
    from smallclass.tables import write_table

    state = Project(project).load_state()
    table = build_gradebook(state, format, title)
    write_table(table, out, overwrite=overwrite)
    print_result(f"Wrote {len(table):,} rows to {out}. {describe_progress(state)}")
    if not state.is_finished:
        print_result("Marking is not finished: missing marks and their students' totals are blank.")
    if promise := describe_promise(state):
        print_result(promise)
