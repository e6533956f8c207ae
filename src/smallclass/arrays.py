"""Array types, and the two operations on them that every task needs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
Tensors = dict[str, NDArray[Any]]


def l2_normalize(vectors: Floats) -> Floats:
    """Scale the last axis to length one. A zero vector stays zero."""
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))[..., None]
    scaled: Floats = vectors / np.maximum(lengths, 1e-12)
    return scaled


def softmax(logits: Floats) -> Floats:
    """Over the last axis. Implemented here because importing scipy would double a cold start."""
    exponentials = np.exp(logits - logits.max(axis=-1, keepdims=True))
    probabilities: Floats = exponentials / exponentials.sum(axis=-1, keepdims=True)
    return probabilities
