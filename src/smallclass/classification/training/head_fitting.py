"""Fit one question's heads in closed form. Every hyperparameter is selected on the given rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from smallclass.arrays import Floats, Integers, l2_normalize, softmax
from smallclass.augmentation.base import Example
from smallclass.augmentation.task_model import LeaveOneOutPredictions
from smallclass.classification.data.dataset import Question
from smallclass.classification.modeling.embedding_cache import EmbeddingCache
from smallclass.classification.modeling.entailment import EntailmentExtractor
from smallclass.classification.modeling.features import (
    NGRAM_BLOCK,
    Blocks,
    compute_block_shares,
    compute_blocks,
    fit_extractors,
)
from smallclass.classification.modeling.head import Extractor, Head, HeadSet, Kind, LabelPredictions
from smallclass.classification.modeling.ngrams import (
    BUCKET_COUNT,
    NgramExtractor,
    assign_buckets,
    find_private_ngrams,
    hash_ngrams,
    remove_ngrams,
)
from smallclass.classification.modeling.ridge import PENALTIES, DesignMatrix, fit_ridge
from smallclass.classification.training.decision_rules import (
    compute_standardized_loss,
    fit_declared_scale_rule,
    fit_nominal_rule,
    fit_scale_rule,
    is_scale,
    score_nominal_evidence,
)
from smallclass.classification.training.weight_priors import WeightPrior
from smallclass.classification.training.weighted_rows import DISTILLED, WeightedRows

_DEFAULT_PENALTY = 0.4
_PRIOR_STRENGTH = 0.8
_PRIOR_TOLERANCE = 1.03
"""A prior helps on average, so it is dropped only if it raises the loss by more than this."""

type _Fit = tuple[HeadSet, dict[str, LeaveOneOutPredictions]]


@dataclass(frozen=True)
class FittedHeads:
    head_set: HeadSet
    held_out: dict[str, LeaveOneOutPredictions]
    fitter: HeadFitter

    def predict(self, texts: Sequence[str]) -> dict[str, LabelPredictions]:
        """By criterion. Empty if `texts` is."""
        if not texts:
            return {}
        return self.head_set.predict_blocks(self.fitter.get_blocks(texts), len(texts))

    def predict_label_probabilities(self, texts: Sequence[str]) -> dict[str, dict[str, Floats]]:
        """By criterion and label, (texts,)."""
        heads = self.head_set.heads
        return {
            name: dict(zip(heads[name].labels, predicted.probabilities.T, strict=True))
            for name, predicted in self.predict(texts).items()
        }

    def predict_labels(self, texts: Sequence[str]) -> list[dict[str, str]]:
        heads, predictions = self.head_set.heads, self.predict(texts).items()
        return [
            {
                name: heads[name].labels[predicted.label_indices[row]]
                for name, predicted in predictions
            }
            for row in range(len(texts))
        ]


@dataclass
class HeadFitter:
    """The task model of one fold. Only `labelled` rows select hyperparameters and cut points."""

    question: Question
    labelled: Sequence[Example]
    cache: EmbeddingCache
    priors: Mapping[str, WeightPrior]
    label_kind: str
    rng: np.random.Generator
    _block_rows: dict[str, dict[str, Any]] = field(default_factory=dict)
    _fits: dict[tuple[object, ...], _Fit] = field(default_factory=dict)

    @cached_property
    def _extractors(self) -> list[Extractor]:
        encodings = self.cache.encode([example.text for example in self.labelled])
        return fit_extractors(self.cache.extractors, encodings, self.labelled, self.rng)

    @cached_property
    def _group_order(self) -> Integers:
        """Groups are shuffled, since a large question is partitioned in group order."""
        return self.rng.permutation(len(self.question.groups) + 1)

    def get_blocks(self, texts: Sequence[str]) -> Blocks:
        """`texts` must not be empty. Each text is transformed once."""
        if missing := [text for text in dict.fromkeys(texts) if text not in self._block_rows]:
            blocks = compute_blocks(self._extractors, self.cache.encode(missing))
            for index, text in enumerate(missing):
                self._block_rows[text] = {name: block[index] for name, block in blocks.items()}
        rows = [self._block_rows[text] for text in texts]
        columns = {name: [row[name] for row in rows] for name in rows[0]}
        return {name: c if name == NGRAM_BLOCK else np.stack(c) for name, c in columns.items()}

    def embed_texts(self, texts: Sequence[str]) -> Floats:
        """Unit vectors, centred on the marked rows. N-grams stand in where there is no encoder."""
        labelled_count = len(self.labelled)
        blocks = self.get_blocks([*(example.text for example in self.labelled), *texts])
        if any(extractor.encoder for extractor in self._extractors):
            dense = [block for block in blocks.values() if isinstance(block, np.ndarray)]
        else:
            dense = [_fold_buckets(list(blocks[NGRAM_BLOCK]))]
        centred = (block[labelled_count:] - block[:labelled_count].mean(axis=0) for block in dense)
        return l2_normalize(np.hstack([l2_normalize(block) for block in centred]))

    def fit(self, rows: Sequence[Example]) -> FittedHeads:
        key = tuple(
            (row.text, row.source, row.method, row.also, *row.labels.items()) for row in rows
        )
        if key not in self._fits:
            self._fits[key] = self._fit([*rows, *self.question.reference_examples])
        return FittedHeads(*self._fits[key], self)

    def _fit(self, training: Sequence[Example]) -> _Fit:
        answers = [*self.labelled, *(row for row in training if row.method == DISTILLED)]
        private_ngrams = find_private_ngrams(
            self._get_ngram_hashes([answer.text for answer in answers]),
            hash_ngrams(self.question.references),
        )
        heads, held_out = {}, {}
        for criterion in self.question.criteria:
            rows = WeightedRows(
                self.question, criterion, self.labelled, training, self._group_order
            )
            if len(rows.labels.names) == 1:
                heads[criterion] = Head.from_constant(rows.labels.names[0])
            elif len(rows.validation_indices):
                design = self._build_design(criterion, rows.texts, private_ngrams)
                heads[criterion], held_out[criterion] = _fit_head(
                    rows, design, self.priors.get(criterion), self.label_kind
                )
        return HeadSet(self._extractors, heads), held_out

    def _get_ngram_hashes(self, texts: Sequence[str]) -> list[Integers]:
        return [encodings[NgramExtractor.name] for encodings in self.cache.encode(texts)]

    def _build_design(
        self, criterion: str, texts: Sequence[str], private_ngrams: Integers
    ) -> DesignMatrix:
        """Without `private_ngrams`, and without the statements of other criteria."""
        shares = compute_block_shares(
            [
                extractor
                for extractor in self._extractors
                if not isinstance(extractor, EntailmentExtractor)
                or extractor.criterion in (None, criterion)
            ]
        )
        blocks = {name: block for name, block in self.get_blocks(texts).items() if name in shares}
        blocks[NGRAM_BLOCK] = assign_buckets(
            remove_ngrams(self._get_ngram_hashes(texts), private_ngrams)
        )
        return DesignMatrix(blocks, shares)


def _fold_buckets(rows: Sequence[Integers], width: int = 1024) -> Floats:
    """(rows, width): a count sketch of the n-gram buckets, which preserves inner products."""
    sketches = [np.bincount(row % width, 1 - 2 * (row // width % 2), width) for row in rows]
    return l2_normalize(np.array(sketches, dtype=np.float32))


def _fit_head(
    rows: WeightedRows, design: DesignMatrix, prior: WeightPrior | None, label_kind: str
) -> tuple[Head, LeaveOneOutPredictions]:
    """Regress the one-hot labels, less the prior's scores; then fit the decision rule."""
    label_count, validation = len(rows.labels.names), rows.validation_indices
    one_hot = np.eye(label_count)[rows.true_labels]
    prior_weights: Floats = np.zeros((BUCKET_COUNT, label_count), np.float32)
    if prior:
        prior_weights = prior.get_weights(rows.labels)
    prior_scores = design.ngrams @ prior_weights
    # Ridge is linear in its targets, so one fit serves every prior strength and contrast.
    targets = np.hstack([one_hot, prior_scores])
    ridge = fit_ridge(
        design, targets, rows.sample_weights, rows.groups, rows.extra_group_memberships
    )
    # Each is (validation rows, penalties, labels).
    label_scores, explained_prior = np.split(ridge.held_out[validation], 2, axis=2)
    prior_residuals = prior_scores[validation, None] - explained_prior
    true_labels = rows.true_labels[validation]

    def select_hyperparameters(contrasts: Floats) -> tuple[int, float, Floats]:
        """The penalty's index, the prior strength, and the held-out scores that they give."""

        def get_scores(penalty: int, strength: float) -> Floats:
            scores: Floats = label_scores[:, penalty] + strength * prior_residuals[:, penalty]
            return scores

        def compute_loss(penalty: int, strength: float) -> float:
            errors = (get_scores(penalty, strength) - one_hot[validation]) @ contrasts
            # With few rows, the choice stays near the default penalty.
            shrinkage = 1 + np.log(PENALTIES[penalty] / _DEFAULT_PENALTY) ** 2 / 2 / len(errors)
            return float(np.sum(errors**2) * shrinkage / _PRIOR_TOLERANCE ** bool(strength))

        grid = product(range(len(PENALTIES)), [0, _PRIOR_STRENGTH] if prior else [0])
        penalty, strength = min(grid, key=lambda setting: compute_loss(*setting))
        if rows.has_synthetic_rows:
            # Squared error favours shrinking to the label prior, which hides what synthetic rows
            # add to the rare labels.
            penalty = min(penalty, int(np.searchsorted(PENALTIES, _DEFAULT_PENALTY)))
        return penalty, strength, get_scores(penalty, strength) @ contrasts

    kind: Kind = "names"
    contrasts = np.eye(label_count)
    penalty, strength, scores = select_hyperparameters(contrasts)
    values = np.array(rows.labels.values or [])
    if len(values) > 2 and label_kind != "codes":
        values = (values - values[0]) / np.ptp(values)
        evidence = [
            (score_nominal_evidence(scores, true_labels, values), len(true_labels)),
            *(prior.nominal_evidence if prior else ()),
        ]
        if label_kind == "scale" or rows.labels.declared or is_scale(evidence):
            kind, contrasts = "scale", values[:, None]
            penalty, strength, scores = select_hyperparameters(contrasts)
    fit_ordinal_rule = fit_declared_scale_rule if rows.labels.declared else fit_scale_rule
    decision_weights, logit_weights = (
        fit_ordinal_rule(scores[:, 0], true_labels, values)
        if kind == "scale"
        else fit_nominal_rule(scores, true_labels)
    )
    target_mix = np.vstack([contrasts, -strength * contrasts])
    weights = design.split_weights(ridge.weights[:, penalty] @ target_mix)
    weights[NGRAM_BLOCK] += strength * prior_weights @ contrasts.astype(np.float32)
    bias = ridge.bias[penalty] @ target_mix
    head = Head(rows.labels.names, kind, weights, bias, decision_weights, logit_weights)
    extended = np.column_stack([scores, np.ones(len(scores))])
    return head, LeaveOneOutPredictions(
        rows.sources,
        true_labels,
        (extended @ decision_weights).argmax(axis=1),
        softmax(extended @ logit_weights),
        compute_standardized_loss(scores, one_hot[validation] @ contrasts),
    )
