"""The interfaces of both methods: a learner for training, and a predictor for a saved model."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

from smallclass.arrays import Floats, Integers, Tensors
from smallclass.evaluation.splits import Split
from smallclass.logs.data.attempt import Attempt


class ModelFamily(NamedTuple):
    """Base models that differ only in their hyperparameters."""

    name: str
    model_count: int
    prior: float
    """The family's concentration in the Dirichlet prior of the ensemble weights."""
    is_baseline: bool = False
    """Whether the ensemble falls back to this family, and the report compares with it."""


def get_state_name(finished: bool) -> str:
    return "finished" if finished else "unfinished"


@dataclass(frozen=True)
class FittedArtifacts:
    """The method-specific part of a saved model."""

    tensors: Tensors
    feature_keys: list[tuple[str, ...]] = field(default_factory=list)
    encoders: Sequence[Path] = ()
    remark: str = ""


class Learner(Protocol):
    families: Sequence[ModelFamily]

    def predict_splits(self, splits: Sequence[Split]) -> list[Floats]:
        """For each split, fit on `train` and return predictions of shape (test rows, models)."""

    def fit_artifacts(self, rows: Integers, temporary_directory: Path) -> FittedArtifacts: ...


class Predictor(Protocol):
    events_per_batch: int

    def predict(self, attempts: Sequence[Attempt], finished: bool) -> Floats:
        """Return the base models' predictions, of shape (attempts, models)."""
