"""Split rows so that related ones stay together and every fold sees every label it can."""

import zlib
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from smallclass.arrays import Integers


@dataclass(frozen=True)
class Split:
    train: Integers
    test: Integers


def create_rng(seed: int, *names: object) -> np.random.Generator:
    """An RNG that depends only on `seed` and `names`."""
    return np.random.default_rng([seed, *(zlib.crc32(str(name).encode()) for name in names)])


def link_groups(*keys: Sequence[Hashable]) -> Integers:
    """Number the groups that form when rows sharing any key are joined. A blank joins nothing."""
    # Deferred, since importing scipy adds 20% to the service's start-up time.
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    rows, first_rows = [], []
    for column in keys:
        first_row_by_key: dict[Hashable, int] = {}
        for row, key in enumerate(column):
            rows.append(row)
            first_rows.append(row if key == "" else first_row_by_key.setdefault(key, row))
    links = coo_array((np.ones(len(rows)), (rows, first_rows)), shape=(len(keys[0]),) * 2)
    groups: Integers = connected_components(links, directed=False)[1]
    return groups


def assign_folds(
    groups: Integers, strata: Sequence[Hashable], count: int, rng: np.random.Generator
) -> Integers:
    """Each row's fold. With fewer groups than `count`, there are as many folds as groups.

    scikit-learn's StratifiedGroupKFold raises if every stratum has fewer than `count` rows, which
    is common in a small class.
    """
    members = defaultdict(list)
    for row in rng.permutation(len(groups)).tolist():
        members[groups[row]].append(row)
    folds = np.zeros(len(groups), dtype=np.int64)
    sizes = [0] * count
    by_stratum: dict[Hashable, list[int]] = defaultdict(lambda: [0] * count)
    for rows in sorted(members.values(), key=len, reverse=True):
        # A group counts for the stratum of one random row of its own.
        stratum_counts = by_stratum[strata[rows[0]]]
        fold = min(zip(stratum_counts, sizes, range(count), strict=True))[2]
        folds[rows] = fold
        sizes[fold] += len(rows)
        for row in rows:
            by_stratum[strata[row]][fold] += 1
    return folds


def build_cross_validation_splits(folds: Integers) -> list[Split]:
    """Hold out each fold in turn. Empty for a single fold, which has no training rows."""
    splits = [
        Split(np.flatnonzero(folds != f), np.flatnonzero(folds == f)) for f in np.unique(folds)
    ]
    return splits if len(splits) > 1 else []
