"""Choose the cards that a person marks next, until every answer has a final mark.

A question's open cards are either candidates for an automatic mark or uncertain. Each round asks
for a growing batch of the uncertain ones and refits. When few are left, the candidates' marks are
frozen and audited. A failed audit leads to one stricter attempt, and then to marking by hand.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Literal, NamedTuple, Protocol

import numpy as np
from sklearn.feature_extraction import DictVectorizer

from smallclass.evaluation.splits import create_rng
from smallclass.grading.data.cards import Card
from smallclass.grading.loop.similarity import select_first_cards
from smallclass.grading.store.audit import (
    RISK_BY_ATTEMPT,
    Audit,
    Proposal,
    compute_max_error_rate,
    count_further_draws,
    draw_weighted_order,
)
from smallclass.grading.store.project import Project
from smallclass.grading.store.state import ProjectState

_MIN_AUDITED_CARDS = 40
"""With fewer, the sample would be nearly all of them."""
_MAX_UNMODELLED_CARDS = 25
"""A question whose answers merge into so few cards fits on one screen, and needs no model."""
_FIRST_BATCH_RANGE = (8, 60)
_FIRST_BATCH_FRACTION = 0.07
_MIN_BATCH_SIZE = 6
_BATCH_GROWTH = 0.4
"""A batch's size as a fraction of the marked cards, so that the rounds are logarithmically few."""
_FINAL_BATCH_FRACTION = 0.1
"""The audit starts once the uncertain cards are at most this fraction of the marked ones."""
_ERROR_BUDGET_BY_ATTEMPT = (0.6, 0.35)
"""The candidates' expected error rate, as a fraction of the one that `agreement` allows."""
_MAX_CARD_ERROR = 3
"""A candidate's own error probability, as a multiple of the same."""
_MIN_ERROR = 0.05
"""Added when cards are ranked, since a head that has seen few marks is overconfident."""
_HOLD_WEIGHT = 1
"""The value of lifting one hold, relative to that of correcting one answer's mark."""
_MAX_EXPECTED_WRONG_ANSWERS = 0.6
_MAX_CANDIDATE_COUNT = 30
"""These limit one candidate, since a mistake in it reaches every student who gave that answer."""
_PRIOR_DRAW_COUNT = 40
_PRIOR_SAMPLE_ERRORS = 0.2
_MAX_SAMPLE_ERRORS_BY_ATTEMPT = (0.55, 0.7)
"""As fractions of the rate that the audit rejects. Above the maximum, too many draws are needed."""


class Prediction(NamedTuple):
    label: str
    confidence: float
    """The probability that a person agrees."""
    is_held: bool
    """Whether an input check forbids releasing it."""
    unsupported_words: frozenset[str] = frozenset()
    """The words that caused the hold. Marking another card that has them may lift it."""


class Predictor(Protocol):
    def predict(self, state: ProjectState, questions: Sequence[str]) -> Mapping[Card, Prediction]:
        """Predictions for the open cards of `questions`. A card without one is never released."""


@dataclass
class Plan:
    stage: Literal["learning", "audit", "manual", "finished"]
    requests: dict[str, list[Card]] = field(default_factory=dict)
    """By question."""
    remaining_decisions: int = 0
    """An estimate."""


def plan_round(project: Project, predictor: Predictor) -> Plan:
    """Decide what to ask for now. Starts, extends or fails an audit where that is due."""
    state = project.load_state()
    for audit in state.audits:
        if audit.status == "inconclusive":
            _continue_audit(project, audit, state.settings.agreement)
            state = project.load_state()
    open_cards = {name: cards for name in state.questions if (cards := state.list_open_cards(name))}
    open_count = sum(map(len, open_cards.values()))
    if not open_count:
        return Plan("finished")
    if waiting := [audit for audit in state.audits if audit.status == "waiting"]:
        return _plan_audit(state, open_cards, waiting)
    attempt = len(list(takewhile(lambda a: a.status == "failed", reversed(state.audits))))
    manual_plan = Plan("manual", open_cards, open_count)
    if attempt == len(RISK_BY_ATTEMPT) or state.settings.agreement == 1:
        return manual_plan
    if open_count < _MIN_AUDITED_CARDS:
        return manual_plan

    plan, proposals, uncertain_count = _plan_learning(state, open_cards, predictor, attempt)
    if uncertain_count > _count_final_batch(state):
        return plan
    if len(proposals) < _MIN_AUDITED_CARDS:
        return manual_plan
    audit_id = max((audit.id for audit in state.audits), default=0) + 1
    rng = create_rng(state.settings.seed, "audit", audit_id)
    proposals = [proposals[i] for i in draw_weighted_order([p.weight for p in proposals], rng)]
    if (sample_size := _size_sample(state, proposals, attempt)) == len(proposals):
        return manual_plan
    project.create_audit(audit_id, attempt, proposals, sample_size)
    return plan_round(project, predictor)


def _count_final_batch(state: ProjectState) -> float:
    return _FINAL_BATCH_FRACTION * len(state.human_marks)


def _size_sample(state: ProjectState, proposals: Sequence[Proposal], attempt: int) -> int:
    """The smallest sample that can pass. It is enlarged if it has an error."""
    weights = [proposal.weight for proposal in proposals]
    return count_further_draws(weights, [], state.settings.agreement, attempt, error_rate=0)


def _plan_learning(
    state: ProjectState, open_cards: Mapping[str, list[Card]], predictor: Predictor, attempt: int
) -> tuple[Plan, list[Proposal], int]:
    """The next batches, the candidates, and the number of uncertain cards."""
    plan, proposals, uncertain_count = Plan("learning"), [], 0
    marked_counts, first_counts = {}, {}
    for name in open_cards:
        cards = state.questions[name].cards
        marked_counts[name] = sum(card in state.human_marks for card in cards)
        first_size = np.clip(round(_FIRST_BATCH_FRACTION * len(cards)), *_FIRST_BATCH_RANGE)
        has_few_cards = len(cards) <= min(_MAX_UNMODELLED_CARDS, state.count_answers(name)[1] / 3)
        first_counts[name] = (len(cards) if has_few_cards else int(first_size)) - marked_counts[
            name
        ]
    predictions = predictor.predict(state, [n for n in open_cards if first_counts[n] <= 0])
    for name, all_cards in open_cards.items():
        # A blank answer is open only until some mark shows which label earns no credit.
        cards = [card for card in all_cards if not card.is_blank] or all_cards
        if first_counts[name] > 0:
            rng = create_rng(state.settings.seed, "first", name)
            count = max(first_counts[name], _MIN_BATCH_SIZE)
            plan.requests[name] = select_first_cards(cards, count, rng)
            uncertain_count += len(cards)
            continue
        candidates, uncertain = _split_cards(cards, predictions, state.settings.agreement, attempt)
        batch_size = max(_MIN_BATCH_SIZE, math.ceil(_BATCH_GROWTH * marked_counts[name]))
        plan.requests[name] = _select_batch(uncertain, predictions, batch_size)
        proposals += candidates
        uncertain_count += len(uncertain)
    sample_size = _size_sample(state, sorted(proposals, key=lambda p: -p.weight), attempt)
    plan.remaining_decisions = uncertain_count + sample_size
    return plan, proposals, uncertain_count


def _split_cards(
    cards: Sequence[Card],
    predictions: Mapping[Card, Prediction],
    agreement: float,
    attempt: int,
) -> tuple[list[Proposal], list[Card]]:
    """The most confident cards that fit the error budget, and the others."""
    errors = {c: 1 - predictions[c].confidence if c in predictions else 1 for c in cards}
    eligible = [
        card
        for card in sorted(cards, key=errors.__getitem__)
        if card in predictions
        and not predictions[card].is_held
        and card.count <= _MAX_CANDIDATE_COUNT
        if card.count * errors[card] <= _MAX_EXPECTED_WRONG_ANSWERS
        if errors[card] <= min(_MAX_CARD_ERROR * (1 - agreement), 0.5)
    ]
    counts = np.array([card.count for card in eligible])
    error_rates = np.cumsum(counts * [errors[card] for card in eligible]) / np.cumsum(counts)
    budget = _ERROR_BUDGET_BY_ATTEMPT[attempt] * (1 - agreement)
    selected = dict.fromkeys(eligible[: np.count_nonzero(error_rates <= budget)])
    candidates = [Proposal(card, *predictions[card][:2], card.count) for card in selected]
    uncertain = [card for card in cards if card not in selected]
    return candidates, uncertain


def _select_batch(
    cards: Sequence[Card], predictions: Mapping[Card, Prediction], size: int
) -> list[Card]:
    """Greedily, the cards that fix most expected mistakes and lift most holds on other cards."""
    if len(cards) <= size:
        return list(cards)
    known = [predictions.get(card, Prediction("", 0, True)) for card in cards]
    base_scores = np.array(
        [(1 - p.confidence + _MIN_ERROR) * c.count for c, p in zip(cards, known, strict=True)]
    )
    # (cards, words): each card's weight of 1 is split over the words that hold it.
    weights = DictVectorizer().fit_transform(
        {"": 0} | dict.fromkeys(p.unsupported_words, 1 / max(len(p.unsupported_words), 1))
        for p in known
    )
    has_word, word_values = weights.sign(), np.ravel(weights.sum(axis=0))
    selected = []
    for _ in range(size):
        selected.append(
            index := int((base_scores + _HOLD_WEIGHT * (has_word @ word_values)).argmax())
        )
        base_scores[index] = -np.inf
        word_values[has_word[[index]].indices] = 0
    return [cards[index] for index in selected]


def _plan_audit(
    state: ProjectState, open_cards: Mapping[str, list[Card]], audits: Sequence[Audit]
) -> Plan:
    sample = {proposal.card for audit in audits for proposal in audit.sample}
    frozen = sample | {proposal.card for audit in audits for proposal in audit.remainder}
    others = {card for cards in open_cards.values() for card in cards if card not in frozen}
    # Many late answers wait for the audit's result, and then get a model of their own.
    has_few_others = len(others) <= max(_count_final_batch(state), _MIN_AUDITED_CARDS)
    requested = sample | others if has_few_others else sample
    requests = {name: [c for c in cards if c in requested] for name, cards in open_cards.items()}
    return Plan("audit", requests, len(others | (sample - state.marks.keys())))


def _continue_audit(project: Project, audit: Audit, agreement: float) -> None:
    """Enlarge the sample where that is likely to settle it."""
    max_error_rate, sample_size = compute_max_error_rate(agreement), len(audit.sample)
    # The posterior mean, since two errors in a first sample say little about the rate.
    prior_errors = _PRIOR_DRAW_COUNT * _PRIOR_SAMPLE_ERRORS * max_error_rate
    error_rate = (audit.agreements.count(False) + prior_errors) / (sample_size + _PRIOR_DRAW_COUNT)
    if error_rate >= _MAX_SAMPLE_ERRORS_BY_ATTEMPT[audit.attempt] * max_error_rate:
        project.fail_audit(audit)
        return
    weights = [proposal.weight for proposal in (*audit.sample, *audit.remainder)]
    draw_count = count_further_draws(
        weights, audit.agreements, agreement, audit.attempt, error_rate
    )
    draw_count = min(max(draw_count, sample_size // 4), sample_size)
    project.extend_audit(audit, min(draw_count, len(audit.remainder)))
