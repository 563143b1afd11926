"""The number of maps behind a coset of residues, by a sweep over its trellis.

A residue stands for as many maps as it has values, which differ from residue to residue and from slot to slot. The
sweep takes one head after another. Its state is the kind of slot that this head fills, how many slots of each kind are
left, and what the directions chosen so far add to the cells still to come.
"""

import math
from collections.abc import Mapping
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from fiberscope.engines.per_head.counting.sweep import Extension, Stage, sweep
from fiberscope.engines.per_head.residues.polynomials import Polynomials
from fiberscope.engines.per_head.search.cells import Cells
from fiberscope.engines.per_head.search.weights import Weights
from fiberscope.logic.solvers.congruences import Coset
from fiberscope.logic.solvers.elimination import staircase
from fiberscope.util.arrays import Array, group_rows
from fiberscope.util.clock import check_time
from fiberscope.util.errors import TooLarge
from fiberscope.util.turns import Attempt, patiently

_MOST_WAYS = 5_000_000
_BYTES_PER_CHILD = 64  # besides its state


class Ways(NamedTuple):
    """The values that each cell can take, by residue. Slots that offer every cell the same are of one kind."""

    tables: Array  # by kind, cell and residue
    kind_of_slot: list[int]
    cells_of_head: list[slice]


def ways_of(cells: Cells, weights: Weights, polynomials: Polynomials) -> Ways:
    space = cells.space
    spans = [slice(*ends) for ends in pairwise(accumulate(map(len, cells.values), initial=0))]

    def kind_of(slot: int) -> object:
        if not space.architecture.wired:
            return None  # each cell has one slot to go to, so one table holds them all
        classes = zip(polynomials.residues[slot].tolist(), space.class_sizes[slot].tolist(), strict=True)
        return slot if weights.has_pins else (space.heads[slot].shape, *sorted(classes))

    kinds: dict[object, int] = {}
    kind_of_slot = [kinds.setdefault(kind_of(slot), len(kinds)) for slot in range(cells.heads)]
    if len(kinds) * spans[-1].stop * polynomials.modulus > _MOST_WAYS:
        raise TooLarge("the cells have too many residues in all")
    tables = np.zeros((len(kinds), spans[-1].stop, polynomials.modulus), dtype=object)
    for slot, kind in enumerate(kind_of_slot):
        is_first = not space.architecture.wired or kind_of_slot.index(kind) == slot
        for head in weights.rivals(slot) if is_first else ():
            check_time()
            by_class = np.array([weights.of_cells(head, values, slot) for values in cells.values[head]], dtype=object)
            np.add.at(tables[kind, spans[head]].T, polynomials.residues[slot], by_class.T)
    return Ways(tables, kind_of_slot, spans)


class _Group(NamedTuple):
    """Cells of one head that every direction moves alike."""

    head: int
    moves: Array  # by direction
    weights: Array  # by the kind of slot that the head fills, and by how far they are moved


class Scales:
    """`placed` has the slots of some heads. The other heads fill the other slots in every order."""

    def __init__(self, ways: Ways, placed: Mapping[int, int]) -> None:
        self._modulus = ways.tables.shape[2]
        left = [kind for slot, kind in enumerate(ways.kind_of_slot) if slot not in placed.values()]
        pool = sorted(set(left))
        self._room = [left.count(kind) for kind in pool] if len(pool) > 1 else []
        self._orders = 1 if self._room else math.factorial(len(left))
        self._spans = ways.cells_of_head
        self._tables = [
            ways.tables[:, span][[ways.kind_of_slot[placed[head]]] if head in placed else pool]
            for head, span in enumerate(self._spans)
        ]
        self._is_possible = np.concatenate([(table > 0).any(axis=0) for table in self._tables])

    def residues_of(self, cell: int) -> list[int]:
        return list(np.flatnonzero(self._is_possible[cell]).tolist())

    def implied_equations(self) -> tuple[Array, Array]:
        """Where a cell can take only every second residue, or only one, an equation says so."""
        first = self._is_possible.argmax(axis=1)
        steps = np.gcd.reduce((np.arange(self._modulus) - first[:, None]) * self._is_possible, axis=1)
        times = self._modulus // np.gcd(steps, self._modulus)
        cells = np.flatnonzero(times < self._modulus)
        return (np.arange(len(times)) == cells[:, None]) * times[cells, None], (times * first)[cells]

    def weigh(self, coset: Coset) -> Attempt:
        modulus, factor, groups = self._modulus, self._orders, []
        for group in (group for head in range(len(self._spans)) for group in self._groups(coset, head)):
            reached = group.weights[0, :: math.gcd(modulus, *group.moves.tolist())]
            if len(group.weights) == 1 and (reached == reached[0]).all():
                factor *= reached[0]
            else:
                groups.append(group)
        if not (groups and factor):
            return factor * coset.size
        moves = np.column_stack([group.moves for group in groups])
        directions = yield from patiently(lambda: staircase(moves, modulus))
        start = np.array([[0, *self._room, *[0] * len(groups)]], dtype=np.int16)
        total = yield from sweep(self._stages(groups, directions), start)
        return int(factor * total * coset.size // modulus ** len(directions))

    def _groups(self, coset: Coset, head: int) -> list[_Group]:
        span, table = self._spans[head], self._tables[head]
        moves = (coset.directions[:, span].T % self._modulus).astype(np.int64)
        first, group = group_rows(moves)
        order = group.argsort()
        residues = (coset.point[span].astype(np.int64)[order, None] + np.arange(self._modulus)) % self._modulus
        starts = group[order].searchsorted(np.arange(len(first)))
        products = np.multiply.reduceat(table[:, order[:, None], residues], starts, axis=1)
        return [_Group(head, moves[cell], products[:, number]) for number, cell in enumerate(first)]

    def _stages(self, groups: list[_Group], directions: Array) -> list[Stage]:
        stages: list[Stage] = []
        starts, kinds = (directions != 0).argmax(axis=1), len(self._room)
        for number, group in enumerate(groups):
            size = _BYTES_PER_CHILD + 4 * (1 + kinds + len(groups) - number)
            if len(group.weights) > 1 and (not number or groups[number - 1].head != group.head):
                stages.append(_ChooseSlot(kinds, size * kinds))
            for direction in directions[starts == number, number:]:
                multiples = np.outer(np.arange(self._modulus), direction) % self._modulus
                stages.append(_Move(multiples.astype(np.int16), size * self._modulus))
            ends_head = number + 1 == len(groups) or groups[number + 1].head != group.head
            stages.append(_Weigh(group.weights, 1 + kinds, ends_head, size))
        return stages


class _ChooseSlot(NamedTuple):
    kinds: int
    bytes_per_state: int

    def expand(self, states: Array) -> Extension:
        parents, kinds = states[:, 1 : 1 + self.kinds].nonzero()
        following = states[parents]
        following[:, 0] = kinds
        following[np.arange(len(kinds)), 1 + kinds] -= 1
        return Extension(following, parents, kinds, states[parents, 1 + kinds].astype(np.int64))


class _Move(NamedTuple):
    """Adds each multiple of a direction."""

    multiples: Array
    bytes_per_state: int

    def expand(self, states: Array) -> Extension:
        modulus, cells = self.multiples.shape
        parents, chosen = np.divmod(np.arange(len(states) * modulus), modulus)
        following = states[parents]
        following[:, -cells:] = (following[:, -cells:] + self.multiples[chosen]) % modulus
        return Extension(following, parents, chosen, np.ones(len(parents), dtype=np.int64))


class _Weigh(NamedTuple):
    """Takes the next group out of the state."""

    weights: Array
    column: int
    ends_head: bool
    bytes_per_state: int

    def expand(self, states: Array) -> Extension:
        weights = self.weights[states[:, 0], states[:, self.column]]
        parents = np.flatnonzero(weights)
        following = np.delete(states[parents], self.column, axis=1)
        if self.ends_head:
            following[:, 0] = 0
        return Extension(following, parents, states[parents, self.column], weights[parents])
