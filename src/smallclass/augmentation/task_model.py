"""The task model, as augmenters, selectors and judges may consult it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from smallclass.arrays import Floats, Integers
from smallclass.augmentation.example import Example


@dataclass(frozen=True)
class LeaveOneOutPredictions:
    """A criterion's labelled rows, each predicted without that row and its variants."""

    sources: Integers
    true_labels: Integers
    predicted_labels: Integers
    probabilities: Floats
    """(rows, labels)"""
    loss: Floats
    """(rows,): the loss, scaled so that a chance-level predictor averages 1."""


class FittedTaskModel(Protocol):
    @property
    def held_out(self) -> Mapping[str, LeaveOneOutPredictions]:
        """By criterion. A criterion with a single label is omitted."""

    def predict_labels(self, texts: Sequence[str]) -> list[dict[str, str]]: ...

    def predict_label_probabilities(self, texts: Sequence[str]) -> dict[str, dict[str, Floats]]:
        """By criterion and label, (texts,)."""


class TaskModel(Protocol):
    """A model that has access to one fold's labelled training rows only."""

    def fit(self, rows: Sequence[Example]) -> FittedTaskModel: ...

    def embed_texts(self, texts: Sequence[str]) -> Floats:
        """(texts, dimensions): centred on the labelled rows, and L2-normalised."""


def compute_gain_lower_bound(
    new: FittedTaskModel, old: FittedTaskModel, standard_errors: float
) -> float:
    """The mean reduction in held-out loss from `old` to `new`, minus `standard_errors` of it."""
    gains = np.concatenate(
        [
            [],
            *(
                old.held_out[name].loss - predictions.loss
                for name, predictions in new.held_out.items()
            ),
        ]
    )
    if len(gains) < 2:
        return 0.0
    return float(gains.mean() - standard_errors * gains.std(ddof=1) / np.sqrt(len(gains)))


def compute_label_association(model: FittedTaskModel, rows: Sequence[Example]) -> float:
    """A z-score, near 0 if the labels of `rows` are unrelated to `model`'s predictions for them.

    It tests the probability of each row's label against that label's mean over all `rows`.
    """
    probabilities = model.predict_label_probabilities([row.text for row in rows])
    excess = np.zeros(len(rows))
    for name, columns in probabilities.items():
        for label, column in columns.items():
            excess += [row.labels.get(name) == label for row in rows] * (column - column.mean())
    return float(excess.sum() / (np.linalg.norm(excess) + 1e-12))
