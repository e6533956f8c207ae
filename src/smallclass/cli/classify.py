from collections import Counter
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import smallclass
from smallclass.classification.config import AGREEMENT_HELP, CascadeOptions, Unit
from smallclass.cli.options import (
    OUTPUT_HELP,
    Encoding,
    ModelName,
    Overwrite,
    QuestionColumn,
    TextColumn,
    add_options_from,
)
from smallclass.cli.output import print_result, show_progress


@add_options_from(CascadeOptions)
def command(
    model: ModelName,
    file: Annotated[Path, Argument(help="The answers to mark.")],
    out: Annotated[Path, Option(help=OUTPUT_HELP)],
    text: TextColumn = None,
    question: QuestionColumn = None,
    explain: Annotated[
        bool, Option("--explain", help="Add the words that carried each mark.")
    ] = False,
    unit: Annotated[Unit | None, Option(help="With `sentence`, write a row a sentence.")] = None,
    agreement: Annotated[float | None, Option(help=AGREEMENT_HELP)] = None,
    encoding: Encoding = None,
    overwrite: Overwrite = False,
    **grader_options: Any,
) -> None:
    """Mark the answers in a file."""
    with show_progress() as progress:
        table = smallclass.classify(
            model,
            file,
            out,
            text=text,
            question=question,
            explain=explain,
            unit=unit,
            agreement=agreement,
            encoding=encoding,
            overwrite=overwrite,
            progress=progress,
            **grader_options,
        )
    if table.recognised:
        print_result(table.recognised)
    if grader_options.get("grader"):
        stages = [table.get_column(name) for name in table.columns if name.endswith("marked_by")]
        print_result(f"The grader marked {sum(s.count('grader') for s in stages):,} answers.")
    review_count = table.get_column("needs_review").count("true")
    print_result(f"Wrote {len(table):,} rows to {out}. {review_count:,} need review.")
    for reason, count in Counter(" ".join(table.get_column("review_reason")).split()).most_common():
        print_result(f"  {reason}: {count:,}")
