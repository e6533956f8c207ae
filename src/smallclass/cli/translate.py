from typing import Any

from smallclass.classification.workflows.config import TranslateJob
from smallclass.cli.options import add_options_from
from smallclass.cli.output import print_result, show_progress


@add_options_from(TranslateJob)
def command(**options: Any) -> None:
    """Add a translation of each answer to a file."""
    from smallclass.classification.workflows.cross_lingual import translate_file

    job = TranslateJob.validate_options(options)
    with show_progress() as progress:
        outcome = translate_file(job, progress)
    print_result(outcome)
