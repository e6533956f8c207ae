"""Errors that a user can correct. Each says what is wrong, where, and what to do."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from pydantic import ValidationError


class SmallclassError(Exception):
    """Bad input or set-up. The command line exits with 2 and the service answers 400."""


class NotFoundError(SmallclassError):
    """A name that does not exist, with the names that do."""

    def __init__(self, kind: str, name: str, known: Iterable[str], advice: str = "") -> None:
        self.known = sorted(known)
        message = f"There is no {kind} {name[:100]!r}. Known: {format_names(self.known)}."
        super().__init__(f"{message} {advice}".strip())


class TooLargeError(SmallclassError):
    """Input past a stated limit."""


def format_names(names: Iterable[str], max_count: int = 20) -> str:
    """Quote names for a message, truncated to `max_count`."""
    quoted = [repr(name[:80]) for name in names]
    suffix = f" and {len(quoted) - max_count} more" if len(quoted) > max_count else ""
    return (", ".join(quoted[:max_count]) or "none") + suffix


def describe_validation_error(error: ValidationError) -> str:
    """Say which fields are wrong without repeating their values, which may be student text."""
    problems = error.errors(include_input=False, include_url=False)[:5]
    locations = (".".join(str(part)[:50] for part in problem["loc"]) for problem in problems)
    causes = (problem["msg"].removeprefix("Value error, ") for problem in problems)
    return "; ".join(
        f"{location}: {cause}" if location else cause
        for location, cause in zip(locations, causes, strict=True)
    )


@contextmanager
def translate_validation_errors(subject: str) -> Iterator[None]:
    """Convert a pydantic ValidationError to a SmallclassError about `subject`."""
    try:
        yield
    except ValidationError as error:
        raise SmallclassError(f"{subject}: {describe_validation_error(error)}.") from None


@contextmanager
def require_extra(extra: str, purpose: str) -> Iterator[None]:
    """Wrap the imports of an optional feature, so that a missing one names the install command."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise SmallclassError(
            f"{purpose} needs the '{extra}' extra ({error.name} is missing). "
            f"Install it from your smallclass checkout: pip install '.[{extra}]'"
        ) from None
