"""The random sample on which a project's automatic marks are released.

The model's proposed marks are frozen and put in a random order, in which each next card is drawn
with probability proportional to its number of answers. A person marks a prefix of that order.
A test martingale for weighted sampling without replacement (Shekhar, Xu, Lipton, Liang and Ramdas
2023) bounds the number of wrong answers. By Ville's inequality, the bound holds however often it
is inspected, so the sample may grow until it is conclusive.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from smallclass.grading.data.cards import Card

RISK_BY_ATTEMPT = (0.08, 0.02)
"""The probability of passing bad marks, for the first and second set of proposals. Sums to 0.1."""
_ERROR_MARGIN = 1.2
"""With an agreement of 0.9, the test rejects error rates above 0.12."""
_BETS = np.array([[0.95], [0.5]])
"""The martingale averages two bets: that almost no card is wrong, and that half as many are
wrong as the null hypothesis says. A bet of at most 1 keeps it non-negative."""


class Proposal(NamedTuple):
    card: Card
    label: str
    confidence: float
    weight: int
    """The card's number of answers when the proposal was frozen."""


@dataclass(frozen=True)
class Audit:
    id: int
    attempt: int
    sample: list[Proposal]
    remainder: list[Proposal]
    """In the order in which they would join the sample."""
    agreements: list[bool]
    """One for each card of `sample`, up to the first that has no person's mark."""
    status: Literal["waiting", "inconclusive", "passed", "failed"]


def compute_max_error_rate(agreement: float) -> float:
    return _ERROR_MARGIN * (1 - agreement)


def draw_weighted_order(weights: Sequence[int], rng: np.random.Generator) -> list[int]:
    """Successive sampling by exponential keys. Any subset keeps a valid order of its own."""
    return [int(index) for index in np.argsort(rng.exponential(size=len(weights)) / weights)]


def compute_evidence(weights: Sequence[int], agreements: Sequence[bool], agreement: float) -> float:
    """The e-value against too many wrong answers among the cards after `agreements`."""
    sample_weights = np.array(weights[: len(agreements)], dtype=float)
    is_wrong = ~np.array(agreements, dtype=bool)
    remaining_weight = sum(weights[len(agreements) :])
    max_error_rate = compute_max_error_rate(agreement)
    if not remaining_weight:
        return math.inf
    if not max_error_rate:
        return 0
    # The smallest wrong weight that breaks the promise. More would only raise the e-value.
    null_wrong_weight = math.floor(max_error_rate * remaining_weight + 1e-9) + 1
    # (draws,): the probability of a wrong card at each draw, under that null hypothesis.
    null_rates = (null_wrong_weight + np.cumsum((sample_weights * is_wrong)[::-1])[::-1]) / (
        remaining_weight + np.cumsum(sample_weights[::-1])[::-1]
    )
    return float(np.prod(1 + _BETS * (null_rates - is_wrong), axis=1).mean())


def is_conclusive(
    weights: Sequence[int], agreements: Sequence[bool], agreement: float, attempt: int
) -> bool:
    return compute_evidence(weights, agreements, agreement) * RISK_BY_ATTEMPT[attempt] >= 1


def count_further_draws(
    weights: Sequence[int],
    agreements: Sequence[bool],
    agreement: float,
    attempt: int,
    error_rate: float,
) -> int:
    """How many more cards make the sample conclusive if `error_rate` of them are wrong."""
    projected = list(agreements)
    limit = min(len(weights), len(agreements) + math.ceil(20 / max(1 - agreement, 0.01)))
    while len(projected) < limit:
        draw_count = len(projected) - len(agreements)
        projected.append(round(error_rate * (draw_count + 1)) == round(error_rate * draw_count))
        if is_conclusive(weights, projected, agreement, attempt):
            return draw_count + 1
    return len(weights) - len(agreements)
