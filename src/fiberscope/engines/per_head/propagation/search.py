"""Decides and counts by backtracking with propagation, one wiring after another. It builds no diagram and no clause."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from itertools import combinations

import numpy as np

from fiberscope.engines.per_head.propagation.rows import BoundedRows, Goal, Rows, goal_of
from fiberscope.engines.per_head.propagation.samples import telling_rows
from fiberscope.engines.per_head.search.cells import Cells, Solution
from fiberscope.engines.per_head.search.checker import Checker
from fiberscope.engines.per_head.search.constraints import without_guards
from fiberscope.engines.per_head.search.problem import orders_of
from fiberscope.engines.per_head.search.weights import Weights
from fiberscope.logic.expressions.evaluate import Column, evaluate, holds
from fiberscope.logic.expressions.expression import Expr
from fiberscope.util.arrays import Array, group_rows
from fiberscope.util.errors import OutOfReach, TooLarge
from fiberscope.util.turns import Attempt, Steps, patiently

_MOST_WIRINGS = 1000
_MOST_CHOICES = 30_000_000


class Propagation:
    """One search, which `count` and `find_shortcut` both take up where it last paused.

    Each cell must be a single value. `blocks` gives the sets of heads that symmetries exchange freely.
    """

    def __init__(self, cells: Cells, weights: Weights, blocks: Callable[[], Sequence[Sequence[int]]]) -> None:
        self._cells, self._space, self._weights, self._blocks = cells, cells.space, weights, blocks
        self._identity = self._space.class_of_point[cells.identity[cells.heads :]]
        self._search = self._every_wiring()
        self._refusal: OutOfReach | None = None
        self._found = 0
        self.total: int | None = None
        self.shortcut: Solution | None = None
        self.reached: list[set[int]] | None = None  # the points that each variable takes, if heads cannot move

    def count(self) -> Attempt:
        while self.total is None:
            yield self._advance()
        return self.total

    def find_shortcut(self) -> Steps[Solution | None]:
        """Any map but the identity. It is asked only if no two heads can be exchanged."""
        while self.total is None and self.shortcut is None:
            yield self._advance()
        return self.shortcut

    def _advance(self) -> int:
        if self._refusal:
            raise self._refusal
        try:
            next(self._search)
        except StopIteration as finished:
            self.total = finished.value
        except OutOfReach as refusal:
            self._refusal = refusal
            raise
        except BaseException:  # a generator that has raised is spent, and would seem to have finished
            self._refusal = OutOfReach("it was interrupted")
            raise
        return max(self._found, 1 + (self.shortcut is not None))

    def _every_wiring(self) -> Attempt:
        from fiberscope.engines.per_head.propagation.tree import Tree  # most tasks are settled before it joins

        space, heads = self._space, self._cells.heads
        if len(self._identity) * max(space.slot_sizes) > _MOST_CHOICES:
            raise TooLarge(f"the cells of the heads have over {_MOST_CHOICES:,} possible images in all")
        blocks = (yield from patiently(self._blocks)) if space.architecture.wired else []
        wirings = self._wirings(blocks)
        yield from patiently(lambda: self._demands)
        for wiring in wirings:
            is_in_place = wiring == list(range(heads))
            confirm = None if self._cells.is_listed else partial(self._confirm, wiring)
            identity = self._identity if is_in_place else None
            weights = yield from patiently(partial(self._weights_under, wiring))
            tree = Tree(self._rows(wiring), weights, identity, confirm, partial(self._note, wiring))
            if (tally := (yield from tree.count())) is None:
                continue
            self._found += orders_of(blocks) * tally.ways
            if not is_in_place:
                self._note(wiring, tally.example)
            if not space.architecture.wired:
                first = self._solution(wiring, np.zeros_like(self._identity))[heads:].tolist()
                points = (
                    {start + c for c in own.nonzero()[0].tolist()}
                    for start, own in zip(first, tally.reached, strict=True)
                )
                self.reached = [*({head} for head in wiring), *points]
        return self._found

    def _wirings(self, blocks: Sequence[Sequence[int]]) -> list[list[int]]:
        """Heads go into a block in rising order only. The identity comes first."""
        heads = self._space.heads
        if not self._space.architecture.wired:
            return [list(range(len(heads)))]
        in_blocks = {head for block in blocks for head in block}
        places = [*map(sorted, blocks), *([head] for head in range(len(heads)) if head not in in_blocks)]
        shapes = [head.shape for head in heads]
        if math.prod(math.factorial(shapes.count(shape)) for shape in set(shapes)) > _MOST_WIRINGS * orders_of(blocks):
            raise TooLarge(f"the heads can change places in over {_MOST_WIRINGS:,} unlike ways")
        partial_wirings: list[dict[int, int]] = [{}]
        for targets in places:
            fitting = [head for head, shape in enumerate(shapes) if shape == shapes[targets[0]]]
            partial_wirings = [
                wiring | dict(zip(sources, targets, strict=True))
                for wiring in partial_wirings
                for sources in combinations([head for head in fitting if head not in wiring], len(targets))
            ]
        wirings = [[wiring[head] for head in range(len(heads))] for wiring in partial_wirings]
        return sorted(wirings)

    @cached_property
    def _demands(self) -> tuple[Array, list[tuple[Expr, Column, Goal | None]]]:
        """The cells of each row, and each label with its value on each row and its bounds."""
        cells = self._cells
        read = cells.row_variables(cells.rows if cells.is_listed else telling_rows(cells)) - cells.heads
        true = self._identity[read]
        labels = without_guards(self._space.labels, lambda guard: bool(holds(guard, true).all()), lambda guard: [guard])
        labels = [label for label in labels if not label.is_constant]  # merging its values can make one so
        columns = evaluate(labels, true)
        return read, list(zip(labels, columns, map(goal_of, labels, columns), strict=True))

    def _rows(self, wiring: list[int]) -> list[Rows]:
        read, demands = self._demands
        if self._space.architecture.wired:
            read = read[:, np.argsort(wiring)]
        labels = []
        for label, (codes, values), goal in demands:
            rows: Array | slice = slice(None)
            if len(label.variables) < read.shape[1]:
                rows = np.sort(group_rows(np.column_stack([codes, read[:, label.variables]]))[0])
            bounded = BoundedRows(goal.on(rows), read[rows], max(self._space.slot_sizes)) if goal else None
            labels.append(Rows(label, read[rows], Column(codes[rows], values), bounded))
        return labels

    def _weights_under(self, wiring: list[int]) -> Array:
        cells, space = self._cells, self._space
        weights = np.zeros((len(self._identity), max(space.slot_sizes)), dtype=np.int32)
        for head, target in enumerate(wiring):
            sizes, first = space.class_sizes[target], cells.variables_of(head).start - cells.heads
            own = weights[first : first + len(cells.values[head]), : len(sizes)]
            own[:] = sizes
            pins = self._weights.pins(head, target)
            for position, values in enumerate(cells.values[head] if pins else ()):
                if values[0] in pins:
                    own[position] = self._weights.of_cells(head, values, target)
        return weights

    def _solution(self, wiring: list[int], classes: Array) -> Solution:
        first = np.repeat(np.array(self._space.first_point)[wiring], list(map(len, self._cells.values)))
        return np.concatenate([wiring, first + classes])

    def _note(self, wiring: list[int], classes: Array) -> None:
        if self.shortcut is None:
            self.shortcut = self._solution(wiring, classes)

    def _confirm(self, wiring: list[int], classes: Array) -> Steps[bool]:
        solution = self._solution(wiring, classes)
        if (solution == self._cells.identity).all():
            return True
        return not (yield from patiently(partial(self._checker.broken, solution)))

    @cached_property
    def _checker(self) -> Checker:
        return Checker(self._cells)
