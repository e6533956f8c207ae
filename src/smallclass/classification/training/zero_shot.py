"""Heads for a question that has a reference or rubric statements but no marked answers.

Entailment features do not depend on the topic, so a head fitted on other questions transfers.
With too few of those, fixed weights map the NLI log-odds to the labels.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import batched, chain

import numpy as np

from smallclass.arrays import Floats, Integers
from smallclass.classification.config import TrainJob
from smallclass.classification.data.dataset import Question
from smallclass.classification.data.labels import Labels
from smallclass.classification.modeling.embedding_cache import (
    LoadedEncoders,
    build_entailment_extractors,
)
from smallclass.classification.modeling.entailment import (
    CONTRADICTION_COLUMN,
    ENTAILMENT_COLUMN,
    EntailmentExtractor,
)
from smallclass.classification.modeling.features import NGRAM_BLOCK, compute_block_shares
from smallclass.classification.modeling.head import Head, HeadSet
from smallclass.classification.modeling.presets import choose_entailment
from smallclass.classification.modeling.ridge import DesignMatrix, fit_ridge
from smallclass.classification.training.decision_rules import (
    encode_normal_classes,
    fit_declared_scale_rule,
    fit_nominal_rule,
)
from smallclass.encoding import parallel_map

_MIN_SOURCE_COUNT = 5
_MAX_POOLED_ROW_COUNT = 600
_BATCH_SIZE = 16
_CONTRADICTION_THRESHOLD = 1.0
_ENTAILMENT_THRESHOLD = -4.0
"""A correct answer seldom entails all of a reference, so half credit lies below log-odds 0."""
_LOG_ODDS_RANGE = 6.0
"""The difference in entailment log-odds between no credit and full credit."""
_SCORE_VARIANCE = 0.7
_TEMPERATURE = 4.0


@dataclass
class ZeroShotFitter:
    """`labelled` are the questions with marks. Their encodings are shared between calls."""

    job: TrainJob
    labelled: Sequence[Question]
    languages: Sequence[str]
    """Those of the whole file, since all questions must use one NLI model."""
    loaded: LoadedEncoders = field(default_factory=dict)
    _encodings: dict[tuple[str, str], Sequence[Floats]] = field(default_factory=dict)

    def get_criteria(self, question: Question) -> dict[str, Labels]:
        """A declared scale, else the other questions' most common labels, else two defaults."""
        criteria = {}
        for name in self.job.label:
            candidates = [q.criteria[name] for q in self.labelled if name in q.criteria]
            counts = Counter(labels for labels in candidates if len(labels.names) > 1)
            default = Labels.from_cells(["correct", "incorrect"])
            inferred = max(counts, key=counts.__getitem__, default=default)
            criteria[name] = question.criteria.get(name, inferred)
        return criteria

    def fit(self, question: Question) -> HeadSet | None:
        """A head for each criterion that can have one, over the labels of `get_criteria`."""
        extractors, heads = {}, {}
        for criterion, labels in self.get_criteria(question).items():
            if extractor := self._get_extractor(question, criterion):
                head = self._fit_pooled_head(extractor, criterion, labels)
                if head := head or _build_fixed_head(extractor, labels, self.job.no_credit):
                    extractors[extractor.name], heads[criterion] = extractor, head
        return HeadSet(list(extractors.values()), heads) if heads else None

    def _get_extractor(self, question: Question, criterion: str) -> EntailmentExtractor | None:
        """For the criterion's statement, or else for the references."""
        may_download = self.job.preset != "instant"
        settings = choose_entailment(self.job, question, self.languages, any_preset=may_download)
        extractors = build_entailment_extractors(settings, self.loaded) if settings else []
        by_criterion = {extractor.criterion: extractor for extractor in extractors}
        return by_criterion.get(criterion, by_criterion.get(None))

    def _find_sources(
        self, criterion: str, labels: Labels
    ) -> Iterator[tuple[Sequence[Floats], Integers]]:
        """A sample of each compatible question's rows: encodings, and indices into `labels`."""
        step = math.ceil(sum(len(q.examples) for q in self.labelled) / _MAX_POOLED_ROW_COUNT)
        for question in self.labelled:
            if criterion not in question.criteria:
                continue
            mapping = _map_labels(question.criteria[criterion], labels)
            true_labels = question.true_labels[:, list(question.criteria).index(criterion)]
            rows = np.flatnonzero((true_labels >= 0) & ~question.is_test_only)[::step]
            if (
                mapping.min() >= 0
                and len(rows)
                and (extractor := self._get_extractor(question, criterion))
            ):
                if (key := (question.name, criterion)) not in self._encodings:
                    self._encodings[key] = self._encode(
                        extractor, [question.examples[row].text for row in rows]
                    )
                yield self._encodings[key], mapping[true_labels[rows]]

    def _encode(self, extractor: EntailmentExtractor, texts: Sequence[str]) -> list[Floats]:
        encoders, batches = dict(self.loaded.values()), batched(texts, _BATCH_SIZE, strict=False)
        return [*chain(*parallel_map(lambda batch: extractor.encode(batch, encoders), batches))]

    def _fit_pooled_head(
        self, extractor: EntailmentExtractor, criterion: str, labels: Labels
    ) -> Head | None:
        """The penalty and the decision rule are chosen by leaving out whole questions."""
        if len(self.labelled) < _MIN_SOURCE_COUNT:
            return None
        sources = list(self._find_sources(criterion, labels))
        if len(sources) < _MIN_SOURCE_COUNT:
            return None
        true_labels = np.concatenate([indices for _, indices in sources])
        groups = np.repeat(range(len(sources)), [len(indices) for _, indices in sources])
        blocks = extractor.transform([row for encodings, _ in sources for row in encodings])
        design = DesignMatrix(
            blocks | {NGRAM_BLOCK: [np.zeros(0, int)] * len(groups)},
            compute_block_shares([extractor]) | {NGRAM_BLOCK: 0},
        )
        values = _get_scale_values(labels)
        contrasts = np.eye(len(labels.names)) if values is None else values[:, None]
        targets = contrasts[true_labels]
        ridge = fit_ridge(design, targets, np.ones(len(groups)), groups)
        penalty = ((ridge.held_out - targets[:, None]) ** 2).sum(axis=(0, 2)).argmin()
        scores = ridge.held_out[:, penalty]
        weights = design.split_weights(ridge.weights[:, penalty])
        del weights[NGRAM_BLOCK]
        bias = ridge.bias[penalty]
        if values is None:
            return Head(
                labels.names, "names", weights, bias, *fit_nominal_rule(scores, true_labels)
            )
        rule = fit_declared_scale_rule(scores[:, 0], true_labels, values)
        return Head(labels.names, "scale", weights, bias, *rule)


def _get_scale_values(labels: Labels) -> Floats | None:
    """The labels' values rescaled to span 0 to 1, or None if they are unordered."""
    if not labels.values or len(labels.values) < 2:
        return None
    values: Floats = (np.array(labels.values) - labels.values[0]) / np.ptp(labels.values)
    return values


def _map_labels(source: Labels, target: Labels) -> Integers:
    """The index in `target` of each label of `source`, or -1. Scales match by relative value."""
    source_values, target_values = _get_scale_values(source), _get_scale_values(target)
    if source_values is None or target_values is None:
        return np.array([target.get_index(name) for name in source.names])
    nearest: Integers = abs(source_values[:, None] - target_values).argmin(axis=1)
    return nearest


def _build_fixed_head(
    extractor: EntailmentExtractor, labels: Labels, no_credit: Sequence[str]
) -> Head | None:
    """None if it is unknown which of the unordered `labels` earns credit."""
    values, block = _get_scale_values(labels), extractor.log_odds_block
    if values is not None:
        # The score is the expected credit, from 0 to 1.
        weights = np.eye(3, dtype=np.float32)[:, [ENTAILMENT_COLUMN]] / _LOG_ODDS_RANGE
        bias = np.array([0.5 - _ENTAILMENT_THRESHOLD / _LOG_ODDS_RANGE])
        rule = encode_normal_classes(values, _SCORE_VARIANCE, np.ones(len(values)))
        return Head(labels.names, "scale", {block: weights}, bias, rule, rule)
    lowest, highest = labels.find_no_credit(no_credit), labels.find_full_credit()
    if len(labels.names) == 2 and lowest:
        (highest,) = set(labels.names) - {lowest}
    if highest is None:
        return None
    weights, bias = np.zeros((3, len(labels.names)), np.float32), np.zeros(len(labels.names))
    for index, name in enumerate(labels.names):
        if name == highest:
            weights[ENTAILMENT_COLUMN, index], bias[index] = 1, -_ENTAILMENT_THRESHOLD
        elif name.casefold().startswith("contradict"):
            weights[CONTRADICTION_COLUMN, index], bias[index] = 1, -_CONTRADICTION_THRESHOLD
        elif name != lowest:
            bias[index] = -1
    return Head.from_softmax_layer(
        labels.names, {block: weights / _TEMPERATURE}, bias / _TEMPERATURE
    )
