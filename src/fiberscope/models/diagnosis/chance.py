"""How unlikely counts are under noise. Each tail is the logarithm of an upper bound on a chance.

The null hypothesis is that every output is wrong on each row with a chance of at most `noise`, independently from row
to row. Nothing is assumed across the outputs of one row. Each family of tests gets an equal part of the risk, and
shares it out among its tests (Bonferroni), so the risk holds for a whole diagnosis.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from fiberscope.util.arrays import Array
from fiberscope.util.errors import TaskError

DEFAULT_NOISE = 0.1

RISK = 1e-3  # that chance alone gets a model accused
# Values, other concepts, labels, cells, states, pools by concept, pools by row, coordination, the model's own labels,
# and the labels of rows that lack true concepts.
_FAMILIES = 10
# A count this unlikely accuses nobody, but it keeps a model from being called intended.
DOUBT = 5e-3
# A reading is steady when it gets over twice the votes of all others together.
STEADY = 2 / 3


def checked_noise(noise: float) -> float:
    if not isinstance(noise, int | float) or not 0 < noise < 1 - STEADY:
        raise TaskError(f"noise: expected a share of wrong values above 0 and below 1/3, got {noise!r}")
    return noise


def is_unlikely(log_chance: ArrayLike, tests: int, risk: float = RISK / _FAMILIES) -> Array:
    return np.asarray(np.asarray(log_chance) < math.log(risk / max(tests, 1)))


def exceeds(hits: ArrayLike, trials: ArrayLike, rate: ArrayLike, tests: int = 1) -> Array:
    """Whether so many hits prove a higher rate, as one of so many tests in a family."""
    return is_unlikely(binomial_tail(hits, trials, rate), tests)


def raises_doubt(hits: ArrayLike, trials: ArrayLike, rate: ArrayLike) -> Array:
    return is_unlikely(binomial_tail(hits, trials, rate), 1, DOUBT)


def stands_out(
    wrong: Array, trials: Array, all_wrong: ArrayLike, all_trials: ArrayLike, noise: float, tests: int
) -> Array:
    """Whether a part of all the trials errs more than noise allows, and more than chance would deal out to it.

    This needs far fewer rows than a proof that the part's own rate is above noise.
    """
    is_above = np.asarray(wrong > noise * trials)
    if not is_above.any():
        return is_above
    return np.asarray(is_above & is_unlikely(uneven_tail(wrong, trials, all_wrong, all_trials), tests, DOUBT))


def lead_needed(noise: float) -> int:
    """Noise gives a wrong value this lead over all others together with a chance below RISK."""
    return math.ceil(math.log(1 / RISK) / math.log((1 - noise) / noise))


def is_settled(agreeing: Array, totals: Array, noise: float) -> Array:
    """Whether a reading has so many of the votes that more rows would not change it."""
    return np.asarray((2 * agreeing - totals >= lead_needed(noise)) & (agreeing > STEADY * totals))


def binomial_tail(hits: ArrayLike, trials: ArrayLike, rate: ArrayLike) -> Array:
    """So many hits or more. Above the mean, the terms fall faster than a geometric series."""
    hits, trials, rate = np.broadcast_arrays(hits, trials, np.clip(rate, 1e-300, 1 - 1e-15))
    tail, is_above = np.zeros(hits.shape), hits > rate * trials
    if not is_above.any():
        return tail
    hits, trials, rate = hits[is_above], trials[is_above], rate[is_above]
    first = _log_choose(trials, hits) + hits * np.log(rate) + (trials - hits) * np.log1p(-rate)
    ratio = (trials - hits) * rate / ((hits + 1) * (1 - rate))
    tail[is_above] = np.minimum(first - np.log1p(-ratio), 0)
    return tail


def uneven_tail(hits: ArrayLike, size: ArrayLike, all_hits: ArrayLike, total: ArrayLike) -> Array:
    """That a group of this size, drawn from `total` items of which `all_hits` are marked, has so many or more."""
    hits, size, all_hits, total = (np.asarray(count, dtype=float) for count in (hits, size, all_hits, total))
    first = _log_choose(all_hits, hits) + _log_choose(total - all_hits, size - hits) - _log_choose(total, size)
    terms = np.minimum(size, all_hits) - hits + 1  # above the mean, none is larger than the first
    return np.where(hits * total > all_hits * size, first + np.log(terms), 0.0)


def chi_square_tail(statistic: Array, mean: Array) -> Array:
    """Chernoff's bound for a chi-square variable with this mean."""
    ratio = np.maximum(statistic / mean, 1)
    return np.asarray(mean / 2 * (np.log(ratio) + 1 - ratio))


def _log_choose(total: Array, chosen: Array) -> Array:
    logs = _log_factorial(np.stack(np.broadcast_arrays(total, chosen, total - chosen)))
    return np.asarray(logs[0] - logs[1] - logs[2])


def _log_factorial(number: Array) -> Array:
    """Stirling's series, which is within 0.001 from 1 up. NumPy has no log-gamma."""
    n = np.maximum(number, 1.0)
    return np.asarray(n * np.log(n) - n + np.log(2 * math.pi * n) / 2 + 1 / (12 * n) - 1 / (360 * n * n * n))
