"""Self-augmentation (Cochran et al. 2023): balance the classes, then repeat them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from pydantic import Field

from smallclass.augmentation.base import Augmenter, Context, Example


class SelfAugmentation(Augmenter):
    parallel = True

    level: int = Field(1, ge=0, le=100)
    """0 undersamples each class to the smallest. k oversamples each to k times the largest."""

    def augment(self, examples: Sequence[Example], context: Context) -> list[Example]:
        copies: list[dict[str, int]] = [{} for _ in examples]
        for criterion in dict.fromkeys(name for example in examples for name in example.labels):
            classes = defaultdict(list)
            for index, example in enumerate(examples):
                if criterion in example.labels:
                    classes[example.labels[criterion]].append(index)
            sizes = [len(members) for members in classes.values()]
            size = self.level * max(sizes) or min(sizes)
            for members in classes.values():
                for index in np.resize(context.random.permutation(members), size).tolist():
                    copies[index][criterion] = copies[index].get(criterion, 0) + 1
        # Criteria are balanced separately, so a copy has only the labels that still need it.
        return [
            replace(
                example,
                labels={
                    name: example.labels[name] for name in copy_counts if copy_counts[name] > copy
                },
                method="self" if copy else example.method,
            )
            for example, copy_counts in zip(examples, copies, strict=True)
            for copy in range(max(copy_counts.values(), default=0))
        ]
