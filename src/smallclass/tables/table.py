"""A table of strings, with each row's number in its source file."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Any, Self

from smallclass.errors import NotFoundError, SmallclassError
from smallclass.tables.limits import check_cells
from smallclass.text.words import normalize_text


def normalize_header(name: str) -> str:
    """Headers are compared under the same normalisation as labels and answers."""
    return normalize_text(name)


def format_cell(value: object) -> str:
    """A typed cell as a spreadsheet shows it: 2.0 is "2", and a missing value is blank."""
    match value:
        case str():
            return value
        case None:
            return ""
        case float() if math.isnan(value):
            return ""
        case float():
            return f"{value:.15g}"
        case bool() | list() | dict():
            return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


@dataclass(frozen=True)
class Table:
    source: str
    columns: list[str]
    rows: list[list[str]]
    numbers: list[int]
    """Each row's number as the user sees it in the file. A row of an export can give several."""
    recognised: str = ""
    """For the user: which export the file is, what was read from it, and any assumed encoding."""
    sheet: Table | None = None
    """If the file is an export, the unchanged file, names included. Only for writing marks back."""
    advice: str = ""
    """What to do if an export has given no column of answers, or of marks."""
    personal_names: tuple[str, ...] = field(default=(), repr=False)
    """The names, ids and addresses that pseudonymisation removed from `rows`."""

    @classmethod
    def from_records(cls, records: Iterable[Mapping[str, Any]], source: str = "the rows") -> Self:
        records = list(records)
        columns = list(dict.fromkeys(name for record in records for name in record))
        check_cells(source, len(records), len(columns))
        rows = [[format_cell(record.get(name)) for name in columns] for record in records]
        return cls(source, [str(name) for name in columns], rows, list(range(1, len(rows) + 1)))

    @property
    def name(self) -> str:
        return PurePath(self.source).name

    def __len__(self) -> int:
        return len(self.rows)

    def __contains__(self, name: str) -> bool:
        return normalize_header(name) in map(normalize_header, self.columns)

    def get_column(self, name: str, option: str = "") -> list[str]:
        """The cells under a header. `option` is how the user can name another column."""
        matches = [
            index
            for index, column in enumerate(self.columns)
            if normalize_header(column) == normalize_header(name)
        ]
        if not matches:
            advice = f"Name the right one with {option}." if option else ""
            if self.advice and name in ("text", "label"):
                advice = self.advice
            headers = (self.sheet or self).columns
            raise NotFoundError(f"column in {self.source} named", name, headers, advice)
        if len(matches) > 1:
            raise SmallclassError(
                f"{self.source} has {len(matches)} columns named {name!r}. Rename all but one."
            )
        return [row[matches[0]] for row in self.rows]

    def get_optional_column(self, name: str | None, default_name: str, option: str) -> list[str]:
        """A column that must exist if the user named it. Otherwise it may be absent, so blank."""
        if name is None and default_name not in self:
            return [""] * len(self)
        return self.get_column(name or default_name, option)

    def take(self, indices: Iterable[int]) -> Self:
        indices = list(indices)
        rows = [self.rows[index] for index in indices]
        return replace(self, rows=rows, numbers=[self.numbers[index] for index in indices])

    def with_columns(self, added: Mapping[str, Sequence[str]]) -> Self:
        """Append columns. One of the user's that has the same name is kept as `NAME_previous`."""
        new_keys = set(map(normalize_header, added))
        used_keys = new_keys | set(map(normalize_header, self.columns))
        columns = list(self.columns)
        for index, column in enumerate(self.columns):
            while (
                normalize_header(column) in new_keys
                and normalize_header(columns[index]) in used_keys
            ):
                columns[index] += "_previous"
        rows = [[*row, *cells] for row, *cells in zip(self.rows, *added.values(), strict=True)]
        return replace(self, columns=[*columns, *added], rows=rows)

    def with_cells(self, added: Mapping[str, Mapping[int, str]]) -> Self:
        """Append columns whose cells are given by row number, and are blank elsewhere."""
        return self.with_columns(
            {name: [cells.get(n, "") for n in self.numbers] for name, cells in added.items()}
        )

    def to_records(self) -> list[dict[str, str]]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]
