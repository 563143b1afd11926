"""The set of states on which a condition holds, through a diagram where one fits and a solver elsewhere."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice, product

import numpy as np

from fiberscope.arrays import Array, as_rows, distinct_rows
from fiberscope.clock import check_time
from fiberscope.errors import TooLarge
from fiberscope.knowledge import paths
from fiberscope.knowledge.clauses import Circuit
from fiberscope.knowledge.compiler import MODEST, compile_diagram
from fiberscope.knowledge.diagram import Diagram
from fiberscope.knowledge.evaluate import holds
from fiberscope.knowledge.expression import Expr
from fiberscope.solvers.formula import Formula
from fiberscope.solvers.ganak import count_models
from fiberscope.solvers.sat import Solver

State = tuple[int, ...]

_SOLVED_SAMPLES = 8


class Region:
    def __init__(self, condition: Expr, sizes: Sequence[int], entries: int = MODEST) -> None:
        self.condition, self.sizes, self._entries = condition, sizes, entries

    @cached_property
    def diagram(self) -> Diagram | None:
        try:
            return compile_diagram(self.condition, self._entries)
        except TooLarge:
            return None

    def find(self, fixed: Mapping[int, int] | None = None) -> State | None:
        """A state of the region with these values, or None if there is none."""
        fixed = fixed or {}
        if self.diagram:
            found = next(paths.each_path(self.diagram, _goals(self.diagram), fixed), None)
        else:
            solver, literals = self._solver
            model = solver.solve([literals[variable][value] for variable, value in fixed.items()])
            found = None if model is None else {v: model.first_true(row) for v, row in enumerate(literals)}
        return None if found is None else tuple(found.get(v, fixed.get(v, 0)) for v in range(len(self.sizes)))

    def size(self) -> int:
        if self.diagram:
            inside = int(paths.paths_from_root(self.diagram)[-1][_goals(self.diagram)].sum())
            return inside * math.prod(size for v, size in enumerate(self.sizes) if v not in self.diagram.level_of)
        return 0 if self.find() is None else count_models(*self._encode())

    def sample(self, count: int) -> Array:
        """Up to `count` varied states, the same ones each time, and at least one unless the region is empty."""
        random = np.random.default_rng(0)
        rows = random.integers(self.sizes, size=(count, len(self.sizes)), dtype=np.int32)
        if self.diagram and _goals(self.diagram).any():
            paths.draw_paths(self.diagram, np.full(count, _goals(self.diagram).argmax()), rows, random)
            return distinct_rows(rows)
        if (inside := holds(self.condition, rows)).any():
            return distinct_rows(rows[inside])
        if self.find() is None:
            return rows[:0]
        solver, literals = self._solver
        for row in rows[:_SOLVED_SAMPLES]:
            solver.prefer([options[value] for options, value in zip(literals, row.tolist(), strict=True)])
            row[:] = self.find()
        return distinct_rows(rows[:_SOLVED_SAMPLES])

    def listed(self, most: int) -> Array | None:
        """Every state, if a diagram shows that there are at most so many."""
        if not self.diagram or self.size() > most:
            return None
        return as_rows(list(self._states(self.diagram)), len(self.sizes))

    def first(self, count: int) -> Array:
        """The first states, fewer only if the region has no more. Needs a diagram."""
        if not self.diagram:
            raise TooLarge
        return as_rows(list(islice(self._states(self.diagram), count)), len(self.sizes))

    def values_taken(self) -> list[Array]:
        """For each variable, a mask of the values that it takes somewhere in the region."""
        if self.find() is None:
            return [np.zeros(size, dtype=bool) for size in self.sizes]
        if self.diagram:
            masks = paths.values_on_paths(self.diagram, _goals(self.diagram))
            return [masks.get(variable, np.ones(size, dtype=bool)) for variable, size in enumerate(self.sizes)]
        taken = [np.zeros(size, dtype=bool) for size in self.sizes]
        for variable, size in enumerate(self.sizes):
            for value in range(size):
                if not taken[variable][value] and (state := self.find({variable: value})):
                    for mask, seen in zip(taken, state, strict=True):
                        mask[seen] = True
        return taken

    def _states(self, diagram: Diagram) -> Iterator[State]:
        for path in paths.each_path(diagram, _goals(diagram)):
            check_time()
            yield from product(*([path[v]] if v in path else range(size) for v, size in enumerate(self.sizes)))

    def _encode(self) -> tuple[Formula, list[list[int]]]:
        formula = Formula()
        literals = [formula.one_of(size) for size in self.sizes]
        Circuit(self.condition, self.sizes).copy_into(formula, dict(enumerate(literals)))
        return formula, literals

    @cached_property
    def _solver(self) -> tuple[Solver, list[list[int]]]:
        formula, literals = self._encode()
        return Solver(formula), literals


def _goals(diagram: Diagram) -> Array:
    return np.array([bool(value) for value in diagram.values])
