"""Prediction intervals from held-out errors (cross-conformal prediction, Vovk 2015)."""

import math
from typing import Self

import numpy as np
from pydantic import BaseModel

from smallclass.arrays import Floats, Integers

COVERAGE = 0.9
_MAX_BAND_COUNT = 5
_ROWS_PER_BAND = 150


class Margins(BaseModel):
    """Interval half-widths, binned at `edges` by a covariate that predicts the error."""

    edges: list[float]
    margins: list[float]

    @classmethod
    def fit(cls, errors: Floats, sizes: Floats, groups: Integers) -> Self:
        count = min(_MAX_BAND_COUNT, len(np.unique(groups)) // 20, len(errors) // _ROWS_PER_BAND)
        cuts = np.quantile(sizes, np.linspace(0, 1, count + 1)[1:-1], method="lower")
        edges: list[float] = []
        for cut in np.unique(cuts).tolist():
            below = (sizes > max(edges, default=-math.inf)) & (sizes <= cut)
            if min(below.sum(), (sizes > cut).sum()) >= _ROWS_PER_BAND / 2:
                edges.append(cut)
        bands = np.searchsorted(edges, sizes)
        margins = [
            _compute_margin(errors[bands == b], groups[bands == b]) for b in range(len(edges) + 1)
        ]
        return cls(edges=edges, margins=margins)

    def get_margins(self, sizes: Floats) -> Floats:
        return np.array(self.margins)[np.searchsorted(self.edges, sizes)]


def _compute_margin(errors: Floats, groups: Integers) -> float:
    # The rows of a group are not separate evidence, so the small-sample correction counts groups.
    level = COVERAGE * (1 + 1 / len(np.unique(groups)))
    return float(np.quantile(errors, min(level, 1), method="inverted_cdf"))
