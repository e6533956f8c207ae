"""The rows that one head is fitted on, with their sample weights."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from smallclass.arrays import Integers
from smallclass.augmentation.base import ALL_SOURCES, Example
from smallclass.classification.data.dataset import Question

DISTILLED = "distilled"
"""The `Example.method` of an unmarked answer that a grader labelled."""
DISTILLED_WEIGHT = 0.8
"""The sample weight of a grader-labelled row, where a row that a person marked has 1."""
_SYNTHETIC_WEIGHT = 0.5
"""The sample weight of a synthetic row, relative to a marked row with the same label."""
_MIN_RANDOM_SAMPLE_SIZE = 10


class WeightedRows:
    """A criterion's distinct training rows. Duplicates add to a row's sample weight.

    Only rows of `labelled` are validation rows, which select hyperparameters and cut points.
    """

    def __init__(
        self,
        question: Question,
        criterion: str,
        labelled: Sequence[Example],
        training: Sequence[Example],
        group_order: Integers,
    ) -> None:
        def get_key(row: Example) -> tuple[str, str, int]:
            group = -1 if row.source is None else question.groups[row.source]
            return row.text, row.labels[criterion], group

        validation = [row for row in labelled if criterion in row.labels]
        training = [row for row in training if criterion in row.labels]
        distilled = [row for row in training if row.method == DISTILLED]
        labels = question.criteria[criterion]
        self.labels = (
            labels
            if labels.declared
            else labels.select(row.labels[criterion] for row in [*validation, *distilled])
        )
        references = [row for row in question.reference_examples if criterion in row.labels]
        real_weights = dict.fromkeys(map(get_key, distilled), DISTILLED_WEIGHT)
        real_weights |= dict.fromkeys(map(get_key, [*validation, *references]), 1.0)
        # Rows picked by active learning have a different label distribution from real answers.
        sample = [
            row for row in validation if row.source is not None and question.is_scorable[row.source]
        ]
        if len(sample) >= _MIN_RANDOM_SAMPLE_SIZE:
            validation = sample
        copies = Counter(
            get_key(row) for row in training if self.labels.get_index(row.labels[criterion]) >= 0
        )
        keys = list(dict.fromkeys([*map(get_key, validation), *copies]))
        indices = {key: index for index, key in enumerate(keys)}
        self.texts = [text for text, _, _ in keys]
        self.true_labels = np.array([self.labels.get_index(key[1]) for key in keys], dtype=int)
        self.validation_indices = np.array([indices[get_key(row)] for row in validation], dtype=int)
        self.sources = np.array([row.source for row in validation], dtype=int)
        self.groups = group_order[np.array([group for _, _, group in keys], dtype=int)]
        self.extra_group_memberships = [
            (indices[get_key(row)], int(group_order[question.groups[other]]))
            for row in training
            for other in row.also
            if other != ALL_SOURCES and get_key(row) in indices
        ]
        if distilled:
            self._regroup_distilled_rows(set(map(get_key, distilled)), keys, len(group_order))
        counts = np.array([copies[key] for key in keys], dtype=float)
        row_weights = np.array([real_weights.get(key, 0.0) for key in keys])
        real = counts * row_weights
        weights = np.where(row_weights > 0, real, _SYNTHETIC_WEIGHT * counts)
        synthetic_weight = weights[row_weights == 0].sum()
        self.has_synthetic_rows = bool(synthetic_weight)
        # Synthetic rows leave the labels' proportions as they are. Otherwise a rare label would
        # be upweighted twice: here, and again by the decision rule.
        real_totals, totals = (
            np.bincount(self.true_labels, column)[self.true_labels] for column in (real, weights)
        )
        weights *= np.where(real_totals > 0, real_totals / np.maximum(totals, 1e-9), 1)
        distinct_count = row_weights[counts > 0].sum() + synthetic_weight or len(copies)
        # A row that an augmenter dropped has almost no weight, but is still a validation row.
        self.sample_weights = np.maximum(weights * distinct_count / max(weights.sum(), 1), 1e-6)

    def _regroup_distilled_rows(
        self,
        distilled: set[tuple[str, str, int]],
        keys: list[tuple[str, str, int]],
        group_count: int,
    ) -> None:
        """Give each its own group, or that of a validation row with the same text.

        Groups are spread over the range of the others, since large fits are partitioned by group.
        """
        indices = [index for index, key in enumerate(keys) if key in distilled]
        stride = len(indices) + 1
        self.groups = self.groups * stride
        self.extra_group_memberships = [
            (row, group * stride) for row, group in self.extra_group_memberships
        ]
        validation_groups = {self.texts[row]: self.groups[row] for row in self.validation_indices}
        for rank, index in enumerate(indices, 1):
            self.groups[index] = validation_groups.get(
                self.texts[index], rank % group_count * stride + rank
            )
