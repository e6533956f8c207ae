"""Concatenate an answer with no-credit answers, which leaves its labels unchanged."""

import zlib
from bisect import bisect
from collections.abc import Mapping, Sequence

from pydantic import Field

from smallclass.augmentation.base import Context, Example, Maker

_MAX_CANDIDATES = 200


class Join(Maker):
    """On each criterion, one part at most may earn credit, and the joined answer gets its label."""

    parallel = True

    negatives: int = Field(1, ge=1, le=5)
    """How many answers to add to each."""

    def variants(
        self, seeds: Sequence[tuple[Example, int]], pool: Sequence[Example], context: Context
    ) -> list[Example]:
        no_credit_labels = context.no_credit_labels
        # Consistent hashing gives a row the same partners in most folds.
        ring = sorted(
            (row for row in pool if not row.method), key=lambda row: _hash_row(row, 0, context)
        )
        hashes = [_hash_row(row, 0, context) for row in ring]
        new_rows = []
        for seed, repeat_index in seeds:
            if all(label == no_credit_labels.get(name) for name, label in seed.labels.items()):
                continue
            labels, parts = seed.labels, [seed]
            start = bisect(hashes, _hash_row(seed, repeat_index + 1, context))
            for index in range(start, start + min(len(ring), _MAX_CANDIDATES)):
                other = ring[index % len(ring)]
                if other not in parts and (
                    combined := _combine_labels(labels, other.labels, no_credit_labels)
                ):
                    labels = combined
                    parts.append(other)
                    if len(parts) > self.negatives:
                        break
            if len(parts) > 1:
                order = context.random_for("join", seed.text, repeat_index).permutation(len(parts))
                also = tuple(part.source for part in parts[1:] if part.source is not None)
                text = " ".join(parts[index].text for index in order)
                new_rows.append(Example(text, labels, seed.source, "join", also=also))
            else:
                context.record("no_partner" if no_credit_labels else "no_zero_label", seed)
        return new_rows


def _hash_row(row: Example, repeat_index: int, context: Context) -> int:
    return zlib.crc32(
        f"{row.text} {context.seed} {context.stage} {repeat_index}".encode(errors="replace")
    )


def _combine_labels(
    first: Mapping[str, str], second: Mapping[str, str], no_credit_labels: Mapping[str, str]
) -> dict[str, str] | None:
    """Return None if both earn credit on a criterion, since the credit may not be additive."""
    labels = {}
    for name in filter(second.__contains__, first):
        if no_credit_labels.get(name) not in (first[name], second[name]):
            return None
        labels[name] = second[name] if first[name] == no_credit_labels.get(name) else first[name]
    return labels
