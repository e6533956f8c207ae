from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import smallclass
from smallclass.classification.columns import Columns
from smallclass.classification.config import AGREEMENT_HELP, CascadeOptions
from smallclass.cli.options import ModelName, Overwrite, add_options_from
from smallclass.cli.output import print_result, show_progress


@add_options_from(Columns, CascadeOptions)
def command(
    model: ModelName,
    file: Annotated[Path, Argument(help="Marked answers that the model was not trained on.")],
    more: Annotated[
        list[Path] | None, Argument(help="More files, such as Moodle's grades for its responses.")
    ] = None,
    json: Annotated[bool, Option("--json", help="Print all figures as JSON.")] = False,
    report: Annotated[
        Path | None, Option(help="The page to write; by default MODEL.evaluation.html.")
    ] = None,
    agreement: Annotated[float | None, Option(help=AGREEMENT_HELP)] = None,
    overwrite: Overwrite = False,
    **columns: Any,
) -> None:
    """Compare a model's marks with people's.

    Columns are named as in training unless you name them here.
    """
    from smallclass.evaluation.page import get_report_path

    loaded = smallclass.load(model)
    report = report or get_report_path(
        Path(model if Path(model).exists() else loaded.name), "evaluation"
    )
    with show_progress() as progress:
        evaluation = smallclass.evaluate(
            loaded,
            file,
            report,
            more=more or (),
            agreement=agreement,
            overwrite=overwrite,
            progress=progress,
            **columns,
        )
    if json:
        print(evaluation.model_dump_json())
    else:
        print_result(evaluation)
