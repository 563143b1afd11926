"""Backtracking under one wiring: narrow the domains, take independent parts apart, and branch on a cell."""

import math
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from typing import NamedTuple, TypeAlias

import numpy as np

from fiberscope.engines.per_head.propagation.equations import Equations, derive
from fiberscope.engines.per_head.propagation.joining import join
from fiberscope.engines.per_head.propagation.relaxation import Relaxation, is_of_use
from fiberscope.engines.per_head.propagation.rows import Conflict, Domains, Rows, pressure_on_cells
from fiberscope.engines.per_head.propagation.sums import Sums
from fiberscope.util.arrays import Array, connected_components
from fiberscope.util.turns import Steps

_MOST_JOINED, _FAILED_JOINS = 100, 8
_SLOW_PROGRESS = 0.02  # bounds can creep for a long time; a round that removes a smaller share is the last


class Tally(NamedTuple):
    """The maps of some cells."""

    ways: int
    reached: Domains  # the classes that these cells take in some map; nothing for the other cells
    example: Array  # a class for each of these cells


class _Part(NamedTuple):
    """Cells that share no unsettled row with any others."""

    cells: Array  # a mask
    live: list[Array]  # for each label, the rows that may still fail


# Yields a number to pause, or another such generator to get its result. Python's own stack would be too shallow.
_Recursion: TypeAlias = Generator["int | _Recursion", Tally | None, Tally | None]


class Tree:
    """`weights` has the number of values that each cell can take in each class.

    `identity` is given if the wiring leaves every head in its place. Where the rows are only a sample of the support,
    `confirm` has the last word on each map.
    """

    def __init__(
        self,
        labels: list[Rows],
        weights: Array,
        identity: Array | None,
        confirm: Callable[[Array], Steps[bool]] | None,
        on_shortcut: Callable[[Array], None],
    ) -> None:
        self._labels, self._weights, self._identity = labels, weights, identity
        self._confirm, self._on_shortcut = confirm, on_shortcut
        self._equations: Equations | None = None
        self._relaxation: Relaxation | None = None
        self._joins_left = _FAILED_JOINS
        self.fruitful_branches = 0

    def count(self) -> Steps[Tally | None]:
        """None if there is no map."""
        stack: list[_Recursion] = [self._root()]
        result = None
        while stack:
            try:
                request = stack[-1].send(result)
            except StopIteration as finished:
                result = finished.value
                stack.pop()
                continue
            result = None
            if isinstance(request, int):
                yield request
            else:
                stack.append(request)
        return result

    def first_domains(self) -> Steps[Domains | None]:
        """What the rows leave of the domains, taken one by one. None if there is no map."""
        domains = self._weights > 0
        with suppress(Conflict):
            yield from self._narrow_all(domains)
            return domains
        return None

    def _narrow_all(self, domains: Domains) -> Steps[list[Array]]:
        if not domains.any(axis=1).all():
            raise Conflict
        return (yield from self._narrow(domains, [np.arange(len(label.cells)) for label in self._labels]))

    def _root(self) -> _Recursion:
        domains = self._weights > 0
        with suppress(Conflict):
            live = yield from self._narrow_all(domains)
            sums = Sums([label.bounded for label in self._labels], live, domains)
            self._equations = yield from derive(sums, domains)
            live = yield from self._narrow(domains, live)
            if any(map(len, live)) and is_of_use(sums, domains, len(self._equations or ())):
                self._relaxation = Relaxation(sums, domains, self._identity)
            return (yield self._tally(domains, _Part(np.ones(len(domains), dtype=bool), live)))
        return None

    def _tally(self, domains: Domains, whole: _Part) -> _Recursion:
        yield 1
        try:
            live = yield from self._narrow(domains, whole.live)
        except Conflict:
            return None
        parts, loose = self._split(domains, _Part(whole.cells, live))
        choices = [self._choose(domains, part) for part in parts]
        example = self._guide(domains)
        if self._confirm and not parts and not (yield from self._confirm(example)):
            return None
        reached = domains & loose[:, None]
        ways = math.prod((self._weights * reached).sum(axis=1)[loose].tolist())
        self._look_for_shortcut(domains, reached)
        for part, cell in zip(parts, choices, strict=True):
            own_ways, branches = 0, self._branches(domains, cell)
            if (maps := (yield from self._joined(domains, part))) is not None:
                cells, branches = np.flatnonzero(part.cells), iter(())
                own_ways = self._weights[cells, maps].astype(object).prod(axis=1).sum()
                reached[cells, maps] = True
                for classes in maps[:2]:  # one of two is a shortcut
                    example[cells] = classes
                    self._report(domains, part.cells, example)
            for branch in branches:
                if (found := (yield self._tally(branch, part))) is not None:
                    self.fruitful_branches += 1
                    own_ways += found.ways
                    reached |= found.reached
                    example[part.cells] = found.example[part.cells]
                    self._report(domains, part.cells, found.example)
            if not own_ways:
                return None
            ways *= own_ways
        return Tally(ways, reached, example)

    def _joined(self, domains: Domains, part: _Part) -> Steps[Array | None]:
        """All the maps of the part at once, where that has a chance. Each failure is dear, so it is soon given up."""
        is_followed = any(label.bounded and len(rows) for label, rows in zip(self._labels, part.live, strict=True))
        if is_followed or self._confirm or not self._joins_left or np.count_nonzero(part.cells) > _MOST_JOINED:
            return None
        maps = yield from join(self._labels, part.live, domains, np.flatnonzero(part.cells))
        self._joins_left += -1 if maps is None else 1
        return maps

    def _narrow(self, domains: Domains, live: list[Array]) -> Steps[list[Array]]:
        """Cheap means first. Gives the rows that may still fail."""
        live, has_relaxed = list(live), False
        while True:
            before = np.count_nonzero(domains)
            if self._equations:
                self._equations.narrow(domains)
            yield from self._narrow_by_bounds(domains, live)
            if not any(map(len, live)):
                return live
            if np.count_nonzero(domains) < before - _SLOW_PROGRESS * (before - len(domains)):
                continue
            before = np.count_nonzero(domains)
            for number, label in enumerate(self._labels):
                if len(live[number]):
                    live[number] = yield from label.narrow_by_trial(domains, live[number])
            if np.count_nonzero(domains) < before:
                continue
            if self._relaxation and not has_relaxed and any(map(len, live)):
                yield from self._relaxation.narrow(domains)
            has_relaxed = True
            if np.count_nonzero(domains) == before:
                return live

    def _narrow_by_bounds(self, domains: Domains, live: list[Array]) -> Steps[None]:
        for number, label in enumerate(self._labels):
            if (bounded := label.bounded) and len(rows := live[number]):
                left = []
                for start in range(0, len(rows), bounded.rows_at_once):
                    left.append(bounded.narrow(domains, rows[start : start + bounded.rows_at_once]))
                    yield 1
                live[number] = np.concatenate(left)

    def _split(self, domains: Domains, whole: _Part) -> tuple[list[_Part], Array]:
        """The independent parts, and a mask of the cells that no unsettled row constrains."""
        is_open = domains.sum(axis=1) > 1
        if self._confirm:  # any cells may share a row that is not in the sample
            return ([_Part(is_open, whole.live)] if is_open.any() else []), whole.cells & ~is_open
        firsts, seconds, anchors = [], [], []
        for label, rows in zip(self._labels, whole.live, strict=True):
            read = label.read[rows]
            opened = np.where(is_open[read], read, -1)
            anchors.append(opened.max(axis=1))
            which, places = (opened >= 0).nonzero()
            firsts.append(anchors[-1][which])
            seconds.append(opened[which, places])
        first, second = np.concatenate(firsts), np.concatenate(seconds)
        is_bound = np.bincount(second, minlength=len(domains)) > 0
        component = connected_components(len(domains), first, second)
        parts = [
            _Part(component == least, [r[component[a] == least] for r, a in zip(whole.live, anchors, strict=True)])
            for least in np.flatnonzero(np.bincount(component[is_bound])).tolist()
        ]
        return sorted(parts, key=lambda part: np.count_nonzero(part.cells)), whole.cells & ~is_bound

    def _choose(self, domains: Domains, part: _Part) -> int:
        """A cell with few classes left, in many rows that have few other open cells."""
        sizes = domains.sum(axis=1)
        pressure = pressure_on_cells(self._labels, part.live, sizes)
        if self._relaxation:
            pressure *= self._relaxation.worth_of_branching()
        return int(np.where(part.cells, pressure / sizes, -1).argmax())

    def _branches(self, domains: Domains, cell: int) -> Iterator[Domains]:
        """The cell's own class first, so that small shortcuts are met early. Then the classes below, and above."""
        classes = np.flatnonzero(domains[cell])
        if self._identity is not None and domains[cell, own := self._identity[cell]]:
            pieces = [classes[classes == own], classes[classes < own], classes[classes > own]]
        elif any(label.bounded for label in self._labels):
            pieces = np.array_split(classes, 2)
        else:
            pieces = list(classes[:, None])
        for piece in filter(len, pieces):
            branch = domains.copy()
            branch[cell] = False
            branch[cell, piece] = True
            yield branch

    def _guide(self, domains: Domains) -> Array:
        """A class for each cell: its own where that is left."""
        first: Array = domains.argmax(axis=1)
        if self._identity is None:
            return first
        return np.where(domains[np.arange(len(domains)), self._identity], self._identity, first)

    def _look_for_shortcut(self, domains: Domains, free: Domains) -> None:
        if self._identity is not None and len(movable := np.flatnonzero(free.sum(axis=1) > 1)):
            classes, cell = self._identity.copy(), movable[0]
            others = np.flatnonzero(free[cell] & (np.arange(free.shape[1]) != classes[cell]))
            classes[cell] = others[np.abs(others - classes[cell]).argmin()]
            self._report(domains, np.arange(len(domains)) == cell, classes)

    def _report(self, domains: Domains, cells: Array, classes: Array) -> None:
        """While the identity lies within the domains, it completes a map of any independent cells."""
        identity = self._identity
        if identity is not None and (classes != identity)[cells].any() and (self._guide(domains) == identity).all():
            self._on_shortcut(np.where(cells, classes, identity))
