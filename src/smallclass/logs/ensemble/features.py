"""Extract count, order and timing features. The key strings are stored in models."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby, pairwise

import numpy as np

from smallclass.arrays import Floats
from smallclass.logs.data.attempt import Attempt
from smallclass.logs.data.vocabulary import OTHER, Vocabulary

FeatureKey = tuple[str, ...]
"""A feature's kind, followed by its subject: ("count", "open_hint")."""
Features = dict[FeatureKey, float]

_MAX_KEYS_PER_KIND = 120
_RATE = 10
"""Rates are per ten events, which gives their logarithms about the spread of the counts'."""


def extract_features(attempt: Attempt, vocabulary: Vocabulary) -> Features:
    if not len(attempt):
        return {}
    actions, gaps = vocabulary.map_actions(attempt), attempt.gaps.tolist()
    bins = list(map(str, attempt.bins.tolist()))
    counts, rate = Counter(actions), _RATE / len(actions)
    features: Features = defaultdict(float)
    features.update(
        (("overall", name), value) for name, value in _extract_overall_features(attempt, gaps)
    )
    for action, count in counts.items():
        features["did", action] = math.e - 1
        features["count", action] = count
        features["share", action] = count * rate
    for action, count in Counter(attempt.actions).items():
        if family := vocabulary.get_family(action):
            features["family", family] += count
    for bin, count in Counter(bins).items():
        features["gaps", bin] = count * rate
    log_gaps = list(map(math.log1p, gaps))
    for kind, adjacent_actions in (("after", actions[:-1]), ("before", actions[1:])):
        for action, group in _group_by_name(adjacent_actions, log_gaps).items():
            features[kind, action] = sum(group) / len(group)
        features.update(_count_keys(f"gap {kind}", zip(adjacent_actions, bins, strict=True)))
    features.update(_count_keys("pair", pairwise(actions)))
    if attempt.problem_count:
        features.update(_extract_problem_features(attempt, vocabulary, actions, gaps))
    return features


def _extract_overall_features(attempt: Attempt, gaps: list[float]) -> Iterator[tuple[str, float]]:
    count, distinct = len(attempt), len(set(attempt.actions))
    repeats = sum(first == second for first, second in pairwise(attempt.actions))
    yield "events", count
    yield "different actions", distinct
    yield "variety", _RATE * distinct / count
    yield "repeats", repeats
    yield "share of repeats", _RATE * repeats / count
    if gaps:
        yield "seconds", sum(gaps)
        yield "mean gap", sum(gaps) / len(gaps)
        yield "median gap", sorted(gaps)[len(gaps) // 2]
        yield "longest gap", max(gaps)
        yield "first gap", gaps[0]
        yield "last gap", gaps[-1]
        yield "unevenness", 5 * float(np.log1p(gaps).std())


def _extract_problem_features(
    attempt: Attempt, vocabulary: Vocabulary, actions: list[str], gaps: list[float]
) -> Iterator[tuple[FeatureKey, float]]:
    problem_count, problems = attempt.problem_count, vocabulary.map_problems(attempt)
    yield ("overall", "problems"), problem_count
    yield (
        ("overall", "returns"),
        sum(1 for _ in groupby(filter(None, attempt.problems))) - problem_count,
    )
    yield ("overall", "events a problem"), len(attempt) / problem_count
    yield ("overall", "seconds a problem"), sum(gaps) / problem_count
    for action, group in _group_by_name(actions, attempt.problems).items():
        yield ("reach", action), _RATE * len(set(group) - {""}) / problem_count
    for problem, seconds in _group_by_name(problems[1:], gaps).items():
        yield ("problem seconds", problem), sum(seconds)
    yield from _count_keys("problem events", zip(problems))
    yield from _count_keys("problem action", zip(problems, actions, strict=True))


def _count_keys(kind: str, subjects: Iterable[FeatureKey]) -> Iterator[tuple[FeatureKey, float]]:
    return (((kind, *subject), count) for subject, count in Counter(subjects).items())


def _group_by_name[Value](names: Sequence[str], values: Sequence[Value]) -> dict[str, list[Value]]:
    groups = defaultdict(list)
    for name, value in zip(names, values, strict=True):
        groups[name].append(value)
    return groups


def select_common_keys(feature_maps: Iterable[Features]) -> list[FeatureKey]:
    """Return the most frequent keys of each kind."""
    counts = Counter(key for features in feature_maps for key in features)
    ranked = sorted(counts, key=lambda key: (key[0], -counts[key], key))
    return [
        key
        for _, group in groupby(ranked, key=lambda key: key[0])
        for key in list(group)[:_MAX_KEYS_PER_KIND]
    ]


def list_count_keys(vocabulary: Vocabulary) -> list[FeatureKey]:
    return [("count", action) for action in [*vocabulary.actions, OTHER]]


def build_feature_matrix(
    attempts: Sequence[Attempt], vocabulary: Vocabulary, columns: Mapping[FeatureKey, int]
) -> Floats:
    """Return log1p of the features, of shape (attempts, columns)."""
    matrix = np.zeros((len(attempts), len(columns) + 1), dtype=np.float32)
    for row, attempt in zip(matrix, attempts, strict=True):
        features = extract_features(attempt, vocabulary)
        # Keys that are not in `columns` go to the last column, which is dropped.
        row[[columns.get(key, -1) for key in features]] = list(features.values())
    return np.log1p(matrix, out=matrix)[:, :-1]
