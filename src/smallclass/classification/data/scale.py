"""A marking scale that the user declares with `--scale`."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

from smallclass.classification.data.labels import MAX_LABELS, Labels, normalize_label, parse_number
from smallclass.errors import SmallclassError, format_names
from smallclass.tables.marks import parse_mark_column

_MAX_LENGTH = 10_000
_SYNTAX = (
    "Write a list from worst to best, such as 0,1 or F,D,C,B,A, or a range with a step, such as "
    "0:5:0.5 (in quotes in a YAML file)"
)


def _build_error(cause: str) -> SmallclassError:
    return SmallclassError(f"Invalid --scale: {cause}.")


@dataclass(frozen=True)
class Scale:
    names: tuple[str, ...]
    """From worst to best."""
    values: tuple[float, ...]
    """Ascending: the numbers themselves, or ranks from 0 where the names are not numbers."""

    @classmethod
    def parse(cls, text: str) -> Self:
        """Parse `0,1`, `F,D,C,B,A` or `0:5:0.5`."""
        if len(text) > _MAX_LENGTH:
            raise _build_error(f"the scale is longer than {_MAX_LENGTH:,} characters")
        is_range = ":" in text and (text.count(":") == 2 or "," not in text)
        names = _expand_range(text) if is_range else [name.strip() for name in text.split(",")]
        keys = set(map(normalize_label, names))
        if len(names) < 2 or "" in keys:
            raise _build_error(f"{text[:80]!r} has a blank mark or only one. {_SYNTAX}")
        _check_label_count(len(names))
        if len(keys) < len(names):
            raise _build_error(f"{text[:80]!r} has the same mark twice. {_SYNTAX}")
        return cls(tuple(names), tuple(_compute_values(names)))

    def to_labels(self, cells: Iterable[str] = ()) -> Labels:
        """The whole scale. `cells` is a column of marks, whose fractions need their context."""
        values = parse_mark_column([*self.names, *dict.fromkeys(cells)])
        names = {values[name]: name for name in self.names if name in values}
        aliases = {
            normalize_label(cell): names[value] for cell, value in values.items() if value in names
        }
        return Labels(self.names, list(self.values), declared=True, aliases=aliases)


def _expand_range(text: str) -> list[str]:
    bounds = [parse_number(part) for part in text.split(":")]
    numbers = [number for number in bounds if number is not None]
    if len(bounds) != 3 or len(numbers) != 3:
        raise _build_error(f"{text[:80]!r} is not START:STOP:STEP. {_SYNTAX}")
    start, stop, step = numbers
    if step <= 0 or stop <= start:
        raise _build_error(f"{text!r} needs a step above 0, and a stop above its start")
    _check_label_count(step_count := int((stop - start) / step))
    if start + step_count * step != stop:
        raise _build_error(f"steps of {step} from {start} do not end at {stop}")
    return [f"{(start + index * step).normalize() + 0:f}" for index in range(step_count + 1)]


def _check_label_count(label_count: int) -> None:
    if label_count > MAX_LABELS:
        raise _build_error(f"a scale may have at most {MAX_LABELS} marks. Use a larger step")


def _compute_values(names: list[str]) -> list[float]:
    parsed = parse_mark_column(names)
    if len(parsed) < len(names):
        return [float(rank) for rank in range(len(names))]
    values = [parsed[name] for name in names]
    if all(lower < upper for lower, upper in pairwise(values)):
        return list(map(float, values))
    if all(upper > lower for upper, lower in pairwise(values)):
        # Where 1 is the best mark, mirroring makes the values ascend and keeps their distances.
        return [float(values[0] + values[-1] - value) for value in values]
    raise _build_error(f"the marks {format_names(names)} are not in order from worst to best")
