"""The set of states on which a condition holds, through a diagram where one fits and a solver elsewhere."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from random import Random

import numpy as np

from fiberscope.logic.cnf.clauses import Circuit
from fiberscope.logic.diagrams import paths
from fiberscope.logic.diagrams.compiler import MODEST, compile_diagram
from fiberscope.logic.diagrams.diagram import Diagram
from fiberscope.logic.expressions.algebra import every, negation, rejects, some, substitute
from fiberscope.logic.expressions.evaluate import holds
from fiberscope.logic.expressions.expression import Expr
from fiberscope.logic.solvers.formula import Formula
from fiberscope.logic.solvers.ganak import count_models
from fiberscope.logic.solvers.sat import Solver
from fiberscope.util.arrays import Array, as_rows, distinct_rows, pick, random_states
from fiberscope.util.errors import TooLarge

State = tuple[int, ...]

_SOLVED_SAMPLES = 8
_GUESSES = 256
_MANY_VARIABLES = 256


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
        is_guess_cheaper = len(self.sizes) > _MANY_VARIABLES or not self.diagram
        if not fixed and is_guess_cheaper and (guessed := self._guessed) is not None:
            return guessed
        if self.diagram:
            found = next(paths.each_path(self.diagram, _goals(self.diagram), fixed), None)
        else:
            solver, literals = self._solver
            model = solver.solve([literals[variable][value] for variable, value in fixed.items()])
            found = None if model is None else {v: model.first_true(row) for v, row in enumerate(literals)}
        return None if found is None else tuple(found.get(v, fixed.get(v, 0)) for v in range(len(self.sizes)))

    def size(self) -> int:
        if self.diagram:
            inside = int(self._to_go[0][0])
            return inside * math.prod(size for v, size in enumerate(self.sizes) if v not in self.diagram.level_of)
        return 0 if self.find() is None else count_models(*self._encode())

    def sample(self, count: int) -> Array:
        """Up to `count` varied states, the same ones each time, and at least one unless the region is empty."""
        rng = Random(0)
        rows = random_states(self.sizes, count, rng)
        if self.diagram and _goals(self.diagram).any():
            paths.draw_paths(self.diagram, np.full(count, _goals(self.diagram).argmax()), rows, rng)
            return distinct_rows(rows)
        if (inside := holds(self.condition, rows)).any():
            return distinct_rows(rows[inside])
        if self.find() is None:
            return rows[:0]
        return distinct_rows(as_rows(list(map(self._near, rows[:_SOLVED_SAMPLES].tolist())), len(self.sizes)))

    def draw(self, rng: Random) -> State:
        """A random state of the region, which is not empty. It is uniform if there is a diagram."""
        state = [rng.randrange(size) for size in self.sizes]
        if not self.diagram:
            return self._near(state)
        node = 0
        for variable, layer, below in zip(self.diagram.variables, self.diagram.layers, self._to_go[1:], strict=True):
            state[variable] = pick(below[layer[node]].tolist(), rng)
            node = layer[node, state[variable]]
        return tuple(state)

    def listed(self, most: int) -> Array | None:
        """Every state, if a diagram shows that there are at most so many."""
        if not self.diagram or self.size() > most:
            return None
        return paths.all_states_on_paths(self.diagram, _goals(self.diagram), self.sizes)

    def __iter__(self) -> Iterator[State]:
        if self.diagram:
            yield from paths.each_state(self.diagram, _goals(self.diagram), self.sizes)
            return
        formula, literals = self._encode()
        solver = Solver(formula)
        while model := solver.solve():
            yield (state := tuple(map(model.first_true, literals)))
            formula.add([-options[value] for options, value in zip(literals, state, strict=True)])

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

    def _near(self, wish: Sequence[int]) -> State:
        solver, literals = self._solver
        solver.prefer([options[value] for options, value in zip(literals, wish, strict=True)])
        model = solver.solve()
        assert model is not None
        return tuple(map(model.first_true, literals))

    @cached_property
    def _guessed(self) -> State | None:
        """A state that the plain evaluator finds at random, which spares a large diagram or the clauses."""
        rows = random_states(self.sizes, _GUESSES, Random(0))
        return next(map(tuple, rows[holds(self.condition, rows)].tolist()), None)

    @cached_property
    def _to_go(self) -> list[Array]:
        assert self.diagram
        return paths.paths_to_goals(self.diagram, _goals(self.diagram))

    def _encode(self) -> tuple[Formula, list[list[int]]]:
        formula = Formula()
        literals = [formula.one_of(size) for size in self.sizes]
        Circuit(self.condition, self.sizes).copy_into(formula, dict(enumerate(literals)))
        return formula, literals

    @cached_property
    def _solver(self) -> tuple[Solver, list[list[int]]]:
        formula, literals = self._encode()
        return Solver(formula), literals


def find_twins(
    one: Expr, other: Expr, alike: Sequence[Expr], unlike: Sequence[Expr], sizes: Sequence[int]
) -> tuple[State, State] | None:
    """A state that meets each condition, such that the two agree on all of `alike` but not on all of `unlike`."""
    (one, *mine), (other, *theirs) = (
        substitute([condition, *alike, *unlike], {v: (2 * v + copy, range(size)) for v, size in enumerate(sizes)})
        for copy, condition in enumerate((one, other))
    )
    changes = list(map(rejects, mine, theirs))
    wanted = every([one, other, negation(some(changes[: len(alike)])), some(changes[len(alike) :])])
    pair = Region(wanted, [size for size in sizes for _ in range(2)]).find()
    return None if pair is None else (pair[::2], pair[1::2])


def _goals(diagram: Diagram) -> Array:
    return np.array([bool(value) for value in diagram.values])
