"""Results go to standard output, and progress to standard error."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, cast

from smallclass.progress import Progress

if TYPE_CHECKING:
    from rich.console import RenderableType

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def strip_control_characters(text: str) -> str:
    """Replace control characters, so that text from a file cannot inject terminal escapes."""
    return _CONTROL.sub("?", text)


def print_result(content: object) -> None:
    from rich.console import Console
    from rich.protocol import is_renderable
    from rich.segment import Segment, Segments

    # Piped output is not wrapped, so that paths and numbers are not split.
    width = None if sys.stdout.isatty() else 400
    console = Console(width=width, markup=False, highlight=False, emoji=False)
    renderable = content if is_renderable(content) else str(content)
    parts = console.render(cast("RenderableType", renderable))
    console.print(
        Segments(Segment(strip_control_characters(part.text), part.style) for part in parts)
    )


@contextmanager
def show_progress() -> Iterator[Progress]:
    """Without a terminal, each stage is named once instead."""
    from rich import progress as rich
    from rich.console import Console

    console = Console(stderr=True)
    columns = [rich.TextColumn("{task.description}", markup=False), rich.BarColumn()]
    columns += [rich.TaskProgressColumn(), rich.TimeRemainingColumn()]
    bar = rich.Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    tasks: dict[str, Any] = {}

    def update_bar(stage: str, completed_count: int, total: int) -> None:
        if stage not in tasks:
            for task in tasks.values():
                bar.update(task, visible=False)
            tasks[stage] = bar.add_task(strip_control_characters(stage))
            if bar.disable:
                print(f"{strip_control_characters(stage)}...", file=sys.stderr)
        bar.update(tasks[stage], completed=completed_count, total=total, visible=True)

    with bar:
        yield update_bar
