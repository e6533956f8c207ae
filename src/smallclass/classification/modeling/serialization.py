"""A trained question's manifest entry and tensors. See docs/model-format.md."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Self

from numpy.typing import NDArray
from pydantic import BaseModel, Field

from smallclass.arrays import Tensors
from smallclass.classification.config import Hedges, Unit
from smallclass.classification.data.labels import Labels
from smallclass.classification.modeling.calibration import (
    CalibrationParameters,
    OutOfFoldPredictions,
)
from smallclass.classification.modeling.head import (
    Head,
    HeadSet,
    Kind,
    describe_format_1_extractors,
)
from smallclass.classification.modeling.input_checks import InputChecker, InputStatistics
from smallclass.classification.modeling.stacking import SavedCascade
from smallclass.store import ModelArtifact
from smallclass.store.manifest import compute_digest

CASCADE_PREFIX = "cascade/"


class SavedCriterion(BaseModel, validate_by_name=True, serialize_by_alias=True):
    labels: tuple[str, ...]
    kind: Kind
    blocks: list[str]
    no_credit: str | None
    feedback: dict[str, str]
    calibration: CalibrationParameters = Field(alias="trust")
    values: list[float] | None = None
    """The labels' numeric values. Format 1 has none, and they are inferred."""
    declared: bool = False

    def get_labels(self) -> Labels:
        return Labels.from_stored(self.labels, self.values, self.declared)


class SavedQuestion(BaseModel, validate_by_name=True, serialize_by_alias=True):
    name: str
    encoders: list[str]
    extractors: list[dict[str, Any]] | None = None
    """A spec for each feature extractor. Format 1 has none, and has `anchored` instead."""
    anchored: list[str] = []
    criteria: dict[str, SavedCriterion]
    statistics: InputStatistics = Field(alias="norms")
    agreement: float
    hedges: Hedges
    tensors: list[str]
    cascade: SavedCascade | None = None


class ClassifierContent(BaseModel):
    unit: Unit
    criteria: list[str]
    questions: list[SavedQuestion]


@dataclass(frozen=True)
class SerializedQuestion:
    """A question as it is saved."""

    saved: SavedQuestion
    read_tensor: Callable[[str], NDArray[Any]]

    @classmethod
    def from_artifact(cls, artifact: ModelArtifact, saved: SavedQuestion) -> Self:
        prefix = compute_digest(saved.name)
        return cls(saved, lambda name: artifact.read_tensor(f"{prefix}/{name}"))

    def load_head_set(self) -> HeadSet:
        saved = self.saved
        heads = {
            name: Head.from_tensors(c.labels, c.kind, c.blocks, self.read_tensor, f"{index}/")
            for index, (name, c) in enumerate(saved.criteria.items())
        }
        specs = saved.extractors
        if specs is None:
            specs = describe_format_1_extractors(saved.encoders, saved.anchored)
        return HeadSet.from_specs(specs, self.read_tensor, heads)

    def load_input_checker(self) -> InputChecker:
        no_credit = {name: criterion.no_credit for name, criterion in self.saved.criteria.items()}
        return InputChecker.from_tensors(self.read_tensor, self.saved.statistics, no_credit)

    def load_evidence(self) -> OutOfFoldPredictions:
        return OutOfFoldPredictions.from_tensors(self.read_tensor, self.saved.tensors)


def build_question_tensors(
    criteria: Iterable[str],
    head_set: HeadSet,
    input_checker: InputChecker,
    evidence: OutOfFoldPredictions,
) -> Tensors:
    tensors = input_checker.to_tensors()
    tensors |= evidence.to_tensors()
    tensors |= head_set.get_extractor_tensors()
    for index, name in enumerate(criteria):
        tensors |= head_set.heads[name].to_tensors(f"{index}/")
    return tensors


def collect_model_tensors(questions: Iterable[SerializedQuestion]) -> Tensors:
    return {
        f"{compute_digest(question.saved.name)}/{name}": question.read_tensor(name)
        for question in questions
        for name in question.saved.tensors
    }
