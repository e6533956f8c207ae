"""Classify an attempt as finished or in progress."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Self

import numpy as np
from pydantic import BaseModel, Field

from smallclass.arrays import Flags
from smallclass.errors import format_names
from smallclass.logs.data.attempt import Attempt
from smallclass.tables.timestamps import MIN_EPOCH_SECONDS

_EARLY_PROPORTION = 0.9
_LENGTH_QUANTILE = 0.1
_MIN_FINISHED_COUNT = 10
"""Fewer finished attempts are no evidence that a quiz is over."""
_SIGNIFICANCE_LEVEL = 0.01
_MIN_IDLE_SECONDS = 300


class CompletionRule(BaseModel, validate_by_name=True, serialize_by_alias=True):
    closing_actions: list[str] = Field(alias="closing")
    """Actions such as `submit`. Where a log has none, the two minimum counts apply."""
    min_event_count: int = Field(alias="events")
    min_problem_count: int = Field(alias="problems")
    abandonment_rate: float | None = None
    """Of the training attempts, the smoothed proportion that fails `is_finished`."""

    @classmethod
    def from_attempts(cls, attempts: Sequence[Attempt], actions: Collection[str]) -> Self:
        attempt_counts = Counter(action for attempt in attempts for action in set(attempt.actions))
        early_counts = Counter(
            action for attempt in attempts for action in set(_get_early_actions(attempt))
        )
        closing_actions = [
            action
            for action in actions
            if attempt_counts[action] >= 0.05 * len(attempts)
            and early_counts[action] <= 0.1 * attempt_counts[action]
        ]
        closed_proportion = np.mean(
            [not set(closing_actions).isdisjoint(attempt.actions) for attempt in attempts]
        )
        rule = cls(
            closing_actions=closing_actions if closed_proportion >= 0.8 else [],
            min_event_count=_extrapolate_minimum([len(attempt) for attempt in attempts]),
            min_problem_count=_extrapolate_minimum([attempt.problem_count for attempt in attempts]),
        )
        abandoned_count = sum(not rule.is_finished(attempt) for attempt in attempts)
        rule.abandonment_rate = (abandoned_count + 1) / (len(attempts) + 2)
        return rule

    def is_finished(self, attempt: Attempt) -> bool:
        if self.closing_actions:
            return not set(self.closing_actions).isdisjoint(attempt.actions)
        return (
            len(attempt) >= self.min_event_count and attempt.problem_count >= self.min_problem_count
        )

    def classify_attempts(self, attempts: Sequence[Attempt]) -> Flags:
        """Whether each attempt of a log is finished, which includes abandoned.

        An abandoned attempt has the events of one in progress, so the rest of the log decides.
        """
        is_finished = np.array(list(map(self.is_finished, attempts)), bool)
        if not self._is_quiz_over(int(is_finished.sum()), len(attempts)):
            return is_finished
        end_times = np.array([attempt.end_time for attempt in attempts])
        # Only clock times show whether a student was still active at the end of the log.
        cutoff = max(MIN_EPOCH_SECONDS, end_times.max() - _MIN_IDLE_SECONDS)
        return is_finished | (end_times < cutoff)

    def _is_quiz_over(self, finished_count: int, attempt_count: int) -> bool:
        """Whether `abandonment_rate` explains half of the other attempts, or all within chance."""
        other_count, rate = attempt_count - finished_count, self.abandonment_rate
        if rate is None or finished_count < max(_MIN_FINISHED_COUNT, other_count):
            return False
        if other_count <= 2 * rate * attempt_count:
            return True
        from scipy.special import bdtrc  # deferred, since it slows a cold start

        p_value = float(bdtrc(other_count - 1, attempt_count, rate))  # binomial upper tail
        return p_value > _SIGNIFICANCE_LEVEL

    def __str__(self) -> str:
        if self.closing_actions:
            subject = "the action" if len(self.closing_actions) == 1 else "one of the actions"
            names = format_names(self.closing_actions)
            return f"An attempt counts as finished once it has {subject} {names}."
        problems = f" and {self.min_problem_count:,} problems" if self.min_problem_count else ""
        return (
            "No action marks the end of an attempt in this log, so one counts as finished once "
            f"it has {self.min_event_count:,} events{problems}. While a quiz is going on, "
            "predict with --unfinished."
        )


def _extrapolate_minimum(counts: Sequence[int]) -> int:
    """Return a lower bound for new attempts: the minimum, times its ratio to the first decile.

    The shortest finished attempts tend to have extreme scores, so classifying even 2% of attempts
    as in progress, and predicting them as prefixes, can dominate the squared error.
    """
    return math.ceil(min(counts) ** 2 / max(np.quantile(counts, _LENGTH_QUANTILE), 1))


def _get_early_actions(attempt: Attempt) -> Sequence[str]:
    """The actions before the last tenth, and before the last timestamp."""
    last_time_index = np.flatnonzero(attempt.raw_gaps).max(initial=-1) + 1
    return attempt.actions[
        : min(int(_EARLY_PROPORTION * len(attempt)), int(last_time_index) or len(attempt))
    ]
