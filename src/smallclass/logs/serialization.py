"""The manifest content of a score model. The aliases are the stored keys. It holds no ids."""

import numpy as np
from pydantic import BaseModel, Field

from smallclass.arrays import Floats
from smallclass.evaluation.conformal import Margins
from smallclass.logs.config import EventColumns
from smallclass.logs.data.completion import CompletionRule
from smallclass.logs.data.vocabulary import Vocabulary

TASK = "logs"


class ScoreCalibration(BaseModel, validate_by_name=True, serialize_by_alias=True):
    """Maps the base models' predictions to a score and its interval."""

    weights: list[float]
    margins: Margins
    min_score: float = Field(alias="lowest")
    max_score: float = Field(alias="highest")

    def apply(self, predictions: Floats, lengths: Floats) -> Floats:
        """Map (attempts, models) to (attempts, 3): the score, lower bound and upper bound."""
        scores = predictions.clip(self.min_score, self.max_score) @ self.weights
        margins = self.margins.get_margins(lengths)
        intervals = np.column_stack([scores, scores - margins, scores + margins])
        return intervals.clip(self.min_score, self.max_score)


class ScoreModelContent(BaseModel, validate_by_name=True, serialize_by_alias=True):
    """The maxima are over the training attempts."""

    columns: EventColumns
    vocabulary: Vocabulary
    completion: CompletionRule = Field(alias="ending")
    calibrations: dict[str, ScoreCalibration]
    max_event_count: int = Field(alias="longest")
    max_event_count_without_problems: int = Field(alias="longest_without_problems")
    max_unknown_proportion: float = Field(alias="strangest")
    tensor_names: list[str] = Field(alias="tensors")
    feature_keys: list[tuple[str, ...]] = Field([], alias="keys")
    """The columns of the ensemble's feature matrix."""
