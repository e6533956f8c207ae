"""Select the interpretable features that explain most of the variance of the predictions."""

import warnings
from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import orthogonal_mp

from smallclass.arrays import Floats
from smallclass.evaluation.intervals import Estimate, estimate_mean
from smallclass.logs.data.attempt import GAP_EDGES, Attempt
from smallclass.logs.data.vocabulary import OTHER, Vocabulary
from smallclass.logs.ensemble.features import (
    FeatureKey,
    build_feature_matrix,
    extract_features,
    select_common_keys,
)

_MAX_FEATURE_COUNT = 8
_MIN_GAIN = 0.01
_MIN_SPLIT_SIZE = 5
_MAX_LISTED_ACTIONS = 4
_OVERALL_DESCRIPTIONS = {
    "events": "Number of events",
    "different actions": "Number of different actions",
    "repeats": "Times an action was repeated at once",
    "seconds": "Seconds in all",
    "median gap": "Usual seconds between events",
    "longest gap": "Longest pause, in seconds",
    "first gap": "Seconds before the second event",
    "last gap": "Seconds before the last event",
    "problems": "Problems seen",
    "returns": "Returns to an earlier problem",
}
_DESCRIPTION_TEMPLATES = {
    "count": "Times of “{}”",
    "after": "Usual seconds after “{}”",
    "before": "Usual seconds before “{}”",
    "pair": "Times that “{}” was followed by “{}”",
    "problem seconds": "Seconds on “{}”",
}


class FeatureImportance(BaseModel):
    name: str
    explained: float
    """The cumulative proportion of the predictions' variance that is explained."""
    cut: float
    below: Estimate
    """The mean true score of attempts at or below the cut."""
    above: Estimate


def find_important_features(
    attempts: Sequence[Attempt], vocabulary: Vocabulary, predicted: Floats, scores: Floats
) -> list[FeatureImportance]:
    """Orthogonal matching pursuit, so that only one of several correlated features is listed."""
    keys = select_common_keys(extract_features(attempt, vocabulary) for attempt in attempts[:300])
    keys = [key for key in keys if _describe_feature(key, vocabulary)]
    features = build_feature_matrix(
        attempts, vocabulary, {key: index for index, key in enumerate(keys)}
    )
    medians = np.quantile(features, 0.5, axis=0, method="lower")
    above = (features > medians).sum(axis=0)
    usable = np.flatnonzero(np.minimum(above, len(attempts) - above) >= _MIN_SPLIT_SIZE)
    if len(usable) < 2:
        return []
    centred = features[:, usable] - features[:, usable].mean(axis=0, dtype=float)
    centred /= np.linalg.norm(centred, axis=0)
    target = predicted - predicted.mean()
    max_count = min(_MAX_FEATURE_COUNT, len(usable), len(attempts) // 10)
    # It warns when the remaining features are linearly dependent, and stops, as intended.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        path = orthogonal_mp(centred, target, n_nonzero_coefs=max_count, return_path=True)
    importances: list[FeatureImportance] = []
    selected = np.zeros(len(usable), dtype=bool)
    for weights in path.reshape(len(usable), -1).T:
        explained = 1 - (target - centred @ weights).var() / target.var()
        if explained < _MIN_GAIN + (importances[-1].explained if importances else 0):
            break
        column = usable[np.argmax((weights != 0) & ~selected)]
        selected, high = weights != 0, features[:, column] > medians[column]
        importances.append(
            FeatureImportance(
                name=_describe_feature(keys[column], vocabulary),
                explained=explained,
                cut=_invert_transform(keys[column], medians[column]),
                below=estimate_mean(scores[~high], ""),
                above=estimate_mean(scores[high], ""),
            )
        )
    return importances


def _invert_transform(key: FeatureKey, feature: float) -> float:
    # The time around an action is measured as a mean of logarithms.
    value = np.expm1(feature)
    return round(float(np.expm1(value) if key[0] in ("after", "before") else value), 1)


def _describe_feature(key: FeatureKey, vocabulary: Vocabulary) -> str:
    """Return an empty string for a feature that has no plain description."""
    kind, *subject = key
    if kind == "overall":
        return _OVERALL_DESCRIPTIONS.get(subject[0], "")
    if kind == "family":
        actions = [
            f"“{action}”"
            for action in vocabulary.actions
            if vocabulary.get_family(action) == subject[0]
        ]
        suffix = f" or another like “{subject[0]}”" * (len(actions) > _MAX_LISTED_ACTIONS)
        return f"Times of {' or '.join(actions[:_MAX_LISTED_ACTIONS])}{suffix}" if actions else ""
    if kind == "gaps":
        low, high = (0, *GAP_EDGES, None)[int(subject[0]) :][:2]
        span = f"{low} to {high}" if high else f"over {low}"
        return f"Gaps of {span} seconds, in ten events"
    return (
        ""
        if OTHER in subject or "" in subject
        else _DESCRIPTION_TEMPLATES.get(kind, "").format(*subject)
    )
