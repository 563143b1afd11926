"""Tests a map against the rows: is any value, any state or any pool of states misread beyond noise?

Rare states have too few rows for a test of their own, so they are pooled, at several degrees of rarity.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fiberscope.models.diagnosis.chance import (
    DOUBT,
    STEADY,
    binomial_tail,
    exceeds,
    is_unlikely,
    stands_out,
    uneven_tail,
)
from fiberscope.models.diagnosis.columns import cross_table
from fiberscope.models.diagnosis.sample import Sample
from fiberscope.results.diagnoses import Pool
from fiberscope.util.arrays import Array, group_rows
from fiberscope.util.clock import check_time

_RARITIES = (1, 3, 10)  # a pool has the states with at most so many rows, here or in training
_MOST_KEPT_ROWS = 2000  # of one misreading; they are evenly spaced
# Rare states have more of the rare values, where errors are commoner, so some excess is no fault.
_TIMES_THE_ERRORS = 3
_NEARLY_ALL = 0.8
_FEWEST_ROWS_FOR_A_PATTERN = 3
_TIMES_THE_RATE = 2  # a spoilt row has so many times the model's usual share of wrong values, and more than noise


@dataclass(frozen=True, eq=False)
class Misreading:
    pool: Pool
    concept: int | None  # None if the rows err on varying concepts
    rows: Array  # some of those that are wrong
    wrong: int
    out_of: int

    @staticmethod
    def of(pool: Pool, concept: int | None, rows: Array, out_of: int) -> "Misreading":
        return Misreading(pool, concept, rows[:: 1 + len(rows) // _MOST_KEPT_ROWS], len(rows), int(out_of))


class Pools:
    """The pools of a sample. States of one kind are in the same pools, and the first pool has them all."""

    def __init__(self, sample: Sample) -> None:
        self.sample, observed = sample, sample.state_is_observed
        offered: list[tuple[Pool, Array]] = [("all", np.ones_like(observed)), ("unseen", ~observed), ("seen", observed)]
        offered += [("rare", sample.state_sizes <= most) for most in _RARITIES]
        offered += [("rare", observed & (sample.state_weights <= most)) for most in _RARITIES]
        marks = np.column_stack([mask for _, mask in offered])
        first, kind_of_state = group_rows(marks.view(np.int8))
        distinct = np.sort(group_rows(marks[first].T.view(np.int8))[0])
        self.names = [offered[number][0] for number in distinct.tolist()]
        self.members = marks[first].T[distinct].astype(np.int64)  # by pool and kind
        self.kind_of_row = kind_of_state[sample.state_of].astype(np.int16)

    @cached_property
    def sizes(self) -> list[Array]:
        """For each concept, the rows by pool and true value."""
        return [self.tally(concept, slice(None)) for concept in range(len(self.sample.sizes))]

    def tally(self, concept: int, rows: Array | slice) -> Array:
        true, size = self.sample.true[:, concept][rows], self.sample.sizes[concept]
        return np.asarray(self.members @ cross_table(self.kind_of_row[rows], self.members.shape[1], true, size))

    def within(self, pool: int, rows: Array) -> Array:
        return np.asarray(rows[self.members[pool, self.kind_of_row[rows]] > 0])


class Misreadings:
    """`expected` is what the map gives on each row of the sample."""

    def __init__(self, pools: Pools, expected: Array, noise: float) -> None:
        self._pools, self._noise = pools, noise
        self._sample = sample = pools.sample
        self.found: list[Misreading] = []
        self.in_training: list[Misreading] = []  # the parts of those that training sees, where they exceed noise too
        self.dissent = np.zeros(len(sample.states), dtype=np.int64)  # by state, on the concept that has most
        self.is_misread = np.zeros(len(sample.states), dtype=bool)  # by state
        self.doubtful_row: int | None = None  # of a state that is worse than its like, though perhaps within noise
        self.is_uneven = False  # some state or pool is worse than the other rows with the same value
        self._state_tests = int((sample.state_sizes > 1).sum()) * len(sample.sizes)
        self._lost_concepts = np.zeros(len(sample.states), dtype=np.int64)
        wrong_values = np.zeros(len(expected), dtype=np.min_scalar_type(len(sample.sizes)))  # by row
        for concept in range(len(sample.sizes)):
            check_time()
            is_wrong = sample.predicted[:, concept] != expected[:, concept]
            rows = np.flatnonzero(is_wrong)
            wrong_values += is_wrong
            if len(rows):
                by_pool = pools.tally(concept, rows)
                self._test_pools(concept, rows, by_pool)
                self._test_states(concept, rows, by_pool[0])
        self.is_wrong = wrong_values > 0  # by row, on any concept
        if self.is_wrong.any():
            self._test_whole_rows()
            self._doubt_whole_states(wrong_values.sum() / expected.size)
            self._doubt_spoilt_rows(wrong_values / len(sample.task.concepts.predicted))

    def __bool__(self) -> bool:
        return bool(self.found)

    def _test_pools(self, concept: int, rows: Array, wrong: Array) -> None:
        """Each value is reported in the first pool that shows it. All values together count only if none does."""
        pools, sizes = self._pools, self._pools.sizes[concept]
        tests = len(sizes) * (sum(self._sample.sizes) + len(self._sample.sizes))
        by_value = exceeds(wrong, sizes, self._noise, tests)
        overall = exceeds(wrong.sum(axis=1), sizes.sum(axis=1), self._noise, tests)
        if by_value.any():
            true = self._sample.true[:, concept][rows]
            for value in np.flatnonzero(by_value.any(axis=0)).tolist():
                pool = int(by_value[:, value].argmax())
                own = pools.within(pool, rows[true == value])
                self.found.append(Misreading.of(pools.names[pool], concept, own, sizes[pool, value]))
                if pools.names[pool] == "all":
                    self._keep_the_seen(concept, own, self._sample.true[:, concept] == value)
        elif overall.any():
            pool = int(overall.argmax())
            self.found.append(Misreading.of(pools.names[pool], concept, pools.within(pool, rows), sizes[pool].sum()))
            if pools.names[pool] == "all":
                self._keep_the_seen(concept, rows, True)
        if by_value.any() or overall.any():
            self.is_uneven |= bool(is_unlikely(uneven_tail(wrong, sizes, wrong[0], sizes[0]), tests).any())
        for pool, value in np.argwhere(stands_out(wrong, sizes, wrong[0], sizes[0], self._noise, tests))[:1].tolist():
            self._doubt_rows(pools.within(pool, rows[self._sample.true[:, concept][rows] == value]))

    def _keep_the_seen(self, concept: int, wrong_rows: Array, is_among: Array | bool) -> None:
        """No error outside training breaks a label there, so those errors must not outvote the ones that do."""
        is_observed = self._sample.is_observed
        seen, out_of = wrong_rows[is_observed[wrong_rows]], int(np.count_nonzero(is_observed & is_among))
        if self._noise * out_of < len(seen) < len(wrong_rows):
            self.in_training.append(Misreading.of("seen", concept, seen, out_of))

    def _test_states(self, concept: int, rows: Array, wrong_by_value: Array) -> None:
        sample = self._sample
        state_of = sample.state_of[rows]
        wrong = np.bincount(state_of, minlength=len(sample.states))
        np.maximum(self.dissent, wrong, out=self.dissent)
        states = np.flatnonzero(wrong > 1)
        wrong, sizes, values = wrong[states], sample.state_sizes[states], sample.states[:, concept][states]
        self._lost_concepts[states[wrong >= _NEARLY_ALL * sizes]] += 1
        is_misread = exceeds(wrong, sizes, self._noise, self._state_tests)
        if is_misread.any():
            self.is_misread[states[is_misread]] = True
            own = rows[np.isin(state_of, states[is_misread])]
            self.found.append(Misreading.of("states", concept, own, sizes[is_misread].sum()))
        tails = uneven_tail(wrong, sizes, wrong_by_value[values], self._pools.sizes[concept][0, values])
        self.is_uneven |= bool(is_unlikely(tails[is_misread], self._state_tests).any())
        self._doubt(states[(wrong >= (1 - STEADY) * sizes) & is_unlikely(tails, self._state_tests, DOUBT)], rows)

    def _test_whole_rows(self) -> None:
        """A pool in which most rows are wrong somewhere, though not on one concept, while other rows are right."""
        pools, rows = self._pools, np.flatnonzero(self.is_wrong)
        wrong, sizes = pools.tally(0, rows).sum(axis=1), pools.sizes[0].sum(axis=1)
        elsewhere = (wrong[0] - wrong) / np.maximum(sizes[0] - sizes, 1)
        allowed = np.maximum(0.5, 1 - (1 - elsewhere) ** _TIMES_THE_ERRORS)
        is_worse = is_unlikely(uneven_tail(wrong, sizes, wrong[0], sizes[0]), len(sizes))
        for pool in np.flatnonzero(is_worse & exceeds(wrong, sizes, allowed, len(sizes)))[:1].tolist():
            self.is_uneven = True
            if not self.found:
                self.found.append(Misreading.of(pools.names[pool], None, pools.within(pool, rows), sizes[pool]))

    def _doubt_whole_states(self, error_rate: float) -> None:
        """A state that is read as another has few rows for any one concept, but loses many concepts at once."""
        sizes = self._sample.state_sizes
        states = np.flatnonzero((self._lost_concepts > 1) & (sizes >= _FEWEST_ROWS_FOR_A_PATTERN))
        one_concept = np.exp(
            binomial_tail(np.ceil(_NEARLY_ALL * sizes[states]), sizes[states], max(error_rate, self._noise))
        )
        tails = binomial_tail(self._lost_concepts[states], len(self._sample.sizes), one_concept)
        self._doubt(states[is_unlikely(tails, self._state_tests, DOUBT)], np.flatnonzero(self.is_wrong))

    def _doubt_spoilt_rows(self, wrong_shares: Array) -> None:
        """Noise may spoil a whole row at once, so it is rows that are counted, and they must gather in one place."""
        sample, pools = self._sample, self._pools
        rows = np.flatnonzero(wrong_shares > max(self._noise, _TIMES_THE_RATE * wrong_shares.mean()))
        spoilt, sizes = pools.tally(0, rows).sum(axis=1), pools.sizes[0].sum(axis=1)
        is_above_noise = pools.members @ np.bincount(pools.kind_of_row, wrong_shares) > self._noise * sizes
        is_worse = stands_out(spoilt, sizes, len(rows), sizes[0], self._noise, len(sizes))
        for pool in np.flatnonzero(is_above_noise & is_worse).tolist():
            self._doubt_rows(pools.within(pool, rows))
        by_state = np.bincount(sample.state_of[rows], minlength=len(sample.states))
        states = np.flatnonzero(by_state > STEADY * sample.state_sizes)
        is_worse = stands_out(
            by_state[states], sample.state_sizes[states], len(rows), sizes[0], self._noise, len(by_state)
        )
        self._doubt(states[is_worse], rows)

    def _doubt_rows(self, rows: Array) -> None:
        if self.doubtful_row is None:
            self.doubtful_row = int(rows[0])

    def _doubt(self, states: Array, wrong_rows: Array) -> None:
        if len(states) and self.doubtful_row is None:
            self._doubt_rows(wrong_rows[self._sample.state_of[wrong_rows] == states[0]])
