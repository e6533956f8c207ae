"""The kinds of skipped or specially handled input, with their descriptions for users."""

from collections.abc import Iterator, Mapping

from smallclass.logs.data.attempt import BREAK_SECONDS, Attempt

NOTE_DESCRIPTIONS = {
    "incomplete_event": "Events with no attempt, action or time, left out",
    "no_score": "Attempts with no score, left out",
    "no_events": "Attempts with no usable event",
    "repeated_score": "Rows that repeat an attempt's score, used once",
    "out_of_order": "Attempts whose times run backwards between rows, put in order of time",
    "breaks": "Attempts with a break over 20 minutes, counted as their mean gap",
    "single_event": "Attempts with a single event",
    "no_gaps": "Attempts whose events all have the same time",
    "unknown_actions": "Attempts with actions that training saw rarely or never",
    "mostly_unknown": "Attempts whose actions are mostly unknown, so any score is possible",
    "no_problems": "Attempts that name no problem, unlike training's, so any score is possible",
    "too_long": "Attempts over twice as long as any in training, so any score is possible",
    "unfinished": "Attempts read as unfinished",
    "abandoned": "Attempts read as abandoned, since the others are finished (see --unfinished)",
}
OUT_OF_DISTRIBUTION_NOTES = frozenset(["no_events", "mostly_unknown", "no_problems", "too_long"])
"""Held-out errors say nothing about such attempts, so their intervals span all scores."""


def format_notes(counts: Mapping[str, int]) -> Iterator[str]:
    return (
        f"{text}: {counts[kind]:,}" for kind, text in NOTE_DESCRIPTIONS.items() if counts.get(kind)
    )


def find_attempt_notes(attempt: Attempt) -> Iterator[str]:
    if len(attempt) < 2:
        yield "single_event" if len(attempt) else "no_events"
    elif not attempt.raw_gaps.any():
        yield "no_gaps"
    if attempt.reordered:
        yield "out_of_order"
    if (attempt.raw_gaps > BREAK_SECONDS).any():
        yield "breaks"
