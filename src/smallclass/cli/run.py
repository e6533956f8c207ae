from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from smallclass.cli.output import print_result, show_progress
from smallclass.errors import SmallclassError


def command(
    job: Annotated[Path, Argument(help="A YAML job file.")],
    changes: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a key of the job file.")
    ] = None,
    shard: Annotated[
        str | None,
        Option(metavar="I/N", help="Learn only one part of the questions. I counts from 0."),
    ] = None,
    merge: Annotated[
        bool, Option("--merge", help="Make the model from the finished shards.")
    ] = False,
    wait: Annotated[
        int, Option(metavar="SECONDS", min=0, help="How long --merge waits for the shards.")
    ] = 0,
) -> None:
    """Run a job file, or compare its variants."""
    from smallclass.runner import parse_yaml, run

    keys = {}
    for change in changes or ():
        key, equals, value = change.partition("=")
        if not equals:
            raise SmallclassError(f"--set takes KEY=VALUE, as in --set seeds=3, not {change!r}.")
        if key in ("job", "shard", "merge", "wait", "progress"):
            raise SmallclassError(f"{key} is not a key of a job file, so --set cannot change it.")
        keys[key.replace("-", "_")] = parse_yaml(value, f"--set {key}")
    with show_progress() as progress:
        outcome = run(job, shard=shard, merge=merge, wait=wait, progress=progress, **keys)
    print_result(outcome)
