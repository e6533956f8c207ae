from typing import Any

import smallclass
from smallclass.classification.config import TrainJob
from smallclass.cli.options import add_options_from
from smallclass.cli.output import print_result, show_progress


@add_options_from(TrainJob, required=["out"])
def command(**options: Any) -> None:
    """Learn to mark from a file of marked answers."""
    with show_progress() as progress:
        model = smallclass.train(**options, progress=progress)
    print_result(model)
