"""Give a command the fields of an options model, so that it and a job file cannot differ."""

import inspect
from collections.abc import Callable, Collection
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

import typer
from pydantic.fields import FieldInfo

from smallclass.job import Options
from smallclass.tables.options import ENCODING_HELP, OVERWRITE_HELP

Command = Callable[..., None]

MODEL_HELP = "A model's directory or BentoML tag."
OUTPUT_HELP = "The file to write: CSV, TSV, XLSX, JSONL or Parquet."
ModelName = Annotated[str, typer.Argument(help=MODEL_HELP)]
TextColumn = Annotated[
    str | None, typer.Option(help="The column of answers, if not as in training.")
]
QuestionColumn = Annotated[str | None, typer.Option(help="The column of questions, likewise.")]
Encoding = Annotated[str | None, typer.Option(help=ENCODING_HELP)]
Overwrite = Annotated[bool, typer.Option("--overwrite", help=OVERWRITE_HELP)]


def add_options_from(
    *models: type[Options], required: Collection[str] = ()
) -> Callable[[Command], Command]:
    """Add each field that has a description. Those that the user gave arrive as keywords."""
    positional = getattr(models[0], "arguments", ())
    fields = {
        name: field
        for model in models
        for name, field in model.model_fields.items()
        if field.description
    }
    order = sorted(fields, key=lambda name: (name not in positional, name not in required))

    def decorate(command: Command) -> Command:
        def run(**values: Any) -> None:
            command(**{name: value for name, value in values.items() if value is not None})

        declared = [
            p for p in inspect.signature(command).parameters.values() if p.kind != p.VAR_KEYWORD
        ]
        added = [_build_parameter(n, fields[n], n in positional, n in required) for n in order]
        parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in [*declared, *added]]
        run.__dict__["__signature__"] = inspect.Signature(parameters)
        run.__annotations__ = {p.name: p.annotation for p in parameters}
        run.__name__, run.__doc__ = command.__name__, command.__doc__
        return run

    return decorate


def _build_parameter(
    name: str, field: FieldInfo, positional: bool, required: bool
) -> inspect.Parameter:
    value_type: Any = field.annotation
    if get_origin(value_type) in (Union, UnionType):
        value_type = next(part for part in get_args(value_type) if part is not NoneType)
    if get_origin(value_type) is Annotated:
        value_type = get_args(value_type)[0]
    if get_origin(value_type) in (list, dict):
        value_type = list[Path] if get_args(value_type) == (Path,) else list[str]
    flag = "--" + name.rstrip("_").replace("_", "-")
    if value_type is bool and field.default:
        flag += f"/--no-{flag[2:]}"
    default = " ".join(field.default) if isinstance(field.default, list) else field.default
    shows_default = (
        default not in (None, "", {}) and value_type is not bool and not field.is_required()
    )
    text = f"{field.description}  [default: {default}]" if shows_default else field.description
    info = (
        typer.Argument(help=text)
        if positional
        else typer.Option(
            flag,
            help=text,
            show_default=False,
            metavar="<str>" if value_type == list[str] else None,
        )
    )
    is_required = (positional and value_type != list[Path]) or required or field.is_required()
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=inspect.Parameter.empty if is_required else None,
        annotation=Annotated[value_type if is_required else value_type | None, info],
    )
