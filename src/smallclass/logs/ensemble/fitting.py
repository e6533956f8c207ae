"""Fit the ensemble's base models. Each suits another kind of log.

Trees find thresholds and combinations in short logs. In long logs many weak signals add up, which
suits a linear model.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import ExtraTreesRegressor, GradientBoostingRegressor
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import Ridge

from smallclass.arrays import Floats, Integers, Tensors
from smallclass.logs.ensemble.forest import serialize_forest
from smallclass.logs.ensemble.predictor import BASELINE_FORESTS, BaseModels
from smallclass.logs.protocols import ModelFamily

_COUNT_KINDS = ("overall", "count", "family", "reach")
_TIMING_KINDS = (*_COUNT_KINDS, "share", "after", "before", "gaps")
_KERNEL_KINDS = ("overall", "did", "family", "reach", "share", "after", "before", "gaps", "pair")
_KERNEL_PENALTIES = (0.6, 1.5)
_LINEAR_PENALTIES = (0.1, 0.4, 1.6, 20)
_MAX_LANDMARK_COUNT = 400

FAMILIES = (
    ModelFamily("Extra trees on counts and overall figures", 1, 0.3),
    ModelFamily("Boosted trees on counts and pace", 1, 0.1),
    ModelFamily("Kernel ridge on likeness to other attempts", len(_KERNEL_PENALTIES), 0.2),
    ModelFamily("Ridge on counts and pace", len(_LINEAR_PENALTIES), 0.1),
    ModelFamily("Ridge that adds sequences, gaps and problems", len(_LINEAR_PENALTIES), 0.1),
    ModelFamily("Extra trees on raw action counts", len(BASELINE_FORESTS), 0.4, is_baseline=True),
)
"""In the order of the columns of `predict_base_models`."""


def fit_base_models(
    features: Floats, kinds: NDArray[np.str_], scores: Floats, seed: int, finished: bool
) -> BaseModels:
    """`features` has shape (samples, columns), and `kinds` has each column's feature kind."""
    # The "overall" features are always usable, so that every base model has a column.
    usable = (features > 0).sum(axis=0) >= max(3, len(features) // 100)
    usable &= np.ptp(features, axis=0) > 1e-4
    usable |= kinds == "overall"

    def select_columns(selected_kinds: Sequence[str]) -> Integers:
        return np.flatnonzero(usable & np.isin(kinds, selected_kinds))

    std = np.maximum(features.std(axis=0, dtype=float), 0.02)
    kind_norms = np.ones(len(kinds))
    for kind in np.unique(kinds[usable]):
        kind_columns = select_columns([kind])
        kind_norms[kind_columns] = np.linalg.norm(std[kind_columns])
    ridges = [
        _fit_linear(features, select_columns(_TIMING_KINDS), 1 / std, scores),
        _fit_linear(features, np.flatnonzero(usable), 1 / kind_norms, scores),
    ]
    baselines = _create_baselines(len(scores), finished, seed)
    return {
        "range": {"low": features.min(axis=0), "high": features.max(axis=0)},
        "trees": _fit_extra_trees(features, select_columns(_COUNT_KINDS), scores, seed),
        "boosted": _fit_boosted_trees(features, select_columns(_TIMING_KINDS), scores, seed),
        "kernel": _fit_kernel_ridge(features, select_columns(_KERNEL_KINDS), std, scores, seed),
        "linear": {name: np.hstack([ridge[name] for ridge in ridges]) for name in ridges[0]},
    } | {
        name: _fit_baseline(features, np.flatnonzero(kinds == "count"), scores, forest)
        for name, forest in zip(BASELINE_FORESTS, baselines, strict=True)
    }


def _create_baselines(sample_count: int, finished: bool, seed: int) -> list[ExtraTreesRegressor]:
    """Return a forest with scikit-learn's default depth, and a regularized one.

    The tree counts and leaf sizes bound the training time and the model size on large logs.
    """
    deep_count = min(max(60_000 // sample_count, 50), 200) if finished else 30
    leaf_size = max(1, sample_count // 2000)
    return [
        ExtraTreesRegressor(deep_count, min_samples_leaf=leaf_size, random_state=seed),
        ExtraTreesRegressor(
            80 if finished else 30,
            min_samples_leaf=4 * leaf_size,
            max_features=0.3,
            random_state=seed,
        ),
    ]


def _fit_baseline(
    features: Floats, columns: Integers, scores: Floats, forest: ExtraTreesRegressor
) -> Tensors:
    """Fit on untransformed counts: random thresholds are not invariant to the logarithm."""
    forest.fit(np.expm1(features[:, columns]).round(), scores)
    tensors = serialize_forest(forest.estimators_, columns, 1 / len(forest), 0)
    # The predictor compares log1p(count), so each threshold moves midway between two counts.
    return {**tensors, "thresholds": np.log1p(np.floor(tensors["thresholds"].clip(0)) + 0.5)}


def _fit_extra_trees(features: Floats, columns: Integers, scores: Floats, seed: int) -> Tensors:
    leaf_size = max(4, len(scores) // 500)
    forest = ExtraTreesRegressor(
        120, min_samples_leaf=leaf_size, max_features=0.4, random_state=seed
    )
    forest.fit(features[:, columns], scores)
    return serialize_forest(forest.estimators_, columns, 1 / len(forest), 0)


def _fit_boosted_trees(features: Floats, columns: Integers, scores: Floats, seed: int) -> Tensors:
    forest = GradientBoostingRegressor(
        n_estimators=120,
        learning_rate=0.04,
        max_depth=4,
        min_samples_leaf=8,
        max_features=0.15,
        subsample=0.6,
        random_state=seed,
    ).fit(features[:, columns], scores)
    return serialize_forest(
        forest.estimators_[:, 0], columns, forest.learning_rate, float(scores.mean())
    )


def _fit_linear(features: Floats, columns: Integers, scale: Floats, scores: Floats) -> Tensors:
    scale = _normalize_scale(features[:, columns], scale[columns])
    ridge = _fit_ridge(features[:, columns] * scale, scores, _LINEAR_PENALTIES)
    weights = np.zeros((features.shape[1], len(_LINEAR_PENALTIES)))
    weights[columns] = ridge.coef_.T * scale[:, None]
    return {"weights": weights, "bias": ridge.intercept_}


def _fit_kernel_ridge(
    features: Floats, columns: Integers, std: Floats, scores: Floats, seed: int
) -> Tensors:
    """Nystroem ridge on a Gaussian kernel, with features weighted by correlation with `scores`."""
    centre = features[:, columns].mean(axis=0, dtype=float)
    centred = features[:, columns] - centre
    relevance = np.abs((scores - scores.mean()) @ centred) / std[columns] ** 2
    scale = _normalize_scale(centred, np.sqrt(relevance)) * np.sqrt(0.5)
    basis = Nystroem(gamma=1, n_components=min(_MAX_LANDMARK_COUNT, len(scores)), random_state=seed)
    ridge = _fit_ridge(basis.fit_transform(centred * scale), scores, _KERNEL_PENALTIES)
    return {
        "columns": columns,
        "centre": centre,
        "scale": scale,
        "landmarks": basis.components_,
        "norms": (basis.components_**2).sum(axis=1),
        "weights": basis.normalization_.T @ ridge.coef_.T,
        "bias": ridge.intercept_,
    }


def _normalize_scale(features: Floats, scale: Floats) -> Floats:
    std = float(np.linalg.norm(features.std(axis=0, dtype=float) * scale))
    return scale / max(std, 1e-3)


def _fit_ridge(features: Floats, scores: Floats, penalties: Sequence[float]) -> Ridge:
    targets = np.tile(scores[:, None], len(penalties))
    return Ridge(np.array(penalties), solver="cholesky").fit(features, targets)
