from typing import Annotated

from typer import Argument, Option

import smallclass
from smallclass.cli.output import print_result


def command(
    model: Annotated[str, Argument(help="A model's directory or s3:// address.")],
    to: Annotated[
        str | None,
        Option(metavar="VERSION", help="A stored version; by default the one before the current."),
    ] = None,
) -> None:
    """Restore an earlier version of a model. A running service follows."""
    print_result(smallclass.rollback(model, to))
