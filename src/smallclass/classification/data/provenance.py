"""The columns that say where a row came from, so that no variant leaks into its source's fold."""

from collections.abc import Mapping, Sequence

from smallclass.augmentation.base import ALL_SOURCES, Example
from smallclass.classification.data.reviewed_rows import PICKED
from smallclass.tables import Table
from smallclass.text.words import normalize_text

SOURCE_ROW, ALSO_FROM, METHOD, STAGE = "source_row", "also_from", "method", "stage"
ALL_ROWS = "all"

SYNTHETIC, TRANSFERRED, CHECK = "synthetic", "transferred", "check"
"""Values of the `picked` column."""


class Provenance:
    def __init__(self, table: Table) -> None:
        self._numbers, self._has_sources = table.numbers, SOURCE_ROW in table
        self._picked, self._sources, self._extra_sources = (
            table.get_optional_column(None, name, "") for name in (PICKED, SOURCE_ROW, ALSO_FROM)
        )

    def is_synthetic(self, row: int) -> bool:
        return normalize_text(self._picked[row]) == SYNTHETIC

    def build_examples(
        self,
        labels: Mapping[int, Mapping[str, str]],
        texts: Sequence[str],
        labelled_rows: Sequence[int],
    ) -> list[Example]:
        """`source_row` identifies a labelled row, so the file can be sorted or filtered."""
        indices = {
            self._sources[row].strip() or str(self._numbers[row]): index
            for index, row in enumerate(labelled_rows if labels else ())
        }
        examples = []
        for row, row_labels in labels.items():
            source_names = f"{self._sources[row]} {self._extra_sources[row]}".split()
            # A missing source may be any row that was renumbered.
            sources = tuple(indices.get(name, ALL_SOURCES) for name in source_names)
            if not self._has_sources:
                sources = (ALL_SOURCES,)
            first = next((source for source in sources if source != ALL_SOURCES), None)
            examples.append(Example(texts[row], row_labels, first, SYNTHETIC, also=sources))
        return examples
