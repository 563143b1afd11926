"""Solves the rows as equations on the residues of the cells.

A row is linear once each of its products has a fixed factor. So the search fixes one factor after another, and after
each gives elimination the rows that have become linear. One factor is in many rows, so the search is shallow.
"""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import permutations
from typing import NamedTuple

import numpy as np

from fiberscope.engines.per_head.residues.polynomials import Polynomial, Polynomials
from fiberscope.engines.per_head.residues.weighing import Scales, ways_of
from fiberscope.engines.per_head.search.cells import Cells
from fiberscope.engines.per_head.search.weights import Weights
from fiberscope.logic.solvers.congruences import Coset, solve
from fiberscope.logic.solvers.elimination import MOST_COLUMNS
from fiberscope.util.arrays import Array, all_states, group_rows, one_and_neighbours
from fiberscope.util.errors import GIVE_ROWS, UNLISTED, OutOfReach, TooLarge
from fiberscope.util.turns import Attempt, Steps, patiently

_MOST_WIRINGS = 2000
_MOST_STATES_OF_PRODUCTS = 20_000
_MOST_HELD_ENTRIES = 20_000_000  # of the cosets along one branch
_MOST_ENTRIES = 8_000_000  # of the rows that are written out at once


def count_by_residues(cells: Cells, weights: Weights) -> Attempt:
    if cells.space.distinguished:
        raise OutOfReach("it cannot keep states apart")
    if len(cells.identity) - cells.heads > MOST_COLUMNS:
        raise TooLarge(f"there are over {MOST_COLUMNS:,} cells")
    polynomials = Polynomials(cells.space)
    ways = yield from patiently(lambda: ways_of(cells, weights, polynomials))
    read = cells.row_variables(_rows(cells, polynomials)) - cells.heads
    own = np.concatenate(polynomials.residues)[cells.identity[cells.heads :] - cells.heads]
    expected = [label.on(own[read]) % polynomials.modulus for label in polynomials.labels]
    total = 0
    for sources, placed in _wirings(cells, polynomials):
        in_place = read[:, sources] if cells.space.architecture.wired else read
        labels = [_Rows(label, in_place, values) for label, values in zip(polynomials.labels, expected, strict=True)]
        search = _Search(labels, len(own), polynomials.modulus)
        total += yield from search.count(Scales(ways, placed))
        yield max(total, 1)
    return total


def _rows(cells: Cells, polynomials: Polynomials) -> Array:
    """On the full support, a few rows determine any function of the factors plus a term for each other slot."""
    if cells.is_listed:
        return cells.rows
    if not cells.are_classes:
        raise TooLarge(UNLISTED, GIVE_ROWS)
    sizes = cells.space.slot_sizes
    of_factors = [size if slot in polynomials.in_products else 1 for slot, size in enumerate(sizes)]
    if math.prod(of_factors) > _MOST_STATES_OF_PRODUCTS:
        raise TooLarge("its products read too many values")
    return np.concatenate([one_and_neighbours(sizes), all_states(of_factors)])


def _wirings(cells: Cells, polynomials: Polynomials) -> Iterator[tuple[list[int], dict[int, int]]]:
    """The head that is read at each slot, and the places of those heads whose place is given.

    The other heads go to slots that enter the equations alike, so their order is left to the weighing.
    """
    heads, factors = range(cells.heads), polynomials.in_products
    if not cells.space.architecture.wired:
        yield list(heads), {head: head for head in heads}
        return
    if cells.are_classes and not polynomials.all_factors_interact:
        raise OutOfReach("a product is only a sum in disguise")
    # On the full support, slots that interact can only be filled by heads that do.
    for_factors = factors if cells.are_classes else heads
    unlike = [slot for slot in heads if slot not in factors and slot not in polynomials.alike]
    if math.perm(len(for_factors), len(factors)) * math.perm(len(heads) - len(factors), len(unlike)) > _MOST_WIRINGS:
        raise TooLarge(f"the heads can change places in over {_MOST_WIRINGS:,} unlike ways")
    shapes = [head.shape for head in cells.space.heads]
    for as_factors in permutations(for_factors, len(factors)):
        for others in permutations([head for head in heads if head not in as_factors], len(unlike)):
            placed = dict(zip(as_factors + others, factors + unlike, strict=True))
            if all(shapes[head] == shapes[slot] for head, slot in placed.items()):
                sources = np.array([*placed, *(head for head in heads if head not in placed)])
                yield sources[np.argsort([*placed.values(), *polynomials.alike])].tolist(), placed


class _Rows(NamedTuple):
    """What some rows demand of one label."""

    label: Polynomial
    cells: Array  # that each row reads at each slot
    expected: Array

    def only(self, rows: Array | slice) -> "_Rows":
        return _Rows(self.label, self.cells[rows], self.expected[rows])

    def linear_part(self, unknowns: int) -> Array:
        matrix, lines = np.zeros((len(self.cells), unknowns), dtype=np.int32), np.arange(len(self.cells))
        for slot in np.flatnonzero(self.label.linear).tolist():
            matrix[lines, self.cells[:, slot]] += self.label.linear[slot]
        return matrix

    def are_linear(self, is_fixed: Array) -> Array:
        linear = np.ones(len(self.cells), dtype=bool)
        for one, other in self.label.products:
            linear &= is_fixed[self.cells[:, one]] | is_fixed[self.cells[:, other]]
        return linear

    def linearised(self, coset: Coset) -> Array:
        """For rows that are linear on the coset."""
        matrix, lines, is_fixed = self.linear_part(len(coset.point)), np.arange(len(self.cells)), coset.is_fixed
        for pair, times in self.label.products.items():
            one, other = self.cells[:, pair].T
            fixed, free = np.where(is_fixed[one], [one, other], [other, one])
            matrix[lines, free] += (times * coset.point[fixed] % coset.modulus).astype(np.int32)
        return matrix


class _Search:
    def __init__(self, labels: Sequence[_Rows], unknowns: int, modulus: int) -> None:
        self._labels, self._unknowns, self._modulus = labels, unknowns, modulus
        self._at_once = max(1, _MOST_ENTRIES // unknowns)

    def count(self, scales: Scales) -> Attempt:
        coset, open_rows = yield from self._root(scales)
        # For each depth, the branches still to take. They are made one at a time, since a coset can be large.
        levels: list[tuple[Iterator[Coset], list[_Rows]]] = [(filter(None, [coset]), open_rows)]
        total = 0
        while levels:
            if (branch := next(levels[-1][0], None)) is None:
                levels.pop()
                continue
            coset, open_rows = yield from self._narrowed(branch, levels[-1][1])
            if coset and any(len(rows.cells) for rows in open_rows):
                cell = self._commonest_factor(coset, open_rows)
                levels.append((filter(None, map(partial(coset.with_value, cell), scales.residues_of(cell))), open_rows))
                if len(levels) * coset.directions.size > _MOST_HELD_ENTRIES:
                    raise TooLarge("the rows leave too many factors open")
            elif coset:
                total += yield from scales.weigh(coset)
            yield 1
        return total

    def _root(self, scales: Scales) -> Steps[tuple[Coset | None, list[_Rows]]]:
        """The products cancel between rows that give them the same cells. One row of each such kind stays open."""
        coset, open_rows = None, []
        for rows in self._labels:
            factors = sorted({slot for pair in rows.label.products for slot in pair})
            first, kind = group_rows(rows.cells[:, factors]) if factors else (np.zeros(0, dtype=np.intp),) * 2
            open_rows.append(rows.only(first))
            for start in range(0, len(rows.cells), self._at_once):
                some = rows.only(slice(start, start + self._at_once))
                matrix, right = some.linear_part(self._unknowns), some.expected
                if factors:
                    partners = rows.only(first[kind[start : start + self._at_once]])
                    matrix, right = matrix - partners.linear_part(self._unknowns), right - partners.expected
                coset = yield from coset.where(matrix, right) if coset else solve(matrix, right, self._modulus)
                if coset is None:
                    return None, []
        assert coset
        return (yield from coset.where(*scales.implied_equations())), open_rows

    def _narrowed(self, coset: Coset, open_rows: list[_Rows]) -> Steps[tuple[Coset | None, list[_Rows]]]:
        """Imposes the rows that are linear, until no further factor is fixed."""
        open_rows, has_changed = list(open_rows), True
        while has_changed:
            has_changed = False
            for number, rows in enumerate(open_rows):
                chosen = np.flatnonzero(rows.are_linear(coset.is_fixed))[: self._at_once]
                if len(chosen):
                    narrower = yield from coset.where(rows.only(chosen).linearised(coset), rows.expected[chosen])
                    if narrower is None:
                        return None, []
                    coset, has_changed = narrower, True
                    open_rows[number] = rows.only(np.delete(np.arange(len(rows.cells)), chosen))
        return coset, open_rows

    def _commonest_factor(self, coset: Coset, open_rows: list[_Rows]) -> int:
        factors = [rows.cells[:, pair].ravel() for rows in open_rows for pair in rows.label.products]
        return int((np.bincount(np.concatenate(factors), minlength=self._unknowns) * ~coset.is_fixed).argmax())
