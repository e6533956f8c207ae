"""The training samples: whole attempts and their prefixes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from smallclass.arrays import Flags, Floats, Integers
from smallclass.evaluation.splits import assign_folds, create_rng
from smallclass.logs.data.attempt import Attempt

STAGE_COUNT = 5
"""A prefix ends at a random point in its first fifth, its second fifth, and so on."""
_TARGET_PREFIX_COUNT = 3000


@dataclass(frozen=True)
class AttemptSamples:
    attempts: list[Attempt]
    scores: Floats
    groups: Integers
    stages: Integers
    """The fifth in which a prefix ends, from 0. A whole attempt has `STAGE_COUNT`."""

    @classmethod
    def from_attempts(cls, attempts: list[Attempt], scores: Floats, groups: Integers) -> Self:
        return cls(attempts, scores, groups, np.full(len(attempts), STAGE_COUNT))

    def __len__(self) -> int:
        return len(self.attempts)

    @cached_property
    def finished(self) -> Flags:
        """True for every whole attempt, with or without a closing action."""
        finished: Flags = self.stages == STAGE_COUNT
        return finished

    @cached_property
    def lengths(self) -> Floats:
        return np.array([len(attempt) for attempt in self.attempts], dtype=float)

    def add_prefixes(self, max_count: int, seed: int) -> Self:
        """Add up to `max_count` prefixes of each attempt. They keep its group, and so its fold."""
        rng = create_rng(seed, "starts")
        prefix_count = max(1, min(max_count, _TARGET_PREFIX_COUNT // len(self)))
        source_indices = rng.permutation(len(self)).repeat(prefix_count)
        stages = np.arange(len(source_indices)) % STAGE_COUNT
        proportions = (stages + rng.random(len(source_indices))) / STAGE_COUNT
        prefixes = [
            self.attempts[index].truncate(proportion)
            for index, proportion in zip(source_indices, proportions, strict=True)
        ]
        return type(self)(
            self.attempts + prefixes,
            np.concatenate([self.scores, self.scores[source_indices]]),
            np.concatenate([self.groups, self.groups[source_indices]]),
            np.concatenate([self.stages, stages]),
        )

    def assign_folds(self, fold_count: int, seed: int) -> Integers:
        """Return each sample's fold, grouped by student and stratified by score quartile."""
        scores, groups = self.scores[self.finished], self.groups[self.finished]
        strata = np.searchsorted(np.quantile(scores, [0.25, 0.5, 0.75]), scores).tolist()
        fold_by_group = np.zeros(groups.max() + 1, dtype=int)
        fold_by_group[groups] = assign_folds(groups, strata, fold_count, create_rng(seed, "folds"))
        return fold_by_group[self.groups]
