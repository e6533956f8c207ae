"""Gather the commands from the `smallclass.commands` entry points, and run one."""

import sys
from collections import Counter
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

import smallclass
from smallclass import registry
from smallclass.cli.output import strip_control_characters
from smallclass.errors import SmallclassError


class _StrictCommand(TyperCommand):
    """Rejects a repeated single-value option, of which the parser would keep only the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, parameters = self.make_parser(ctx).parse_args(args=list(args))
        for parameter, count in Counter(parameters).items():
            if count > 1 and not parameter.multiple and not getattr(parameter, "is_flag", False):
                ctx.fail(f"{parameter.opts[0]} takes one value, and was given {count} times.")
        return super().parse_args(ctx, args)


def build_app(requested: str = "") -> typer.Typer:
    """A command is a function or a Typer group. If `requested` names one, no other is imported."""
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback(help=smallclass.__doc__)(_accept_global_options)
    names = registry.list_plugins("command")
    for name in [requested] if requested in names else names:
        command = registry.load_plugin("command", name)
        if isinstance(command, typer.Typer):
            for subcommand in command.registered_commands:
                subcommand.cls = _StrictCommand
            app.add_typer(command, name=name)
        else:
            app.command(name, cls=_StrictCommand)(command)
    return app


def _print_version(requested: bool) -> None:
    if requested:
        print(f"smallclass {smallclass.__version__}")
        raise typer.Exit


def _accept_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    try:
        build_app(*sys.argv[1:2])(prog_name="smallclass")
    except (SmallclassError, OSError) as error:
        print(strip_control_characters(f"Error: {error}"), file=sys.stderr)
        sys.exit(2)
