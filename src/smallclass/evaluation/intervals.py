"""Figures with 95% intervals."""

from collections.abc import Callable, Mapping
from statistics import NormalDist

import numpy as np
from pydantic import BaseModel, Field

from smallclass.arrays import Floats, Integers

BOOTSTRAP_SAMPLES = 500
_Z95 = NormalDist().inv_cdf(0.975)


class Estimate(BaseModel, validate_by_name=True, serialize_by_alias=True):
    value: float | None = None
    low: float | None = None
    high: float | None = None
    undefined_reason: str | None = Field(None, alias="why_not")
    """Why there is no value."""

    def __format__(self, spec: str) -> str:
        return "n/a" if self.value is None else format(self.value, spec)


def compute_wilson_interval(
    hits: Floats | float, count: Floats | float, z: Floats | float = _Z95
) -> tuple[Floats, Floats]:
    """The Wilson score interval of a proportion. It is valid at 0%, 100% and small `count`."""
    count = np.maximum(count, 1e-9)
    centre = (hits + z**2 / 2) / (count + z**2)
    half_width = (
        z * np.sqrt(np.maximum(hits * (count - hits) / count, 0) + z**2 / 4) / (count + z**2)
    )
    return np.maximum(centre - half_width, 0), np.minimum(centre + half_width, 1)


def estimate_proportion(
    hits: float, count: float, undefined_reason: str = "there are no answers"
) -> Estimate:
    if not count:
        return Estimate(undefined_reason=undefined_reason)
    low, high = compute_wilson_interval(hits, count)
    return Estimate(value=hits / count, low=float(low), high=float(high))


def build_estimate(value: float, samples: Floats, undefined_reason: str) -> Estimate:
    """A value with the middle 95% of its resampled values."""
    if not np.isfinite(value):
        return Estimate(undefined_reason=undefined_reason)
    defined = np.sort(samples[np.isfinite(samples)])
    if not len(defined):
        return Estimate(value=value)
    tail = len(defined) // 40
    return Estimate(value=value, low=min(defined[tail], value), high=max(defined[-1 - tail], value))


def resample_counts(cells: Integers, groups: Integers, size: int) -> Floats:
    """(BOOTSTRAP_SAMPLES, size): the row count per cell, by a Bayesian bootstrap of `groups`."""
    from scipy.sparse import csr_array

    rng = np.random.default_rng(0)
    _, members, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    is_singleton = sizes[members] == 1
    # The weights of all the singleton groups in a cell add up to one gamma draw.
    samples = rng.gamma(
        np.bincount(cells[is_singleton], minlength=size), size=(BOOTSTRAP_SAMPLES, size)
    )
    if not is_singleton.all():
        shared = np.unique(members[~is_singleton], return_inverse=True)[1]
        counts = csr_array(
            (np.ones(len(shared)), (cells[~is_singleton], shared)), (size, shared.max() + 1)
        )
        samples += (
            counts @ rng.standard_exponential((counts.shape[1], BOOTSTRAP_SAMPLES), np.float32)
        ).T
    return samples


def bootstrap(
    statistic: Callable[[Integers], Mapping[str, float]], groups: Integers, undefined_reason: str
) -> dict[str, Estimate]:
    """Resample whole groups. `statistic` is given the rows to use."""
    rng = np.random.default_rng(0)
    members = np.unique(groups, return_inverse=True)[1]
    rows, count = np.arange(len(groups)), members.max() + 1
    samples = [
        statistic(
            rows.repeat(np.bincount(rng.integers(count, size=count), minlength=count)[members])
        )
        for _ in range(BOOTSTRAP_SAMPLES // 2)
    ]
    return {
        name: build_estimate(value, np.array([draw[name] for draw in samples]), undefined_reason)
        for name, value in statistic(rows).items()
    }


def estimate_mean(values: Floats, undefined_reason: str) -> Estimate:
    """A mean with Student's interval."""
    from scipy.special import stdtrit

    if not len(values) or not np.isfinite(values).all():
        return Estimate(undefined_reason=undefined_reason)
    mean = float(values.mean())
    if len(values) < 2:
        return Estimate(value=mean)
    half_width = stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / np.sqrt(len(values))
    return Estimate(value=mean, low=mean - half_width, high=mean + half_width)
