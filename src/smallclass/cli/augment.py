from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from smallclass.classification.workflows.config import AugmentJob
from smallclass.cli.options import add_options_from
from smallclass.cli.output import print_result, show_progress


@add_options_from(AugmentJob, required=["with_", "out"])
def command(
    file: Annotated[Path, Argument(help="Marked answers: CSV, TSV, XLSX, JSONL or Parquet.")],
    extra_names: Annotated[list[str] | None, Argument(hidden=True, metavar="")] = None,
    **options: Any,
) -> None:
    """Write a file's answers with synthetic ones after them."""
    from smallclass.classification.workflows.augment import augment_file

    # In `--with typos join`, the later names arrive as arguments.
    names = [*options.pop("with_"), *(extra_names or ())]
    job = AugmentJob.validate_options(options | {"file": file, "with": names})
    with show_progress() as progress:
        augmented = augment_file(job, file, progress)
    print_result(f"Wrote {job.out}: {augmented}")
