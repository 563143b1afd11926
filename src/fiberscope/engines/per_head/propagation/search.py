"""Decides and counts by backtracking with propagation, one wiring after another. It builds no diagram and no clause."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from fiberscope.engines.per_head.search.cells import Cells, Solution
from fiberscope.engines.per_head.search.checker import Checker
from fiberscope.engines.per_head.search.problem import orders_of
from fiberscope.engines.per_head.search.weights import Weights
from fiberscope.util.arrays import Array
from fiberscope.util.errors import TooLarge
from fiberscope.util.turns import END_TURN, Attempt, Resumable, Steps, patiently

if TYPE_CHECKING:  # most tasks are settled before these are needed
    from fiberscope.engines.per_head.propagation.setting import Settings
    from fiberscope.engines.per_head.propagation.tree import Tree

_MOST_WIRINGS = 1000
_MOST_CHOICES = 30_000_000
_FEW_BRANCHES, _STEPS_PER_TURN = 300, 15


class Propagation:
    """One search, which `count` and `find_shortcut` both take up where it last paused.

    Each cell must be a single value. `blocks` gives the sets of heads that symmetries exchange freely.
    """

    def __init__(self, cells: Cells, weights: Weights, blocks: Callable[[], Sequence[Sequence[int]]]) -> None:
        self._cells, self._space, self._weights, self._blocks = cells, cells.space, weights, blocks
        self._cell_count = len(cells.identity) - cells.heads  # the search may add cells of its own after these
        self._search = Resumable(self._every_wiring())
        self._current: Tree | None = None
        self._found = 0
        self.shortcut: Solution | None = None
        self.reached: list[set[int]] | None = None  # the points that each variable takes, if heads cannot move

    @property
    def total(self) -> int | None:
        return next(iter(self._search.results), None)

    def count(self) -> Attempt:
        steps = 0
        while self.total is None:
            yield self._advance()
            steps += 1
            if self._current and self._current.fruitful_branches > _FEW_BRANCHES and steps % _STEPS_PER_TURN == 0:
                yield END_TURN  # among many maps, a long search seldom ends before a sweep does
        return self.total

    def find_shortcut(self) -> Steps[Solution | None]:
        """Any map but the identity. It is asked only if no two heads can be exchanged."""
        while self.total is None and self.shortcut is None:
            yield self._advance()
        return self.shortcut

    def domains(self, wiring: list[int]) -> Steps[list[list[int]]]:
        """For each variable, the points that it can still take before any search. The wiring must have a map."""
        domains = yield from (yield from self._tree(wiring)).first_domains()
        assert domains is not None
        return self._points(wiring, domains)

    def _advance(self) -> int:
        self._search.advance()
        return max(self._found, 1 + (self.shortcut is not None))

    def _every_wiring(self) -> Attempt:
        space, heads = self._space, self._cells.heads
        if self._cell_count * max(space.slot_sizes) > _MOST_CHOICES:
            raise TooLarge(f"the cells of the heads have over {_MOST_CHOICES:,} possible images in all")
        blocks = (yield from patiently(self._blocks)) if space.architecture.wired else []
        for wiring in self._wirings(blocks):
            self._current = tree = yield from self._tree(wiring)
            if (tally := (yield from tree.count())) is None:
                continue
            self._found += orders_of(blocks) * tally.ways
            if wiring != list(range(heads)):
                self._note(wiring, tally.example)
            if not space.architecture.wired:
                self.reached = list(map(set, self._points(wiring, tally.reached)))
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
    def _settings(self) -> "Settings":
        from fiberscope.engines.per_head.propagation.setting import Settings

        return Settings(self._cells, self._weights)

    def _tree(self, wiring: list[int]) -> Steps["Tree"]:
        from fiberscope.engines.per_head.propagation.tree import Tree

        setting = yield from patiently(partial(self._settings.under, wiring))
        confirm = None if self._cells.is_listed else partial(self._confirm, wiring)
        return Tree(*setting, confirm, partial(self._note, wiring))

    def _solution(self, wiring: list[int], classes: Array) -> Solution:
        first = np.repeat(np.array(self._space.first_point)[wiring], list(map(len, self._cells.values)))
        return np.concatenate([wiring, first + classes[: self._cell_count]])

    def _points(self, wiring: list[int], domains: Array) -> list[list[int]]:
        first = self._solution(wiring, np.zeros(self._cell_count, dtype=int))[len(wiring) :]
        of_cells = ((start + own.nonzero()[0]).tolist() for start, own in zip(first, domains, strict=False))
        return [*([target] for target in wiring), *of_cells]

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
