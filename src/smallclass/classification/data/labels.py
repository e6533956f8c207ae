"""A criterion's labels: equivalent spellings, their order, and which label earns no credit."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import Self

from smallclass.tables.marks import (
    is_excused,
    is_placeholder,
    is_unmarked,
    parse_mark,
    parse_mark_values,
)
from smallclass.text.words import normalize_text

MAX_LABELS = 150

_NO_CREDIT = (
    *("incorrect", "wrong", "no", "false", "absent", "missing", "not met", "fail", "n"),
    *("falsch", "nein", "incorrecto", "incorrecta", "falso", "faux", "non", "ne", "fout", "nee"),
    *("yanlış", "hayır", "hatalı", "שגוי", "לא נכון", "לא", "خطأ", "خاطئ", "errado", "sbagliato"),
)
_FULL_CREDIT = ("correct", "right", "richtig", "correcto", "correcta", "doğru", "נכון", "صحيح")


def parse_number(label: str) -> Decimal | None:
    """The value of a single mark such as `1,5`, `1½`, `50%` or `1.50 / 2`."""
    if (mark := parse_mark(label)) is None:
        return None
    return mark.quotient if mark.is_proper_fraction else mark.number


@lru_cache(maxsize=4096)
def normalize_label(label: str) -> str:
    """Equal for spellings of one mark: `1`, `1.0` and `1,0`, or `Correct` and `correct `."""
    if mark := parse_mark(label):
        fraction = f"/{mark.denominator}" if mark.is_proper_fraction else ""
        return _format_number(mark.number) + fraction
    return "" if is_unmarked(label) else re.sub(r"(?<=\w\w)\.$", "", normalize_text(label))


def _normalize_code(label: str) -> str:
    """Like `normalize_label`, except that `1.1` and `1.10` differ."""
    mark = parse_mark(label)
    if mark and mark.denominator is None and mark.number != mark.number.to_integral_value():
        return f"{mark.number:f}"
    return normalize_label(label)


def _format_number(value: Decimal) -> str:
    return f"{value.normalize() + 0:f}"


@dataclass(frozen=True)
class Labels:
    names: tuple[str, ...]
    """Each label in its most frequent spelling. Ordered labels run from worst to best."""
    values: list[float] | None = field(default=None, hash=False)
    """The ascending numeric value of each label, or None if the labels are unordered."""
    declared: bool = False
    """Whether `names` is the whole of a scale that the user declared."""
    aliases: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)
    """The name for each normalised spelling whose meaning depended on its column, like `1/2`."""

    @classmethod
    def from_cells(cls, cells: Iterable[str], codes: bool = False) -> Self:
        """Infer the labels of a column. With `codes`, numbers are unordered identifiers."""
        counts = Counter(cell.strip() for cell in cells)
        spellings = [cell for cell, _ in counts.most_common() if not is_unmarked(cell)]
        marks = [cell for cell in spellings if not is_placeholder(cell) and not is_excused(cell)]
        values = parse_mark_values(marks)
        if values:
            all_ordered = len(values) == len(marks) and not codes
            spellings = marks if all_ordered else [s for s in spellings if not is_placeholder(s)]
        normalize = _normalize_code if codes else normalize_label
        names_by_key: dict[object, str] = {}
        aliases = {}
        for cell in spellings:
            key = normalize(cell) if codes else values.get(cell, normalize(cell))
            aliases[normalize(cell)] = names_by_key.setdefault(key, cell)
        names = sorted(
            names_by_key.values(), key=lambda n: (n not in values, values.get(n, 0), normalize(n))
        )
        is_ordered = names and not codes and all(name in values for name in names)
        numbers = [float(values[name]) for name in names] if is_ordered else None
        return cls(tuple(names), numbers, aliases=aliases)

    @classmethod
    def from_stored(
        cls, names: Sequence[str], values: Sequence[float] | None = None, declared: bool = False
    ) -> Self:
        """Rebuild a model's labels in their stored order. Absent `values` are inferred."""
        if values is None:
            parsed = parse_mark_values(names)
            inferred = [float(parsed[name]) for name in names if name in parsed]
            if len(inferred) == len(names) and inferred == sorted(set(inferred)):
                values = inferred
        return cls(tuple(names), list(values) if values else None, declared)

    def select(self, cells: Iterable[str]) -> Self:
        """The labels that occur in `cells`, with their order and values unchanged."""
        indices = sorted(set(map(self.get_index, cells)) - {-1})
        return replace(
            self,
            names=tuple(self.names[index] for index in indices),
            values=[self.values[index] for index in indices] if self.values else None,
            declared=self.declared and len(indices) == len(self.names),
        )

    def extend(self, cells: Iterable[str]) -> Self:
        """These labels and any new ones in `cells`. A declared scale gains none."""
        new_cells = [cell for cell in dict.fromkeys(cells) if self.get_index(cell) < 0]
        if self.declared or not new_cells:
            return self
        return self.from_cells([*self.names, *new_cells], codes=self._are_codes)

    @cached_property
    def _are_codes(self) -> bool:
        """Whether the labels are numbers that were not read as values."""
        keys = set(map(normalize_label, self.names))
        return len(keys) < len(self.names) or (not self.values and all(map(parse_mark, keys)))

    @cached_property
    def indices(self) -> dict[str, int]:
        """One normalised key for each label, in order."""
        normalize = _normalize_code if self._are_codes else normalize_label
        return {normalize(name): index for index, name in enumerate(self.names)}

    @cached_property
    def _index_by_spelling(self) -> dict[str, int]:
        indices = {}
        for name, value in zip(self.names, self.values or (), strict=False):
            if (mark := parse_mark(name)) and mark.denominator:
                indices[normalize_label(str(value))] = self.names.index(name)
        for key, name in self.aliases.items():
            if name in self.names:
                indices[key] = self.names.index(name)
        return (
            indices
            | {_normalize_code(name): index for index, name in enumerate(self.names)}
            | self.indices
        )

    @property
    def is_mixed(self) -> bool:
        """Whether some labels are numbers and some are words."""
        return not self.values and not self._are_codes and any(map(parse_mark, self.names))

    def get_index(self, cell: str) -> int:
        """The index of the cell's label, or -1 for a blank or unknown one."""
        indices = self._index_by_spelling
        return indices.get(_normalize_code(cell), indices.get(normalize_label(cell), -1))

    def find_no_credit(self, named: Sequence[str] = ()) -> str | None:
        """The label that earns nothing. Those in `named` take precedence."""
        if self.declared:
            return self._find_first([*named, self.names[0]])
        values = parse_mark_values(self.names)
        zeros = [name for name in self.names if values.get(name) == 0]
        return self._find_first([*named, *zeros, *_NO_CREDIT])

    def find_full_credit(self) -> str | None:
        if self.declared or (self.values and len(self.names) > 2):
            return self.names[-1]
        return self._find_first(_FULL_CREDIT)

    def _find_first(self, candidates: Iterable[str]) -> str | None:
        indices = map(self.get_index, candidates)
        return next((self.names[index] for index in indices if index >= 0), None)
