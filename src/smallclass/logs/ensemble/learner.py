"""Train the ensemble: one set of base models for finished attempts, and one for prefixes."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from smallclass.arrays import Floats, Integers
from smallclass.encoding import parallel_map
from smallclass.evaluation.splits import Split, create_rng
from smallclass.logs.data.samples import AttemptSamples
from smallclass.logs.data.vocabulary import Vocabulary
from smallclass.logs.ensemble.features import (
    build_feature_matrix,
    extract_features,
    list_count_keys,
    select_common_keys,
)
from smallclass.logs.ensemble.fitting import FAMILIES, fit_base_models
from smallclass.logs.ensemble.predictor import BaseModels, predict_base_models
from smallclass.logs.protocols import FittedArtifacts, ModelFamily, get_state_name
from smallclass.progress import Progress

_KEY_SAMPLE_SIZE = 1000
"""The number of samples from which the feature keys are selected."""


class EnsembleLearner:
    families: Sequence[ModelFamily] = FAMILIES

    def __init__(
        self, samples: AttemptSamples, vocabulary: Vocabulary, seed: int, progress: Progress
    ) -> None:
        self._samples, self._seed, self._progress = samples, seed, progress
        key_sample = create_rng(seed, "survey").permutation(len(samples))[:_KEY_SAMPLE_SIZE]
        common_keys = select_common_keys(
            extract_features(samples.attempts[index], vocabulary) for index in key_sample
        )
        # The baseline reads the count of every action, however rare.
        self._keys = sorted({*common_keys, *list_count_keys(vocabulary)})
        columns = {key: index for index, key in enumerate(self._keys)}
        self._features = build_feature_matrix(samples.attempts, vocabulary, columns)

    def predict_splits(self, splits: Sequence[Split]) -> list[Floats]:
        results = []
        for predictions in parallel_map(self._predict_split, splits):
            results.append(predictions)
            self._progress("Checking", len(results), len(splits))
        return results

    def fit_artifacts(self, rows: Integers, temporary_directory: Path) -> FittedArtifacts:
        states = [True, False]
        fitted = parallel_map(lambda finished: self._fit(rows, finished), states)
        tensors = {
            f"{get_state_name(finished)}.{model_name}.{name}": tensor
            for finished, base_models in zip(states, fitted, strict=True)
            for model_name, model_tensors in base_models.items()
            for name, tensor in model_tensors.items()
        }
        return FittedArtifacts(tensors, self._keys)

    def _predict_split(self, split: Split) -> Floats:
        predictions = np.zeros((len(split.test), sum(family.model_count for family in FAMILIES)))
        states = self._samples.finished[split.test]
        for finished in np.unique(states).tolist():
            features = self._features[split.test[states == finished]]
            predictions[states == finished] = predict_base_models(
                self._fit(split.train, finished), features
            )
        return predictions

    def _fit(self, rows: Integers, finished: bool) -> BaseModels:
        selected = rows[self._samples.finished[rows] == finished]
        kinds = np.array([key[0] for key in self._keys])
        return fit_base_models(
            self._features[selected], kinds, self._samples.scores[selected], self._seed, finished
        )
