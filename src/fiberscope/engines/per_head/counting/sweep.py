"""Counting by a sweep: extend a whole frontier of partial maps at once, and merge those with the same future."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple, Protocol

import numpy as np

from fiberscope.util.arrays import Array, exact_dtype, pick
from fiberscope.util.clock import check_time
from fiberscope.util.errors import TooLarge
from fiberscope.util.turns import Attempt

_BYTES_PER_PIECE = 16 << 20
_BYTES_PER_FRONTIER = 48 << 20
_BYTES_WAITING = 300 << 20
_BYTES_PER_COUNT = 32
_TOO_WIDE = "the partial maps that it must tell apart do not fit in memory"


class Extension(NamedTuple):
    """The states that follow some others, each with its parent's position and the choice made."""

    states: Array
    parents: Array
    choices: Array
    weights: Array


class Stage(Protocol):
    @property
    def bytes_per_state(self) -> int:
        """What expanding one state may need."""

    def expand(self, states: Array) -> Extension: ...


class SweepPlan(NamedTuple):
    """The count is `factor` times the ways through the steps."""

    steps: Sequence[Stage]
    start: Array
    factor: int


def sweep(steps: Sequence[Stage], start: Array) -> Attempt:
    """The weighted number of ways through all the steps. A frontier that grows too large is taken in parts."""
    waiting = [(0, start, np.ones(1, dtype=np.int64))]
    total = 0
    while waiting:
        level, states, counts = waiting.pop()
        if level == len(steps):
            total += sum(counts.tolist())
            continue
        step = steps[level]
        piece = max(1, _BYTES_PER_PIECE // step.bytes_per_state)
        children, child_counts, done, size = [], [], 0, 0
        while done < len(states) and size < _BYTES_PER_FRONTIER:
            following, parents, _, weights = step.expand(states[done : done + piece])
            children.append(following)
            child_counts.append(_times(counts[done + parents], weights))
            done += piece
            size += following.nbytes + _BYTES_PER_COUNT * len(following)
            yield 1
        if done < len(states):
            waiting.append((level, states[done:], counts[done:]))
        if size:
            waiting.append((level + 1, *merged(np.concatenate(children), np.concatenate(child_counts))[:2]))
        if sum(held.nbytes + _BYTES_PER_COUNT * len(held) for _, held, _ in waiting) > _BYTES_WAITING:
            raise TooLarge(_TOO_WIDE)
    return total


class Trail:
    """A sweep that keeps every frontier, so that it can be walked back to draw a way through uniformly."""

    def __init__(self, steps: Sequence[Stage], start: Array) -> None:
        self._levels = []
        states, counts, held = start, np.ones(1, dtype=np.int64), 0
        for step in steps:
            check_time()
            if held + len(states) * step.bytes_per_state > 2 * _BYTES_WAITING:
                raise TooLarge(_TOO_WIDE)
            following = step.expand(states)
            arriving = _times(counts[following.parents], following.weights)
            states, counts, order, starts = merged(following.states, arriving)
            ways_in = (following.parents[order], following.choices[order], arriving[order])
            self._levels.append((np.append(starts, len(order)), *ways_in))
            held += _BYTES_PER_COUNT * len(order)
        self._final: list[int] = counts.tolist()
        self.total = sum(self._final)

    def draw(self, rng: Random) -> list[int]:
        """The choice at each step."""
        state, made = pick(self._final, rng), []
        for starts, parents, choices, arriving in reversed(self._levels):
            way = starts[state] + pick(arriving[starts[state] : starts[state + 1]].tolist(), rng)
            state = parents[way]
            made.append(int(choices[way]))
        return made[::-1]


def _times(counts: Array, weights: Array) -> Array:
    dtype = exact_dtype(int(counts.max(initial=1)) * int(weights.max(initial=1)))
    return np.asarray(counts.astype(dtype, copy=False) * weights.astype(dtype, copy=False))


def merged(states: Array, counts: Array) -> tuple[Array, Array, Array, Array]:
    """The distinct states, their counts, the order that groups the given ones, and where each group starts.

    Sorts by a hash, but merges only rows that are equal: a collision costs time, never exactness.
    """
    raw = np.ascontiguousarray(states).view(np.uint8)
    words = np.pad(raw, [(0, 0), (0, -raw.shape[1] % 8)]).view(np.uint64)
    digest = np.zeros(len(words), dtype=np.uint64)
    for column in words.T:
        digest = (digest ^ (digest >> np.uint64(29)) ^ column) * np.uint64(0x9E3779B97F4A7C15)
    order = digest.argsort()
    digest = digest[order]
    is_new = np.ones(len(order), dtype=bool)
    suspects = np.flatnonzero(digest[1:] == digest[:-1])
    is_new[suspects + 1] = (words[order[suspects]] != words[order[suspects + 1]]).any(axis=1)
    starts = np.flatnonzero(is_new)
    counts = counts.astype(exact_dtype(int(counts.max()) * len(counts)), copy=False)
    return states[order[starts]], np.add.reduceat(counts[order], starts), order, starts
