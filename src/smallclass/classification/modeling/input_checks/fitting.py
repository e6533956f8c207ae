"""Fit a question's input checker, and calibrate its limits on held-out marked answers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from smallclass.arrays import Flags, Floats, Integers
from smallclass.classification.data.dataset import Question
from smallclass.classification.data.labels import Labels
from smallclass.classification.modeling.input_checks.checker import (
    InputChecker,
    is_question,
    is_repetitive,
)
from smallclass.classification.modeling.input_checks.signals import SIGNAL_NAMES, TokenSupport
from smallclass.classification.modeling.input_checks.statistics import (
    NO_CREDIT_COLUMN,
    InputStatistics,
    SignalLimit,
    SupportStatistics,
)
from smallclass.classification.modeling.input_checks.support import (
    MIN_RELATIVE_KNOWN,
    SupportModel,
    compute_rates,
    normalize_order,
)
from smallclass.classification.modeling.input_checks.tokens import TokenBatch
from smallclass.classification.modeling.input_checks.vocabulary import PUBLIC_AUTHOR, Vocabulary
from smallclass.evaluation.splits import Split

_CALIBRATION_FOLD_COUNT = 5
_OUTLIER_PROPORTION = 0.03
_RATE_MARGIN = 1.25
"""A quantile of a few dozen answers underestimates the tail."""
_ORDER_LIMIT_RANGE = (-0.6, 0.25)
_MAX_HELD_PROPORTIONS = {
    "word": 0.45,
    "long_word": 0.45,
    "reversal": 0.6,
    "denial": 0.45,
    "literal": 0.35,
    "claim": 0.25,
    "rival": 0.25,
    "pair": 0.25,
    "negation": 0.3,
}
"""In order of priority: what proportion of credited answers may be held with the signal strict."""
_UNTOLERATED_SIGNALS = ("negation", "reversal", "denial", "literal", "claim", "long_word", "word")
"""Where a label means no credit, each of these can turn a right answer of any length into it.
That includes any new word, because counts cannot tell a synonym from an antonym."""
_MAX_STOCK_LENGTH = 5
"""Equal answers of up to this many tokens count as different authors. Longer ones may be one
student's repeated submission."""


def _find_supporting_labels(
    labels: Labels, true_labels: Integers, no_credit: Sequence[str]
) -> Iterator[tuple[str, list[int] | None]]:
    """Each label, with the labels whose answers support it, or None if it is not credit."""
    lowest = labels.find_no_credit(no_credit)
    if lowest is None and labels.values and len(labels.names) > 1:
        lowest = labels.names[0]
    credit = [index for index, name in enumerate(labels.names) if name != lowest]
    credited = true_labels[np.isin(true_labels, credit)]
    full_credit = labels.find_full_credit()
    for index, name in enumerate(labels.names):
        if name == lowest:
            yield name, None
        elif labels.values:
            # A high mark has few examples, so the better half of the credited answers support it.
            threshold = min(index, int(np.median(credited))) if len(credited) else index
            yield name, [other for other in credit if other >= threshold]
        else:
            yield name, [other for other in credit if labels.names[other] in (name, full_credit)]


@dataclass(frozen=True)
class _Corpus:
    """A question's marked answers, followed by its reference answers and its wording."""

    batch: TokenBatch
    authors: Integers
    membership: Flags
    """(texts, columns)"""
    columns: dict[str, dict[str, int]]
    public_rows: Integers

    def fit_vocabulary(self, rows: Integers) -> Vocabulary:
        rows = np.concatenate([rows, self.public_rows])
        return Vocabulary.fit(self.batch.select(rows), self.authors[rows], self.membership[rows])


def _build_corpus(question: Question, languages: list[str], no_credit: Sequence[str]) -> _Corpus:
    example_count = len(question.examples)
    texts = [*(example.text for example in question.examples), *question.references]
    if question.wording:
        # Its words are public, so they are counted even if a single answer has them.
        texts.append(question.wording)
    batch = TokenBatch.from_texts(texts, languages)
    authors = np.full(len(texts), PUBLIC_AUTHOR)
    authors[:example_count] = np.where(
        batch.lengths[:example_count] <= _MAX_STOCK_LENGTH + 1,
        question.groups.max() + 1 + np.arange(example_count),
        question.groups,
    )
    membership = [np.ones(len(texts), dtype=bool)]
    columns: dict[str, dict[str, int]] = {}
    criteria = zip(question.criteria.items(), question.true_labels.T, strict=True)
    for (criterion, labels), true_labels in criteria:
        columns[criterion], column_by_support = {}, dict[tuple[int, ...], int]()
        for name, supporting in _find_supporting_labels(labels, true_labels, no_credit):
            if supporting is None:
                columns[criterion][name] = NO_CREDIT_COLUMN
                continue
            column = column_by_support.setdefault(tuple(supporting), len(membership))
            columns[criterion][name] = column
            if column == len(membership):
                membership.append(np.arange(len(texts)) < example_count + len(question.references))
                membership[column][:example_count] = np.isin(true_labels, supporting)
    public_rows = np.arange(example_count, len(texts))
    return _Corpus(batch, authors, np.column_stack(membership), columns, public_rows)


def _fit_limits(
    rates: Floats, answer_indices: Integers, is_grading: bool
) -> dict[str, SignalLimit]:
    """`rates` is (signals, credited marks), and `answer_indices` has the answer of each mark.

    Signals become strict in order of priority, while few enough credited answers would be held.
    """
    if not rates.size:
        return dict.fromkeys(SIGNAL_NAMES, SignalLimit(rate=0, strict=True))
    limits, answer_count = {}, len(set(answer_indices.tolist()))
    held: set[int] = set()
    for name, max_proportion in _MAX_HELD_PROPORTIONS.items():
        signal_rates = rates[SIGNAL_NAMES.index(name)]
        held_if_strict = held.union(answer_indices[signal_rates > 0].tolist())
        is_strict = (
            len(held_if_strict) <= max_proportion * answer_count
            or len(held_if_strict) - len(held) <= _OUTLIER_PROPORTION * answer_count
        )
        held = held_if_strict if is_strict else held
        rate = np.quantile(signal_rates, 1 - _OUTLIER_PROPORTION, method="higher")
        limits[name] = SignalLimit(rate=_RATE_MARGIN * rate, strict=is_strict)
    if is_grading:
        limits |= dict.fromkeys(_UNTOLERATED_SIGNALS, SignalLimit(rate=0, strict=True))
    return limits


def _compute_quantile(values: list[float], proportion: float) -> float:
    return float(np.quantile(values, proportion)) if values else 0


def _calibrate(question: Question, corpus: _Corpus) -> tuple[float, SupportStatistics]:
    """The median proportion of known words, and the limits.

    These folds split equal answers, because a new answer often equals a marked one.
    """
    all_rows = question.train_indices
    folds = np.arange(len(all_rows)) % _CALIBRATION_FOLD_COUNT
    known: list[float] = []
    credited_known: list[float] = []
    credited_rows: list[int] = []
    orders: list[float] = []
    rates: list[Floats] = [np.empty((len(SIGNAL_NAMES), 0))]
    for fold in np.unique(folds) if len(all_rows) > 1 else ():
        rows = all_rows[folds == fold]
        batch = corpus.batch.select(rows)
        support = TokenSupport(corpus.fit_vocabulary(all_rows[folds != fold]), batch)
        fold_known = support.measure_known()
        known.extend(fold_known)
        order = normalize_order(batch, support.measure_order())
        for columns, labels in zip(corpus.columns.values(), question.true_labels.T, strict=True):
            # The appended element is for label index -1: no label.
            true_columns = np.array([*columns.values(), NO_CREDIT_COLUMN])[labels[rows]]
            is_credit = true_columns != NO_CREDIT_COLUMN
            unsupported = support.find_unsupported(np.maximum(true_columns, 0))
            rates.append(compute_rates(batch, unsupported)[:, is_credit])
            credited_rows.extend(rows[is_credit])
            orders.extend(order[is_credit])
            credited_known.extend(fold_known[is_credit])
    is_grading = any(NO_CREDIT_COLUMN in columns.values() for columns in corpus.columns.values())
    median_known = _compute_quantile(known, 0.5)
    low_order = _compute_quantile(orders, _OUTLIER_PROPORTION)
    return median_known, SupportStatistics(
        columns=corpus.columns,
        limits=_fit_limits(np.hstack(rates), np.array(credited_rows), is_grading),
        min_known=min(
            MIN_RELATIVE_KNOWN * median_known,
            _compute_quantile(credited_known, _OUTLIER_PROPORTION),
        ),
        min_order=np.clip(min(low_order, low_order / 2), *_ORDER_LIMIT_RANGE),
    )


@dataclass(frozen=True)
class FittedInputChecker:
    checker: InputChecker
    _question: Question
    _corpus: _Corpus
    _splits: Sequence[Split]
    _support: SupportStatistics

    @cached_property
    def _fold_checkers(self) -> list[InputChecker]:
        vocabularies = (self._corpus.fit_vocabulary(split.train) for split in self._splits)
        return [
            InputChecker(SupportModel(vocabulary, self._support), self.checker.statistics)
            for vocabulary in vocabularies
        ]

    def flag_out_of_fold(self, label_indices: Integers, confirmed: Flags | None = None) -> Flags:
        """Which examples would be held, by a checker that was fitted without their fold.

        `label_indices` is (examples, criteria), with -1 for no label. For `confirmed`, which is
        (examples,), see `InputChecker.check`.
        """
        criteria = self._question.criteria.items()
        flagged = np.zeros(len(label_indices), dtype=bool)
        for split, checker in zip(self._splits, self._fold_checkers, strict=True):
            labels = [
                {name: c.names[i] for (name, c), i in zip(criteria, row, strict=True) if i >= 0}
                for row in label_indices[split.test].tolist()
            ]
            checks = checker.check(
                [self._question.examples[row].text for row in split.test],
                labels,
                None if confirmed is None else confirmed[split.test].tolist(),
            )
            flagged[split.test] = [bool(check.reasons) for check in checks]
        return flagged


def fit_input_checker(
    question: Question,
    splits: Sequence[Split],
    languages: list[str],
    no_credit: Sequence[str],
    is_saved: bool = True,
) -> FittedInputChecker:
    """A checker that is never saved may also keep the words that only one answer has."""
    corpus = _build_corpus(question, languages, no_credit)
    if not is_saved:
        corpus = replace(corpus, authors=np.full_like(corpus.authors, PUBLIC_AUTHOR))
    median_known, support = _calibrate(question, corpus)
    texts = [example.text for example in question.examples]
    keys = corpus.batch.split_keys()[: len(texts)]
    statistics = InputStatistics(
        median_known=median_known,
        allows_repetition=sum(map(is_repetitive, keys)) > len(texts) / 4,
        allows_questions=sum(map(is_question, texts, keys, strict=True)) > len(texts) / 4,
        languages=languages,
        question_text=question.wording,
        support=support,
    )
    support_model = SupportModel(corpus.fit_vocabulary(question.train_indices), support)
    checker = InputChecker(support_model, statistics)
    return FittedInputChecker(checker, question, corpus, splits, support)
