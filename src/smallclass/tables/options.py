"""The options of every command that reads or writes a table."""

from pydantic import Field

from smallclass.job import Options

ENCODING_HELP = (
    "The encoding of text files that are not Unicode, such as cp1254. Default: detected."
)
OVERWRITE_HELP = "Replace the output file even if it is an input, or a person wrote or edited it."


class InputOptions(Options):
    # These describe one run's files, so they are not saved with a model.
    encoding: str | None = Field(None, exclude=True, description=ENCODING_HELP)


class OutputOptions(Options):
    overwrite: bool = Field(False, exclude=True, description=OVERWRITE_HELP)
