"""A learner's input and output."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np

from smallclass.arrays import Floats, Integers
from smallclass.classification.data.dataset import Question
from smallclass.classification.data.diagnostics import Note
from smallclass.classification.modeling.head import Head, HeadSet, LabelPredictions
from smallclass.evaluation.splits import Split


@dataclass(frozen=True)
class TrainingPlan:
    question: Question
    languages: list[str]
    encoders: list[str]
    """By name."""
    splits: list[Split]
    """Each gets a separate fit, which predicts its test rows."""
    rows: Integers
    """The rows that are not held out. Only these enter the final fit and the priors."""
    fits_final_model: bool
    """Whether to fit on all of `rows` too, and return those heads."""
    scored_split_count: int = 0
    """The number of leading splits on which each augmentation step is also scored."""
    curve_split_count: int = 0
    """The number of splits after those that are only for the learning curve. They skip `auto`."""

    def list_fit_splits(self) -> list[Split]:
        return [*self.splits, *([Split(self.rows, self.rows[:0])] if self.fits_final_model else [])]


@dataclass(frozen=True)
class SplitPredictions:
    """For each test row of a split and each criterion. A label of -1 means no prediction."""

    labels: Integers
    probabilities: Floats
    """(rows, criteria, labels), padded with zeros to the criterion with the most labels."""

    @classmethod
    def create_empty(cls, question: Question, count: int) -> Self:
        shape = (count, len(question.criteria))
        label_count = max(len(labels.names) for labels in question.criteria.values())
        return cls(np.full(shape, -1), np.zeros((*shape, label_count)))

    def record(
        self,
        question: Question,
        heads: Mapping[str, Head],
        predictions: Mapping[str, LabelPredictions],
    ) -> None:
        """Store `predictions`, mapping each head's label indices to those of `question`."""
        for column, (criterion, labels) in enumerate(question.criteria.items()):
            if predicted := predictions.get(criterion):
                indices = np.array([labels.get_index(label) for label in heads[criterion].labels])
                self.labels[:, column] = indices[predicted.label_indices]
                self.probabilities[:, column, indices] = predicted.probabilities

    @property
    def predicted_probabilities(self) -> Floats:
        """(rows, criteria): the probability of each predicted label."""
        return np.take_along_axis(self.probabilities, self.labels[..., None], axis=2)[..., 0]


@dataclass(frozen=True)
class StepPredictions:
    """The result of one augmentation step, over all measured splits."""

    name: str
    against: str
    labels: Integers
    """The held-out label for each example and criterion, or -1."""
    rows: float
    """How many rows a split trained on, on average."""
    choice: str
    """What the step decided for the final model."""


@dataclass
class LearnerOutput:
    split_predictions: dict[str, list[SplitPredictions]] = field(default_factory=dict)
    """For each question, split by split."""
    head_sets: dict[str, HeadSet] = field(default_factory=dict)
    encoders: dict[str, Path] = field(default_factory=dict)
    long_answers: dict[str, list[int]] = field(default_factory=dict)
    """For each question, the examples that needed several windows."""
    steps: dict[str, list[StepPredictions]] = field(default_factory=dict)
    faults: dict[str, list[tuple[int | None, str]]] = field(default_factory=dict)
    """For each question, the examples that produced no variant, with the reason."""
    notes: list[Note] = field(default_factory=list)
