"""Two methods that sample answers from their kernel matrix, without labels."""

from collections.abc import Sequence

import numpy as np

from smallclass.arrays import Floats

_NOISE = 1.0
_INTERCEPT = 0.3


def draw_spread_sample(kernel: Floats, count: int, rng: np.random.Generator) -> list[int]:
    """A random sample with equal inclusion probabilities, in which neighbours seldom co-occur.

    The local pivotal method (Grafström, Lundström and Schelin 2012): a row and its nearest
    neighbour exchange inclusion probability until each is 0 or 1. Probabilities are integer
    multiples of 1 / `size`, so that the sample has exactly `count` rows.
    """
    size = len(kernel)
    lengths = np.sqrt(np.maximum(np.diag(kernel), 1e-12))
    similarity = kernel / np.outer(lengths, lengths)
    np.fill_diagonal(similarity, -np.inf)
    inclusion_weights = np.full(size, min(count, size))
    while len(undecided := np.flatnonzero(inclusion_weights % max(size, 1))):
        row_index = rng.choice(undecided)
        neighbour = undecided[similarity[row_index, undecided].argmax()]
        total_weight = inclusion_weights[row_index] + inclusion_weights[neighbour]
        high, low = min(total_weight, size), max(total_weight - size, 0)
        is_increased = rng.integers(high - low) < inclusion_weights[row_index] - low
        inclusion_weights[[row_index, neighbour]] = (high, low) if is_increased else (low, high)
    # Shuffled, so that any prefix is also an equal-probability sample.
    return [int(row) for row in rng.permutation(np.flatnonzero(inclusion_weights))]


def select_informative_rows(kernel: Floats, known: Sequence[int], count: int) -> list[int]:
    """One by one, the row whose label most reduces the others' posterior variance.

    Greedy transductive experimental design (Yu, Bi and Tresp 2006).
    """
    selected = list(known)
    covariance = kernel.astype(np.float64) + _INTERCEPT
    known_covariance = covariance[np.ix_(selected, selected)] + _NOISE * np.eye(len(selected))
    covariance -= covariance[:, selected] @ np.linalg.solve(known_covariance, covariance[selected])
    for _ in range(min(count, len(kernel) - len(selected))):
        variance = np.diag(covariance)
        gains = (np.einsum("ij,ij->i", covariance, covariance) - variance**2) / (variance + _NOISE)
        gains[selected] = -np.inf
        selected.append(row := int(gains.argmax()))
        covariance -= np.outer(covariance[row], covariance[row] / (covariance[row, row] + _NOISE))
    return selected[len(known) :]
