"""The callback through which long jobs report progress."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with the stage's name, the completed steps and the total."""


def ignore_progress(stage: str, completed_count: int, total: int) -> None:
    """The default callback."""
