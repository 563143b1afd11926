"""Branch and bound over head tables, for the maps that get rows of little weight wrong.

It extends many partial maps at once, and holds sets of rows as bits. A pass over the diagrams shows which rows are
lost already, and which each further choice would lose.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fiberscope.engines.per_head.search.problem import Problem
from fiberscope.logic.diagrams.compiler import closing_order
from fiberscope.logic.diagrams.diagram import Diagram
from fiberscope.logic.expressions.evaluate import Column
from fiberscope.util.arrays import Array, distinct, exact_dtype, words_of
from fiberscope.util.clock import check_time
from fiberscope.util.errors import TooLarge

_WORDS_AT_ONCE = 1 << 19
_MOST_WORDS = 1 << 23
_ROWS_FOR_THE_ORDER = 300


class Found(NamedTuple):
    solutions: Array
    wrong: Array  # the weight of the rows that each gets wrong
    ways: Array  # the concrete maps that each stands for


class _Label:
    def __init__(self, diagram: Diagram, expected: Sequence[Column]) -> None:
        self.diagram = diagram
        self.goals = np.bitwise_and.reduce([words_of(column.accepted(diagram.values).T) for column in expected])
        self.arrivals = []  # for each level: its edges in the order of their ends, and where each end starts
        for layer in diagram.layers:
            order = layer.ravel().argsort(kind="stable")
            self.arrivals.append((order, np.flatnonzero(np.diff(layer.ravel()[order], prepend=-1))))


class NearSearch:
    """`variables` has the variable of each row and slot, and `expected` what each row should give each given label."""

    def __init__(self, problem: Problem, variables: Array, weights: Array, expected: Sequence[Column]) -> None:
        self._problem, self._variables, space = problem, variables, problem.space
        self._space, self._wired = space, problem.is_wired
        self._lost_anyway = words_of(np.zeros((1, len(weights)), dtype=bool))[0]
        by_label: dict[int, list[Column]] = {}
        for place, column in zip(space.places, expected, strict=True):
            if isinstance(place, int):
                by_label.setdefault(place, []).append(column)
            else:
                self._lost_anyway |= words_of(~column.accepted(place.values).T)[0]
        if None in space.diagrams:
            raise TooLarge("the search over tables needs a decision diagram for each label, and one does not fit")
        self._planes = words_of((weights >> np.arange(int(weights.max()).bit_length())[:, None]) & 1 > 0)
        words = self._planes.shape[1]
        per_map = words * (sum(diagram.size for diagram in space.diagrams if diagram) + 4 * sum(space.slot_sizes))
        if per_map > _MOST_WORDS or words * sum(len(problem.cells.values[h]) for h in space.head_of_slot) > _MOST_WORDS:
            raise TooLarge("the rows and the decision diagrams are too large for the search over tables")
        self._labels = [_Label(diagram, by_label[n]) for n, diagram in enumerate(space.diagrams) if diagram]
        self._at_once = max(1, _WORDS_AT_ONCE // per_map)
        self._uses: list[list[tuple[int, Array]]] = [[] for _ in problem.choices]  # each variable's slots and rows
        for slot, column in enumerate(variables.T):
            check_time()
            for variable in distinct(column).tolist():
                self._uses[variable].append((slot, words_of((column == variable)[None])[0]))
        self._points = [np.array(list(choices)) for choices in problem.choices]
        self._order = self._choose_order(weights)

    def run(self, budget: list[int]) -> Iterator[Found]:
        """Every map that loses no more than `budget[0]`, which the caller may lower meanwhile."""
        problem = self._problem
        waiting = [(0, problem.identity[None].astype(np.int32))]
        while waiting:
            check_time()
            level, maps = waiting.pop()
            if len(maps) > self._at_once:
                waiting.append((level, maps[self._at_once :]))
                maps = maps[: self._at_once]
            lost, can = self._passes(maps, level)
            bound = self._weigh(lost)
            if level == len(self._order):
                if (fits := bound <= budget[0]).any():
                    yield Found(maps[fits], bound[fits], self._ways(maps[fits]))
                continue
            variable = self._order[level]
            costs = bound[:, None] + self._look_ahead(lost, can, level)
            parents, choices = ((costs <= budget[0]) & self._is_possible(maps, level)).nonzero()
            best_first = costs[parents, choices].argsort(kind="stable")
            children = maps[parents[best_first]]
            children[:, variable] = self._points[variable][choices[best_first]]
            if len(children):
                waiting.append((level + 1, children))

    def _choose_order(self, weights: Array) -> list[int]:
        """The cells of heavy rows first. A head that can move comes just before its cells."""
        problem = self._problem
        cells = list(range(problem.heads, len(problem.choices)))
        if self._wired:
            heads = dict.fromkeys(
                [*(s for label in self._labels for s in label.diagram.variables), *range(problem.heads)]
            )
            return [variable for head in heads for variable in (head, *problem.cells.variables_of(head))]
        heavy = self._variables[(-weights).argsort(kind="stable")[:_ROWS_FOR_THE_ORDER]]
        groups = {frozenset(row) for label in self._labels for row in heavy[:, label.diagram.variables].tolist()}
        return closing_order(cells, sorted(map(sorted, filter(None, groups))))

    def _is_possible(self, maps: Array, level: int) -> Array:
        variable, heads = self._order[level], self._problem.heads
        points = self._points[variable]
        if not self._wired:
            return np.ones((1, len(points)), dtype=bool)
        if variable < heads:
            return np.asarray((maps[:, [v for v in self._order[:level] if v < heads], None] != points).all(axis=1))
        source = self._uses[variable][0][0]
        return np.asarray(maps[:, [source]] == np.array(self._space.head_of_point)[points])

    def _passes(self, maps: Array, level: int) -> tuple[Array, dict[int, Array]]:
        """The rows that are lost, and for each slot and class those that it would not lose."""
        space, everyone = self._space, np.arange(len(maps))
        shape = (len(maps), len(space.slots), max(space.slot_sizes), self._planes.shape[1])
        has, known = np.zeros(shape, dtype=np.uint64), np.zeros((*shape[:2], 1, shape[3]), dtype=np.uint64)
        for variable in self._order[:level]:
            for slot, rows in self._uses[variable]:
                target = maps[:, slot] if self._wired else slot
                has[everyone, target, space.class_of_point[maps[:, variable]]] |= rows
                known[everyone, target] |= rows
        allowed = has | ~known
        lost = np.tile(self._lost_anyway, (len(maps), 1))
        can: dict[int, Array] = {}
        for label in self._labels:
            diagram, below, through = label.diagram, label.goals[None], []
            for slot, layer in zip(diagram.variables[::-1], diagram.layers[::-1], strict=True):
                through.append(below[:, layer])
                below = np.bitwise_or.reduce(through[-1] & allowed[:, slot, None, : layer.shape[1]], axis=2)
            lost |= ~below[:, 0]
            above = ~np.zeros((len(maps), 1, shape[3]), dtype=np.uint64)
            looks_ahead = level < len(self._order) and not self._wired
            for slot, onward, (order, starts) in (
                zip(diagram.variables, through[::-1], label.arrivals, strict=True) if looks_ahead else ()
            ):
                here = np.bitwise_or.reduce(above[:, :, None] & onward, axis=1)
                can[slot] = can[slot] & here if slot in can else here
                edges = above[:, :, None] & allowed[:, slot, None, : onward.shape[2]]
                above = np.bitwise_or.reduceat(edges.reshape(len(maps), -1, shape[3])[:, order], starts, axis=1)
        return lost, can

    def _look_ahead(self, lost: Array, can: dict[int, Array], level: int) -> Array:
        """For each choice of the next variable, a bound on what is still to lose. Each row counts for one variable."""
        costs = np.zeros((len(lost), len(self._points[self._order[level]])), dtype=np.int64)
        uncounted = ~lost[:, None]
        for variable in self._order[level:] if can else ():
            uses = [(slot, rows) for slot, rows in self._uses[variable] if slot in can]
            if uses:
                loses = np.bitwise_or.reduce([rows & ~can[slot] for slot, rows in uses]) & uncounted
                by_choice = self._weigh(loses[:, self._space.class_of_point[self._points[variable]]])
                costs += by_choice if variable == self._order[level] else by_choice.min(axis=1, keepdims=True)
                uncounted = uncounted & ~np.bitwise_or.reduce(loses, axis=1, keepdims=True)
        return costs

    def _weigh(self, rows: Array) -> Array:
        total = np.zeros(rows.shape[:-1], dtype=np.int64)
        for power, plane in enumerate(self._planes):
            total += np.bitwise_count(rows & plane).sum(axis=-1, dtype=np.int64) << power
        return total

    def _ways(self, maps: Array) -> Array:
        weighted = [(v, choices) for v, choices in enumerate(self._problem.choices) if set(choices.values()) != {1}]
        dtype = exact_dtype(len(maps) * math.prod(max(choices.values()) for _, choices in weighted))
        ways: Array = np.ones(len(maps), dtype=dtype)
        for variable, choices in weighted:
            table: Array = np.zeros(max(choices) + 1, dtype=dtype)
            table[list(choices)] = list(choices.values())
            ways *= table[maps[:, variable]]
        return ways
