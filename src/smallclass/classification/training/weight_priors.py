"""Priors on a question's n-gram weights, from similar questions in the same file.

Each question gets a small n-gram ridge fit. A question's head is then shrunk towards its
neighbours' weights instead of towards zero. Its own rows never enter its prior, so its
cross-validation has no leakage.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from smallclass.arrays import Floats, Integers, l2_normalize
from smallclass.classification.data.dataset import Question
from smallclass.classification.data.labels import Labels
from smallclass.classification.modeling.features import NGRAM_BLOCK
from smallclass.classification.modeling.ngrams import (
    BUCKET_COUNT,
    assign_buckets,
    find_private_ngrams,
    hash_ngrams,
    remove_ngrams,
)
from smallclass.classification.modeling.ridge import PENALTIES, DesignMatrix, fit_ridge
from smallclass.classification.training.decision_rules import score_nominal_evidence

_NEIGHBOUR_COUNT = 10
_MAX_ROW_COUNT = 300
_PENALTY_INDEX = int(np.searchsorted(PENALTIES, 0.4))


@dataclass(frozen=True)
class WeightPrior:
    weights: dict[str, Floats]
    """(BUCKET_COUNT,) for each normalised label."""
    nominal_evidence: list[tuple[float, int]]
    """Each source question's `score_nominal_evidence`, with its row count."""

    def get_weights(self, labels: Labels) -> Floats:
        zeros = np.zeros(BUCKET_COUNT, dtype=np.float32)
        return np.stack([self.weights.get(key, zeros) for key in labels.indices], axis=1)


class PriorBuilder:
    def __init__(self, questions: Sequence[Question], rows: Mapping[str, Integers]) -> None:
        """`rows`: for each question's name, the indices of the examples that may be used."""
        self._indices = {question.name: index for index, question in enumerate(questions)}
        self._topics = np.zeros((len(questions), BUCKET_COUNT), dtype=np.float32)
        self._fits: list[dict[str, WeightPrior]] = []
        for topic, question in zip(self._topics, questions, strict=True):
            sample = rows[question.name][:: math.ceil(len(rows[question.name]) / _MAX_ROW_COUNT)]
            hashes = hash_ngrams([question.examples[row].text for row in sample])
            ngrams = assign_buckets(remove_ngrams(hashes, find_private_ngrams(hashes)))
            counts = np.bincount(np.concatenate(assign_buckets(hashes)), minlength=BUCKET_COUNT)
            topic[:] = l2_normalize(counts.astype(np.float32))
            columns = zip(question.criteria.items(), question.true_labels[sample].T, strict=True)
            self._fits.append(
                {
                    criterion: _fit_source(labels, ngrams, true_labels)
                    for (criterion, labels), true_labels in columns
                    if len(set(true_labels[true_labels >= 0])) > 1
                }
            )

    def build_priors(self, question: Question) -> dict[str, WeightPrior]:
        """By criterion: the similarity-weighted sum of the nearest questions' weights."""
        question_index = self._indices[question.name]
        similarities = self._topics @ self._topics[question_index]
        order = np.argsort(-similarities, kind="stable")
        candidates = order[order != question_index][: 5 * _NEIGHBOUR_COUNT]
        priors = {}
        for criterion, labels in question.criteria.items():
            sources = {
                index: source
                for index in candidates
                if (source := self._fits[index].get(criterion))
                and len(source.weights.keys() & labels.indices.keys()) > 1
            }
            if neighbours := list(sources)[:_NEIGHBOUR_COUNT]:
                shares = similarities[neighbours] ** 3
                shares /= max(1.0, float(np.linalg.norm(shares)))
                weights: dict[str, Floats] = {
                    key: np.zeros(BUCKET_COUNT, dtype=np.float32) for key in labels.indices
                }
                for index, share in zip(neighbours, shares, strict=True):
                    for key in sources[index].weights.keys() & weights.keys():
                        weights[key] += share * sources[index].weights[key]
                evidence = [e for index in neighbours for e in sources[index].nominal_evidence]
                priors[criterion] = WeightPrior(weights, evidence)
        return priors


def _fit_source(labels: Labels, ngrams: Sequence[Integers], true_labels: Integers) -> WeightPrior:
    """Rows whose `true_labels` entry is -1 are ignored."""
    labelled = np.flatnonzero(true_labels >= 0)
    true_labels, row_count = true_labels[labelled], len(labelled)
    design = DesignMatrix(
        {NGRAM_BLOCK: [ngrams[row] for row in labelled.tolist()]}, {NGRAM_BLOCK: 1}
    )
    one_hot = np.eye(len(labels.names))[true_labels]
    ridge = fit_ridge(design, one_hot, np.ones(row_count), np.arange(row_count))
    weights = design.split_weights(ridge.weights[:, _PENALTY_INDEX])[NGRAM_BLOCK]
    evidence = []
    if labels.values and len(labels.values) > 2:
        scores, values = ridge.held_out[:, _PENALTY_INDEX], np.array(labels.values)
        evidence.append((score_nominal_evidence(scores, true_labels, values), row_count))
    return WeightPrior(dict(zip(labels.indices, weights.T, strict=True)), evidence)
