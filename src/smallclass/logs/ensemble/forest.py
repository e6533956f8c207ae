"""Regression trees as plain tensors, so that a saved model needs no pickle."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from smallclass.arrays import Floats, Integers, Tensors


def serialize_forest(trees: Sequence[Any], columns: Integers, rate: float, base: float) -> Tensors:
    """Trees that were fitted on `columns`. They predict `base` plus `rate` times their sum."""
    structures = [tree.tree_ for tree in trees]
    sizes = [structure.node_count for structure in structures]
    roots = np.cumsum([0, *sizes[:-1]])

    def concatenate_attribute(name: str) -> Any:
        return np.concatenate([getattr(structure, name) for structure in structures])

    children = np.stack(
        [concatenate_attribute("children_left"), concatenate_attribute("children_right")], axis=1
    )
    # A leaf is its own child, so every row takes the same number of steps.
    children = np.where(
        children < 0, np.arange(len(children))[:, None], children + roots.repeat(sizes)[:, None]
    )
    return {
        "roots": roots,
        "children": children.astype(np.int32),
        "features": columns[np.maximum(concatenate_attribute("feature"), 0)].astype(np.int32),
        "thresholds": concatenate_attribute("threshold"),
        "values": concatenate_attribute("value").ravel() * rate + base / len(trees),
        "depth": np.array([max(structure.max_depth for structure in structures)]),
    }


def predict_forest(forest: Tensors, features: Floats) -> Floats:
    rows = np.arange(len(features))[:, None]
    nodes = np.tile(forest["roots"], (len(features), 1))
    for _ in range(forest["depth"][0]):
        right = features[rows, forest["features"][nodes]] > forest["thresholds"][nodes]
        nodes = forest["children"][nodes, right.view(np.int8)]
    predictions: Floats = forest["values"][nodes].sum(axis=1)
    return predictions
