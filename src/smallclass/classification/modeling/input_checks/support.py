"""Decide whether the marked answers support giving credit for what an answer says."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import batched

import numpy as np

from smallclass.arrays import Flags, Floats, Integers, Tensors
from smallclass.classification.modeling.input_checks.signals import SIGNAL_NAMES, TokenSupport
from smallclass.classification.modeling.input_checks.statistics import (
    NO_CREDIT_COLUMN,
    SupportStatistics,
)
from smallclass.classification.modeling.input_checks.tokens import TokenBatch
from smallclass.classification.modeling.input_checks.vocabulary import Vocabulary

MAX_SHORT_ANSWER_LENGTH = 30
"""Up to this many tokens an answer makes one or two claims, which one token can reverse."""
_MIN_ORDERED_LENGTH = 4
MIN_RELATIVE_KNOWN = 0.65
_LENGTH_SMOOTHING = 10

ProposedLabels = Sequence[Mapping[str, str]]
"""For each answer, the label that would be given for each criterion."""


@dataclass(frozen=True)
class Assessment:
    """Arrays are (answers,)."""

    known: Floats
    earns_credit: Flags
    is_off_topic: Flags
    is_scrambled: Flags
    unsupported_words: dict[int, list[str]]
    """By answer index, for the answers that would earn credit and exceed a limit."""


def compute_rates(batch: TokenBatch, unsupported: Flags) -> Floats:
    """(signals, answers): unsupported tokens per token, smoothed for short answers."""
    counts = np.add.reduceat(unsupported, batch.starts, axis=1, dtype=np.int64)
    rates: Floats = counts / (batch.lengths + _LENGTH_SMOOTHING)
    return rates


def normalize_order(batch: TokenBatch, order: Floats) -> Floats:
    """Random variation in a sum over tokens grows with the square root of their number."""
    normalized: Floats = order / np.sqrt(batch.lengths)
    return normalized


def _extract_phrases(batch: TokenBatch, causes: Flags) -> dict[int, list[str]]:
    """By answer index, the runs of tokens in `causes`, which is (signals, tokens)."""
    is_pair = causes[SIGNAL_NAMES.index("pair")]
    is_cause = causes.sum(axis=0) > is_pair
    # A new word also makes two new pairs, which would only obscure it.
    is_pair = is_pair & (batch.sum_by_answer(is_cause) == 0)[batch.rows]
    is_cause |= is_pair | np.append(is_pair[1:], False)
    # An expression that ends too early is reported by its last token.
    is_boundary = batch.keys == 0
    is_cause[:-1] |= (causes.any(axis=0) & is_boundary)[1:]
    for index in np.flatnonzero(is_cause & (batch.negation_indices >= 0)).tolist():
        is_cause[batch.negation_indices[index] : index] = True
    edges = np.flatnonzero(np.diff(is_cause & ~is_boundary, prepend=False)).tolist()
    phrases: dict[int, list[str]] = {}
    for start, end in batched(edges, 2, strict=True):
        phrases.setdefault(int(batch.rows[start]), []).append(" ".join(batch.spellings[start:end]))
    return phrases


@dataclass(frozen=True)
class SupportModel:
    vocabulary: Vocabulary
    statistics: SupportStatistics

    def to_tensors(self) -> Tensors:
        return self.vocabulary.to_tensors()

    @property
    def nbytes(self) -> int:
        return self.vocabulary.nbytes

    def measure_known(self, _texts: Sequence[str], batch: TokenBatch) -> Floats:
        return TokenSupport(self.vocabulary, batch).measure_known()

    def get_columns(self, labels: ProposedLabels) -> Integers:
        """(criteria, answers). A label that training never saw is compared with all answers."""
        return np.array([
            [columns.get(row[name], 0) if name in row else NO_CREDIT_COLUMN for row in labels]
            for name, columns in self.statistics.columns.items()
        ])  # fmt: skip

    def assess(
        self, _texts: Sequence[str], batch: TokenBatch, labels: ProposedLabels
    ) -> Assessment:
        support = TokenSupport(self.vocabulary, batch)
        columns = self.get_columns(labels)
        earns_credit = columns != NO_CREDIT_COLUMN
        limits = [self.statistics.limits[name] for name in SIGNAL_NAMES]
        # (signals, answers)
        max_rates = np.where(
            np.array([[limit.strict] for limit in limits])
            & (batch.lengths <= MAX_SHORT_ANSWER_LENGTH + 1),
            0,
            np.array([[limit.rate] for limit in limits]),
        )
        known = support.measure_known()
        is_off_topic = (known < self.statistics.min_known) | (known == 0)
        max_rates[SIGNAL_NAMES.index("word"), is_off_topic] = 0
        causes = np.zeros((len(limits), len(batch.codes)), dtype=bool)
        for criterion_columns, is_credit in zip(columns, earns_credit, strict=True):
            if is_credit.any():
                unsupported = support.find_unsupported(np.maximum(criterion_columns, 0))
                exceeds = (compute_rates(batch, unsupported) > max_rates) & is_credit
                causes |= unsupported & exceeds[:, batch.rows]
        order = normalize_order(batch, support.measure_order())
        return Assessment(
            known=known,
            earns_credit=earns_credit.any(axis=0),
            is_off_topic=is_off_topic,
            is_scrambled=(order < self.statistics.min_order)
            & (batch.lengths > _MIN_ORDERED_LENGTH),
            unsupported_words=_extract_phrases(batch, causes) if causes.any() else {},
        )
