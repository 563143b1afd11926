"""How unlikely counts are under noise. Each function gives the logarithm of an upper bound on a tail."""

import math

import numpy as np

from fiberscope.util.arrays import Array
from fiberscope.util.errors import TaskError

DEFAULT_NOISE = 0.1

RISK = 1e-3  # of each kind of false finding


def checked_noise(noise: float) -> float:
    if not isinstance(noise, int | float) or not 0 < noise < 1 / 3:
        raise TaskError(f"noise: expected a share of wrong values above 0 and below 1/3, got {noise!r}")
    return noise


def is_unlikely(log_chance: Array, tests: int, risk: float = RISK) -> Array:
    return log_chance < math.log(risk / max(tests, 1))


def lead_needed(noise: float, tests: int = 1) -> int:
    """Noise gives a wrong value this lead over all others together with a chance below RISK / tests."""
    return math.ceil(math.log(max(tests, 1) / RISK) / math.log((1 - noise) / noise))


def binomial_tail(hits: Array, trials: Array, rate: float) -> Array:
    """Chernoff's bound on so many hits or more."""
    return np.where(hits > rate * trials, _log_likelihood(hits, trials, rate) - _best_fit(hits, trials), 0.0)


def uneven_tail(hits: Array, size: Array, all_hits: Array, total: Array) -> Array:
    """That a group of this size, drawn from `total` items of which `all_hits` are marked, has so many or more."""
    exact = _log_choose(all_hits, hits) + _log_choose(total - all_hits, size - hits) - _log_choose(total, size)
    terms = np.minimum(size, all_hits) - hits + 1  # above the mean, none is larger than the first
    return np.where(hits * total > all_hits * size, exact + np.log(terms), 0.0)


def _log_likelihood(hits: Array, trials: Array, rate: float | Array) -> Array:
    tiny = np.finfo(float).tiny
    return np.asarray(hits * np.log(np.maximum(rate, tiny)) + (trials - hits) * np.log(np.maximum(1 - rate, tiny)))


def _best_fit(hits: Array, trials: Array) -> Array:
    return _log_likelihood(hits, trials, hits / np.maximum(trials, 1))


def _log_choose(total: Array, chosen: Array) -> Array:
    log_factorial = np.vectorize(lambda number: math.lgamma(number + 1), otypes=[float])
    return np.asarray(log_factorial(total) - log_factorial(chosen) - log_factorial(total - chosen))
