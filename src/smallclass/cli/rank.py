from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import smallclass
from smallclass.cli.options import add_options_from
from smallclass.cli.output import print_result, show_progress
from smallclass.ranking.options import DEFAULT_ENCODER, SheetOptions
from smallclass.tables.options import ENCODING_HELP, OVERWRITE_HELP


@add_options_from(SheetOptions)
def command(
    words: Annotated[
        tuple[str, str], Argument(metavar="WORD WORD", help="Two words that a learner confuses.")
    ],
    sentences: Annotated[
        Path | None,
        Option(help="Plain text or a table; by default the bundled, model-written corpus."),
    ] = None,
    questions: Annotated[
        Path | None, Option(help="Sentences for the quiz; by default some of --sentences.")
    ] = None,
    column: Annotated[
        str | None, Option(help="A table's column of sentences; by default `sentence` or `text`.")
    ] = None,
    encoding: Annotated[str | None, Option(help=ENCODING_HELP)] = None,
    generator: Annotated[
        str | None,
        Option(
            help="Generate sentences with local[:MODEL] or openai:MODEL. By default, local does so "
            "for a pair that the bundled corpus lacks."
        ),
    ] = None,
    json: Annotated[bool, Option("--json", help="Print the ranking as JSON.")] = False,
    worksheet: Annotated[Path | None, Option(help="Also write a printable HTML page.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help=OVERWRITE_HELP)] = False,
    encoder: Annotated[
        str | None,
        Option(
            help=f"A masked language model's hub name or directory.  [default: {DEFAULT_ENCODER}]"
        ),
    ] = None,
    model: Annotated[
        str | None, Option(help="A trained EMLA or CMLA agent, in place of the default agent.")
    ] = None,
    **options: Any,
) -> None:
    """Find the example sentences that best teach two near-synonyms."""
    with show_progress() as progress:
        ranking = smallclass.rank(
            *words,
            sentences,
            questions=questions,
            column=column,
            encoding=encoding,
            generator=generator,
            overwrite=overwrite,
            encoder=encoder,
            model=model,
            worksheet=worksheet,
            progress=progress,
            **options,
        )
    if json:
        print(ranking.model_dump_json(exclude_none=True))
    else:
        print_result(ranking)
