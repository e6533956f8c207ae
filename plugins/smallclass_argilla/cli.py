"""`smallclass review`. Argilla's package is imported only by the commands that reach a server."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from smallclass.classification.review.config import NextOptions
from smallclass.cli.options import (
    MODEL_HELP,
    OUTPUT_HELP,
    Encoding,
    ModelName,
    Overwrite,
    QuestionColumn,
    TextColumn,
    add_options_from,
)
from smallclass.cli.output import print_result, show_progress
from smallclass.errors import SmallclassError
from smallclass.graders.config import GraderOptions

command = Typer(
    help="Have people mark answers, in Argilla or a spreadsheet.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

DatasetName = Annotated[str, Option(help="The name of the dataset in Argilla.")]
Reviewers = Annotated[
    int | None, Option(min=1, help="How many people mark each answer of a new dataset; 1 if unset.")
]


@command.command("push")
@add_options_from(GraderOptions)
def push(
    dataset: DatasetName,
    model: Annotated[str | None, Argument(help=MODEL_HELP)] = None,
    file: Annotated[Path | None, Argument(help="The answers to mark.")] = None,
    project: Annotated[
        Path | None, Option(help="In place of MODEL and FILE, a project of `smallclass grade`.")
    ] = None,
    send_all: Annotated[bool, Option("--all", help="Send every answer.")] = False,
    audit: Annotated[
        float, Option(min=0, max=1, help="Also send this share of the released marks, to check.")
    ] = 0,
    reviewers: Reviewers = None,
    text: TextColumn = None,
    question: QuestionColumn = None,
    encoding: Encoding = None,
    **grader_options: Any,
) -> None:
    """Send the answers that need a person's mark to Argilla."""
    if project and not (model or send_all or audit or text or question or encoding):
        _push_project(project, dataset, reviewers, GraderOptions.validate_options(grader_options))
        return
    if project or grader_options or not model or not file:
        raise SmallclassError(
            "Give either MODEL and FILE, or --project. Only --project takes --grader, and it takes "
            "none of --all, --audit, --text, --question and --encoding."
        )
    from smallclass_argilla import pushing

    with show_progress() as progress:
        result = pushing.push(
            model,
            file,
            dataset,
            send_all=send_all,
            audit=audit,
            reviewers=reviewers,
            text=text,
            question=question,
            encoding=encoding,
            progress=progress,
        )
    print_result(str(result))


def _push_project(
    directory: Path, dataset: str, reviewers: int | None, options: GraderOptions
) -> None:
    from smallclass.grading.export.summary import describe_progress
    from smallclass.grading.session import build_predictor
    from smallclass.grading.store.project import Project
    from smallclass_argilla.projects import push_project

    project = Project(directory)
    with show_progress() as progress:
        result = push_project(
            project, build_predictor(project, options), dataset, reviewers, progress
        )
    print_result(f"{describe_progress(project.load_state())}\n{result}")


@command.command("suspects")
def push_suspects(
    model: ModelName,
    files: Annotated[list[Path], Argument(help="The files that the model was trained on.")],
    dataset: DatasetName,
    count: Annotated[int, Option(min=1, help="At most so many for each question.")] = 10,
    reviewers: Reviewers = None,
    encoding: Encoding = None,
) -> None:
    """Send the training rows that look mislabelled to Argilla."""
    from smallclass.classification.inference.model import load
    from smallclass.classification.review.items import build_item_template
    from smallclass.classification.review.label_errors import build_label_error_items
    from smallclass_argilla.pushing import push_items

    loaded_model = load(model)
    items = build_label_error_items(loaded_model, files, count, encoding)
    template = build_item_template(loaded_model, loaded_model.content.questions[0])
    with show_progress() as progress:
        push_result = push_items(items, dataset, template, reviewers, progress)
    print_result(str(push_result))


@command.command("next")
@add_options_from(NextOptions)
def choose_next(
    files: Annotated[list[Path], Argument(help="The answers, marked so far or not.")],
    out: Annotated[Path | None, Option(help="A new spreadsheet to write them to.")] = None,
    dataset: Annotated[str | None, Option(help="Or a dataset in Argilla to send them to.")] = None,
    reviewers: Reviewers = None,
    overwrite: Overwrite = False,
    **options: Any,
) -> None:
    """Choose the answers that are best to mark next."""
    from smallclass.classification.review.active_learning import select_rows
    from smallclass.tables import check_writable, write_table

    if (out is None) == (dataset is None):
        raise SmallclassError("Give either --out, for a spreadsheet, or --dataset, for Argilla.")
    if out is not None:
        check_writable(out, files, overwrite)
    with show_progress() as progress:
        selection = select_rows(files, NextOptions.validate_options(options), progress)
        if dataset is not None:
            from smallclass_argilla.pushing import push_items

            items = selection.build_items()
            push_result = push_items(items, dataset, items[0], reviewers, progress)
    if selection.table.recognised:
        print_result(selection.table.recognised)
    if out is None:
        print_result(str(push_result))
        return
    write_table(selection.build_sheet(), out, files, overwrite)
    labels = ", ".join(selection.options.label)
    print_result(
        f"Wrote {len(selection.picks):,} answers to {out}. Fill in {labels}, then train on it."
    )


@command.command()
def pull(
    dataset: DatasetName,
    out: Annotated[Path | None, Option(help=OUTPUT_HELP)] = None,
    project: Annotated[
        Path | None, Option(help="Or a project of `smallclass grade` to store the marks in.")
    ] = None,
    model: Annotated[
        str | None, Option(help="Only this model's answers, where a service has several.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Fetch the marks that reviewers have submitted, into a file to train on or a project."""
    if (out is None) == (project is None) or (project and model):
        raise SmallclassError("Give either --out, with or without --model, or --project.")
    if project:
        _pull_project(project, dataset)
        return
    from smallclass_argilla import pulling

    with show_progress() as progress:
        pull_result = pulling.pull(
            dataset, out, model=model, overwrite=overwrite, progress=progress
        )
    print_result(
        "\n".join(
            [
                str(pull_result),
                *(pull_result.comments if sys.stdout.isatty() else ()),
                f"Wrote {out}.",
            ]
        )
    )


def _pull_project(directory: Path, dataset: str) -> None:
    from smallclass.grading.export.summary import describe_progress
    from smallclass.grading.store.project import Project
    from smallclass_argilla.projects import pull_project

    project = Project(directory)
    with show_progress() as progress:
        result = pull_project(project, dataset, progress)
    print_result(f"{result}\n{describe_progress(project.load_state())}")
