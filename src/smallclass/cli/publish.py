from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from smallclass.cli.options import Encoding
from smallclass.cli.output import print_result, show_progress


def command(
    model: Annotated[str, Argument(help="A model's directory, BentoML tag or s3:// address.")],
    destination: Annotated[
        str, Argument(help="A directory or s3://BUCKET/PATH/NAME. It is served as its last part.")
    ],
    test: Annotated[
        Path | None,
        Option(help="Marked answers that no model is trained on. A worse model is not published."),
    ] = None,
    trained_on: Annotated[
        list[Path] | None,
        Option(help="A training file, whose rows are left out of the test. Repeat for more."),
    ] = None,
    tolerance: Annotated[
        float, Option(min=0, max=1, help="How far the mean kappa may fall below the old model's.")
    ] = 0,
    encoding: Encoding = None,
) -> None:
    """Copy a model to where a service reads it, in one atomic step."""
    from smallclass.classification.workflows.publish import publish

    with show_progress() as progress:
        decision = publish(
            model,
            destination,
            test,
            trained_on=trained_on or (),
            tolerance=tolerance,
            encoding=encoding,
            progress=progress,
        )
    print_result(str(decision))
