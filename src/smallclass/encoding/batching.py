"""Run a graph in padded batches, for a GPU, and reduce token vectors to features on the device."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import batched, chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from smallclass.arrays import Floats
from smallclass.encoding.directory import EncoderSpec
from smallclass.encoding.merging import CallMerger
from smallclass.encoding.sessions import CPU, CUDA, Session
from smallclass.encoding.windows import Window

TOKENS_PER_BATCH = {CPU: 512, CUDA: 8192}
_MIN_PADDED_LENGTH = 16
_CENTROID_COUNT_STEP = 256


@dataclass(frozen=True, eq=False)
class Reduction:
    """The parameters that reduce a window's token vectors. Compared by identity."""

    centre: Floats
    """(width,)"""
    points: Floats
    """(centroids, width)"""
    opening_length: int
    closing_length: int

    @property
    def padded_centroid_count(self) -> int:
        return max(1, math.ceil(len(self.points) / _CENTROID_COUNT_STEP)) * _CENTROID_COUNT_STEP


type _Item = tuple[Window, Reduction | None]


class BatchedSession(Session):
    """Concurrent calls share batches, whichever question or request they come from.

    A GPU's rounding depends on the batch's shape, so a window alone determines that shape: its
    length is padded to a power of two, and a partial batch is padded with empty rows.
    """

    def __init__(self, path: Path, spec: EncoderSpec, provider: str, half_precision: bool) -> None:
        from smallclass.encoding.device_graph import build_device_graph

        graph = build_device_graph(path, spec, half_precision)
        super().__init__(graph.SerializeToString(), spec.name, provider, spec.kind)
        self._spec = spec
        self._merger = CallMerger[_Item, Floats]()

    @cached_property
    def width(self) -> int:
        """The length of a text encoder's vectors."""
        return next(int(i.shape[-1]) for i in self._session.get_inputs() if i.name == "centres")

    def run(self, windows: Sequence[list[int] | Window]) -> list[Floats]:
        items = [(w if isinstance(w, Window) else Window(w), None) for w in windows]
        return self._merger.run(self._run_items, items)

    def reduce(self, windows: Sequence[list[int]], reduction: Reduction) -> list[Floats]:
        """Per window, (width + centroids,): the sum of the pooled tokens, then the best cosines."""
        return self._merger.run(self._run_items, [(Window(ids), reduction) for ids in windows])

    def _run_items(self, items: list[_Item]) -> list[Floats]:
        indices_by_shape = defaultdict(list)
        for index, (window, reduction) in enumerate(items):
            length = max(_MIN_PADDED_LENGTH, 1 << (len(window.token_ids) - 1).bit_length())
            centroid_count = reduction.padded_centroid_count if reduction else 0
            indices_by_shape[min(length, self._spec.window), centroid_count].append(index)
        outputs: dict[int, Floats] = {}
        for (length, centroid_count), indices in indices_by_shape.items():
            row_count = max(1, TOKENS_PER_BATCH[self.provider] // length)
            for batch_indices in batched(indices, row_count, strict=False):
                batch = [items[index] for index in batch_indices]
                batch_outputs = self._run_batch(batch, (row_count, length), centroid_count)
                outputs.update(zip(batch_indices, batch_outputs, strict=True))
        return [outputs[index] for index in range(len(items))]

    def _run_batch(
        self, batch: list[_Item], shape: tuple[int, int], centroid_count: int
    ) -> list[Floats]:
        # An empty row keeps one token, because attention over no token is NaN.
        lengths, segment_lengths = np.ones((shape[0], 1), int), np.zeros((shape[0], 1), int)
        lengths[: len(batch), 0] = [len(window.token_ids) for window, _ in batch]
        segment_lengths[: len(batch), 0] = [window.second_segment_length for window, _ in batch]
        positions = np.arange(shape[1])
        mask = positions < lengths
        token_ids = np.zeros(shape, np.int64)
        flat_ids = chain.from_iterable(window.token_ids for window, _ in batch)
        token_ids[: len(batch)][mask[: len(batch)]] = np.fromiter(flat_ids, np.int64)
        inputs = self._build_inputs(
            token_ids, mask, mask & (positions >= lengths - segment_lengths)
        )
        if self._spec.kind == "pair":
            return list(self._session.run([self._output_name], inputs)[0][: len(batch)])
        reductions = [reduction for _, reduction in batch if reduction]
        inputs |= self._build_reduction_inputs(reductions, lengths, positions, centroid_count)
        if not reductions:
            (states,) = self._session.run([self._output_name], inputs)
            return [states[row, : lengths[row, 0]].copy() for row in range(len(batch))]
        (features,) = self._session.run(["reduced_features"], inputs)
        return [
            features[row, : len(reduction.centre) + len(reduction.points)]
            for row, reduction in enumerate(reductions)
        ]

    def _build_reduction_inputs(
        self,
        reductions: list[Reduction],
        lengths: NDArray[Any],
        positions: NDArray[Any],
        centroid_count: int,
    ) -> dict[str, NDArray[Any]]:
        """See `device_graph` for the shapes. Each distinct reduction is uploaded once."""
        table_indices = {reduction: i for i, reduction in enumerate(dict.fromkeys(reductions))}
        table_size = max(1, len(table_indices))
        centres = np.zeros((table_size, 1, self.width), np.float32)
        points = np.zeros((table_size, max(1, centroid_count), self.width), np.float32)
        for reduction, index in table_indices.items():
            centres[index, 0] = reduction.centre
            points[index, : len(reduction.points)] = reduction.points
        row_indices = np.zeros(len(lengths), np.int64)
        row_indices[: len(reductions)] = [table_indices[reduction] for reduction in reductions]
        start, end = 0, lengths
        if reductions:
            start, end = reductions[0].opening_length, lengths - reductions[0].closing_length
        pooling_mask = {
            "mean": positions < lengths,
            "first": positions < np.ones_like(lengths),
            "last": positions == lengths - 1,
        }[self._spec.pooling]
        return {
            "pooling_mask": pooling_mask[:, None].astype(np.float32),
            "text_mask": ((positions >= start) & (positions < end))[..., None].astype(np.float32),
            "table_indices": row_indices,
            "centres": centres,
            "points": points,
        }
