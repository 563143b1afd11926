"""What the rows demand of one label, and how that narrows the domains of the cells."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from fiberscope.logic.diagrams.diagram import Diagram
from fiberscope.logic.expressions.evaluate import Column, evaluate
from fiberscope.logic.expressions.expression import Expr
from fiberscope.logic.expressions.operators import normal
from fiberscope.logic.intervals import LARGEST, Bounds, Intervals, as_function_of_a_sum
from fiberscope.util.arrays import Array, renumber
from fiberscope.util.clock import unhurried
from fiberscope.util.turns import Steps

Domains: TypeAlias = Array  # for each cell, a mask of the classes that it may take

_ENTRIES_AT_ONCE = 400_000
_FIRST_TRIALS = 512  # most wrong choices fail on the first few rows


class Conflict(Exception):
    """No map lies within the domains."""


class Goal(NamedTuple):
    """What each row wants of one label, as bounds on the root of `intervals`."""

    intervals: Intervals
    least: Array
    most: Array
    suffices: Array  # whether every value within the bounds will do

    def on(self, rows: Array | slice) -> "Goal":
        return Goal(self.intervals, self.least[rows], self.most[rows], self.suffices[rows])


def goal_of(label: Expr, expected: Column) -> Goal | None:
    """None if intervals can say nothing about the label."""
    if not label.range.sets and (through := as_function_of_a_sum(label)):
        inner, (codes, values) = through
        least, most = np.full(len(values), len(codes)), np.zeros(len(values), dtype=np.int64)
        np.minimum.at(least, codes, np.arange(len(codes)))
        np.maximum.at(most, codes, np.arange(len(codes)))
        has_no_gap = most - least + 1 == np.bincount(codes)
        code_of = {value: code for code, value in enumerate(values)}
        own = np.array([code_of.get(value, 0) for value in expected.values])[expected.codes]
        return Goal(Intervals(inner), inner.range.low + least[own], inner.range.low + most[own], has_no_gap[own])
    intervals = Intervals(label)
    wanted = [_scaled(value, intervals.scale) for value in expected.values]
    if not intervals.applies or None in wanted:
        return None
    each = np.array(wanted, dtype=np.int64)[expected.codes]
    return Goal(intervals, each, each, np.ones(len(each), dtype=bool))


class Rows:
    """`cells[row, slot]` is the cell that is read at the slot. Each method takes the rows that are not yet sure."""

    def __init__(
        self, label: Expr, diagram: Diagram | None, cells: Array, expected: Column, bounded: "BoundedRows | None"
    ) -> None:
        self._label, self._diagram, self._expected = label, diagram, expected
        self.cells, self.bounded = cells, bounded
        self.read = cells[:, label.variables]

    def narrow_by_trial(self, domains: Domains, rows: Array) -> Steps[Array]:
        """Forward checking: where one cell of a row is open, each of its classes is tried.

        Gives the other rows.
        """
        read = self.read[rows]
        is_open = (domains.sum(axis=1) > 1)[read]
        last = np.where(is_open, read, -1).max(axis=1)
        is_ready = ~(is_open & (read != last[:, None])).any(axis=1)
        ready, tried = rows[is_ready], np.where(last < 0, read[:, 0], last)[is_ready]
        states = _FIRST_TRIALS
        while len(ready):
            taken = 1 + int(np.cumsum(domains.sum(axis=1)[tried]).searchsorted(states))
            self._try_each_class(domains, ready[:taken], tried[:taken])
            ready, tried = ready[taken:], tried[taken:]
            states = min(4 * states, _ENTRIES_AT_ONCE // self.cells.shape[1])
            yield 1
        return np.asarray(rows[~is_ready])

    def fail(self, rows: Array, states: Array) -> Array:
        """For each row, whether the state beside it has another label."""
        expected = Column(self._expected.codes[rows], self._expected.values)
        with unhurried():
            read = self._diagram.evaluate(states) if self._diagram else evaluate([self._label], states)[0]
        if read.values is expected.values and not self._label.range.sets:
            return np.asarray(expected.codes != read.codes)
        return expected.rejects(read)

    def _try_each_class(self, domains: Domains, rows: Array, tried: Array) -> None:
        which, classes = domains[tried].nonzero()
        cells = self.cells[rows[which]]
        states = np.where(cells == tried[which, None], classes[:, None], domains.argmax(axis=1)[cells])
        fails = self.fail(rows[which], states)
        domains[tried[which[fails]], classes[fails]] = False
        if not domains[tried].any(axis=1).all():
            raise Conflict


class BoundedRows:
    """The same rows, as far as intervals can follow the label."""

    def __init__(self, goal: Goal, cells: Array, classes: int) -> None:
        self._goal, self.intervals, self.cells = goal, goal.intervals, cells
        # A term is one leaf on one cell.
        count, leaves = int(cells.max()) + 1, self.intervals.leaves
        keys = cells[:, [leaf.variables[0] for leaf in leaves]].T + count * np.arange(len(leaves))[:, None]
        terms, self._term_at = renumber(keys, count * len(leaves))
        self._cell_of_term = terms % count
        self._term_values = padded([leaf.values for leaf in leaves], classes)[terms // count]

    @property
    def rows_at_once(self) -> int:
        return max(1, _ENTRIES_AT_ONCE // self.intervals.lines)

    def bounds(self, domains: Domains, rows: Array) -> tuple[Bounds, Bounds]:
        """What each node can be on these rows, and what it must be."""
        low, high = extremes(self._term_values, domains[self._cell_of_term])
        terms = self._term_at[:, rows]
        can = self.intervals.forward(Bounds(low[terms], high[terms]))
        must = self.intervals.backward(can, self._goal.least[rows], self._goal.most[rows])
        if must is None:
            raise Conflict
        return can, must

    def narrow(self, domains: Domains, rows: Array) -> Array:
        """Gives the rows that may still fail."""
        can, must = self.bounds(domains, rows)
        leaves, root = len(self.intervals.leaves), self.intervals.root
        is_tighter = (must.low[:leaves] > can.low[:leaves]) | (must.high[:leaves] < can.high[:leaves])
        if is_tighter.any():
            terms, position = renumber(self._term_at[:, rows][is_tighter], len(self._cell_of_term))
            least, most = np.full(len(terms), -LARGEST), np.full(len(terms), LARGEST)
            np.maximum.at(least, position, must.low[:leaves][is_tighter])
            np.minimum.at(most, position, must.high[:leaves][is_tighter])
            values = self._term_values[terms]
            keep_only(domains, self._cell_of_term[terms], (values >= least[:, None]) & (values <= most[:, None]))
        _, least, most, suffices = self._goal.on(rows)
        return np.asarray(rows[~(suffices & (least <= can.low[root]) & (can.high[root] <= most))])


def pressure_on_cells(labels: Sequence[Rows], live: Sequence[Array], sizes: Array) -> Array:
    """It is high for a cell in many rows that have few other open cells. `sizes` are those of the domains."""
    pressure = np.full(len(sizes), 1e-9)
    for label, rows in zip(labels, live, strict=True):
        read = np.sort(label.read[rows], axis=1)
        is_open = (sizes[read] > 1) & (np.diff(read, axis=1, prepend=-1) > 0)  # a cell that is read twice is one
        urgency = is_open / np.maximum(is_open.sum(axis=1, keepdims=True), 1) ** 4
        pressure += np.bincount(read.ravel(), urgency.ravel(), len(sizes))
    return pressure


def keep_only(domains: Domains, cells: Array, allowed: Array) -> None:
    """A cell may be named several times."""
    which, classes = (domains[cells] & ~allowed).nonzero()
    domains[cells[which], classes] = False
    if len(which) and not domains[cells].any(axis=1).all():
        raise Conflict


def extremes(values: Array, allowed: Array) -> tuple[Array, Array]:
    """The least and the greatest allowed value in each line."""
    return values.min(axis=1, where=allowed, initial=2**62), values.max(axis=1, where=allowed, initial=-(2**62))


def padded(lines: list[tuple[int, ...]], length: int) -> Array:
    return np.array([line + (0,) * (length - len(line)) for line in lines], dtype=np.int64).reshape(-1, length)


def _scaled(value: object, scale: int) -> int | None:
    if isinstance(value, str) or not hasattr(value, "denominator"):
        return None
    whole = normal(value * scale)  # type: ignore[operator]
    return whole if type(whole) is int and abs(whole) < LARGEST else None
