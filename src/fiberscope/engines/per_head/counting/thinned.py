"""A sweep that keeps a weighted random sample of each frontier: an unbiased estimate, and a lower bound."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fiberscope.engines.per_head.counting.sweep import Stage, merged
from fiberscope.results.estimates import Estimate
from fiberscope.util.arrays import Array
from fiberscope.util.clock import check_time

RUNS = 20
CONFIDENCE = 0.95
# Student's t for 99.5% and these runs. The runs are skewed, and the margin makes up for that.
_SPREAD = 3.17
_LARGEST_ERROR = 0.25  # relative; beyond it a few runs carry the mean, and their spread says little
_ROUNDING = 1e-6


class Trial(NamedTuple):
    """As base-2 logarithms."""

    estimate: float
    lower: float


def thinned_sweep(steps: Sequence[Stage], start: Array, width: int, random: np.random.Generator) -> Trial:
    # Two weights for each state: what it stands for in the sample, and the ways to it that were really followed.
    states, weights, scales = start, np.ones((1, 2)), np.zeros(2)
    for step in steps:
        check_time()
        following = step.expand(states)
        if not len(following.states):
            return Trial(-math.inf, -math.inf)
        shift = max(0, int(following.weights.max()).bit_length() - 60)
        arriving = weights[following.parents] * (following.weights >> shift).astype(float)[:, None]
        states, _, order, starts = merged(following.states, np.ones(len(arriving), dtype=np.int64))
        weights = np.add.reduceat(arriving[order], starts)
        if len(states) > width:
            kept, sampled = _resample(weights[:, 0], width, random)
            states, weights = states[kept], np.column_stack([sampled, weights[kept, 1]])
        largest = np.maximum(weights.max(axis=0), 1e-300)
        weights, scales = weights / largest, scales + np.log2(largest) + shift
    estimate, lower = np.log2(np.maximum(weights.sum(axis=0), 1e-300)) + scales
    return Trial(float(estimate), float(lower) - _ROUNDING if weights[:, 1].any() else -math.inf)


def _resample(weights: Array, width: int, random: np.random.Generator) -> tuple[Array, Array]:
    """Heavy states stay as they are. A light one stays with a chance that its new weight makes up for."""
    falling = np.sort(weights)[::-1]
    rest = np.cumsum(falling[::-1])[::-1][:width] / np.arange(width, 0, -1)
    threshold = max(float(rest[(falling[:width] <= rest).argmax()]), 1e-300)
    marks = np.floor(np.cumsum(np.minimum(weights / threshold, 1)) + random.random())
    kept = np.flatnonzero((np.diff(marks, prepend=0) > 0) | (weights >= threshold))
    return kept, np.maximum(weights[kept], threshold)


def pooled(estimates: Sequence[float], seed: int, width: int) -> Estimate | None:
    """The mean of independent runs; None if they disagree too much for an interval to be trusted."""
    if (scale := max(estimates)) == -math.inf:
        return None
    values = np.exp2(np.array(estimates) - scale)
    error = float(values.std(ddof=1) / math.sqrt(len(values)) / values.mean())
    middle, reach = scale + math.log2(values.mean()), _SPREAD * error / math.log(2) + _ROUNDING
    return (
        Estimate(middle, middle - reach, middle + reach, CONFIDENCE, seed, width) if error <= _LARGEST_ERROR else None
    )
