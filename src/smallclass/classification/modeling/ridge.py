"""Kernel ridge regression over a grid of penalties, with exact leave-one-group-out predictions.

Above `PARTITION_SIZE` rows it fits disjoint partitions and averages them (Zhang, Duchi and
Wainwright 2015), so that time and memory grow linearly.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from smallclass.arrays import Flags, Floats, Integers
from smallclass.classification.modeling.features import NGRAM_BLOCK, Block
from smallclass.classification.modeling.ngrams import BUCKET_COUNT

if TYPE_CHECKING:
    from scipy.sparse import csr_array

PENALTIES = np.array([0.025, 0.05, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2])
PARTITION_SIZE = 1200
_INTERCEPT_VARIANCE = 10.0
"""Added to the kernel, which leaves the intercept almost unpenalised."""


def build_ngram_matrix(rows: Sequence[Integers]) -> csr_array:
    """(rows, BUCKET_COUNT), with a 1 in each of a row's buckets."""
    from scipy.sparse import csr_array

    starts = np.cumsum([0, *map(len, rows)])
    ones = np.ones(starts[-1], dtype=np.float32)
    return csr_array((ones, np.concatenate(rows), starts), shape=(len(rows), BUCKET_COUNT))


class DesignMatrix:
    """The dense blocks and then the n-gram block, centred and scaled to their variance `shares`."""

    def __init__(self, blocks: Mapping[str, Block], shares: Mapping[str, float]) -> None:
        dense = {name: block for name, block in blocks.items() if isinstance(block, np.ndarray)}
        self.ngrams = build_ngram_matrix(list(blocks[NGRAM_BLOCK]))
        row_count = self.ngrams.shape[0]
        counts = np.bincount(self.ngrams.indices, minlength=BUCKET_COUNT)
        self._used_buckets = np.flatnonzero(counts)
        self._sparse = self.ngrams[:, self._used_buckets]
        self._dense = np.hstack([np.empty((row_count, 0), np.float32), *dense.values()])
        self._widths = {name: block.shape[1] for name, block in dense.items()}
        frequencies = counts[self._used_buckets].astype(np.float32) / row_count
        self.mean = np.concatenate([self._dense.mean(axis=0), frequencies], dtype=np.float32)
        variances = {name: block.var(axis=0).sum() for name, block in dense.items()}
        variances[NGRAM_BLOCK] = frequencies @ (1 - frequencies)
        scales = [math.sqrt(shares[name] / max(total, 1e-6)) for name, total in variances.items()]
        self.scale = np.repeat(scales, [*self._widths.values(), len(frequencies)]).astype(
            np.float32
        )

    def standardize(self, rows: Integers) -> Floats:
        """(rows, columns), dense."""
        features = np.hstack([self._dense[rows], self._sparse[rows].toarray()])
        features -= self.mean
        features *= self.scale
        return features

    def multiply(self, weights: Floats) -> Floats:
        """All rows, neither centred nor scaled, times (columns, targets) `weights`."""
        dense_width = self._dense.shape[1]
        product: Floats = self._dense @ weights[:dense_width] + self._sparse @ weights[dense_width:]
        return product

    def split_weights(self, weights: Floats) -> dict[str, Floats]:
        """(width, targets) for each block, from (columns, targets)."""
        block_ends = np.cumsum(list(self._widths.values()), dtype=int)
        *dense, sparse = np.split(weights.astype(np.float32), block_ends)
        ngram_weights = np.zeros((BUCKET_COUNT, weights.shape[1]), dtype=np.float32)
        ngram_weights[self._used_buckets] = sparse
        return dict(zip(self._widths, dense, strict=True)) | {NGRAM_BLOCK: ngram_weights}


@dataclass(frozen=True)
class RidgeSolution:
    weights: Floats
    """(columns, penalties, targets), for features that are neither centred nor scaled."""
    bias: Floats
    """(penalties, targets)"""
    held_out: Floats
    """(rows, penalties, targets): each row's prediction by a fit without its group."""


def fit_ridge(
    design: DesignMatrix,
    targets: Floats,
    sample_weights: Floats,
    groups: Integers,
    extra_group_memberships: Sequence[tuple[int, int]] = (),
) -> RidgeSolution:
    """`extra_group_memberships`: (row, group) pairs; the row is also left out with that group."""
    row_count, target_count = targets.shape
    partition_count = math.ceil(row_count / PARTITION_SIZE)
    shape = (len(PENALTIES), target_count)
    target_mean = np.average(targets, axis=0, weights=sample_weights)
    weights = np.zeros((len(design.mean), math.prod(shape)), dtype=np.float32)
    bias = np.tile(target_mean, len(PENALTIES))
    # The in-sample prediction of each row minus its held-out prediction.
    optimism = np.zeros((row_count, math.prod(shape)))
    for rows in np.array_split(np.argsort(groups, kind="stable"), partition_count):
        features, centred = design.standardize(rows), targets[rows] - target_mean
        kernel = (features @ features.T).astype(np.float64) + _INTERCEPT_VARIANCE
        leave_out_sets = _build_leave_out_sets(rows, groups, extra_group_memberships)
        dual, residuals = _solve_dual(kernel, centred, sample_weights[rows], leave_out_sets)
        weights += features.T @ (dual / partition_count).astype(np.float32)
        bias += _INTERCEPT_VARIANCE * dual.sum(axis=0) / partition_count
        left_out = np.tile(centred, len(PENALTIES)) - residuals
        optimism[rows] = (kernel @ dual - left_out) / partition_count
    weights *= design.scale[:, None]
    bias -= design.mean @ weights
    held_out = design.multiply(weights) + bias - optimism
    return RidgeSolution(
        weights.reshape(-1, *shape), bias.reshape(shape), held_out.reshape(row_count, *shape)
    )


def _build_leave_out_sets(
    rows: Integers, groups: Integers, extra_group_memberships: Sequence[tuple[int, int]]
) -> list[tuple[Integers, Flags]]:
    """For each set size, two (sets, size) arrays: indices into `rows`, and which are members.

    A set is a group's members and the extra rows that are left out with them.
    """
    indices = {row: index for index, row in enumerate(rows.tolist())}
    sets: dict[int, dict[int, bool]] = defaultdict(dict)
    for index, group in enumerate(groups[rows].tolist()):
        sets[group][index] = True
    for row, group in extra_group_memberships:
        if row in indices and group in sets:
            sets[group].setdefault(indices[row], False)
    sets_by_size = defaultdict(list)
    for leave_out_set in sets.values():
        sets_by_size[len(leave_out_set)].append(leave_out_set)
    return [
        (np.array([list(s) for s in stack]), np.array([list(s.values()) for s in stack]))
        for stack in sets_by_size.values()
    ]


def _solve_dual(
    kernel: Floats,
    targets: Floats,
    sample_weights: Floats,
    leave_out_sets: Sequence[tuple[Integers, Flags]],
) -> tuple[Floats, Floats]:
    """The dual coefficients and the held-out residuals, each (rows, penalties * targets).

    With G the inverse of the penalised kernel, the residuals of a left-out set S are
    `solve(G[S, S], dual[S])`. One eigendecomposition gives G for every penalty.
    """
    root_weights = np.sqrt(sample_weights)[:, None]
    eigenvalues, eigenvectors = np.linalg.eigh(kernel * root_weights * root_weights.T)
    rotated_targets = eigenvectors.T @ (targets * root_weights)
    duals, residuals = [], []
    for penalty in PENALTIES:
        shrunk = eigenvectors / (eigenvalues + penalty)
        dual = shrunk @ rotated_targets
        residual = np.empty_like(dual)
        for rows, is_member in leave_out_sets:
            inverse_blocks = shrunk[rows] @ eigenvectors[rows].mT
            residual[rows[is_member]] = np.linalg.solve(inverse_blocks, dual[rows])[is_member]
        duals.append(dual * root_weights)
        residuals.append(residual / root_weights)
    return np.hstack(duals), np.hstack(residuals)
