"""A sweep over single cells, for sparse rows: a state is what each unfinished row still demands."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np

from fiberscope.engines.per_head.counting.cell_order import searched_order
from fiberscope.engines.per_head.counting.demands import MOST_CONSTRAINTS, TOO_MANY_ROWS, constraints_of
from fiberscope.engines.per_head.counting.orbits import sum_over_orbits
from fiberscope.engines.per_head.counting.sweep import Extension, SweepPlan, sweep
from fiberscope.engines.per_head.possible import Possibilities
from fiberscope.engines.per_head.search.problem import Problem
from fiberscope.engines.per_head.search.space import Space
from fiberscope.engines.per_head.tables import Tables
from fiberscope.logic.diagrams.compiler import closing_order, compile_diagram
from fiberscope.logic.diagrams.diagram import Diagram
from fiberscope.logic.diagrams.paths import reaches
from fiberscope.logic.expressions import operators as ops
from fiberscope.logic.expressions.algebra import conjuncts
from fiberscope.logic.expressions.expression import Expr, postorder
from fiberscope.util import allowances
from fiberscope.util.arrays import Array, connected_components, exact_dtype
from fiberscope.util.clock import best_effort
from fiberscope.util.errors import GIVE_ROWS, UNLISTED, OutOfReach, TooLarge
from fiberscope.util.turns import Attempt, Entrant, Steps, by_turns, patiently

_MOST_ENTRIES = 20_000_000
_MANY_CLASSES = 6


class CellSweep(NamedTuple):
    domains: list[list[int]]  # the points that each variable can take; a step's choices are positions in these
    weights: dict[int, list[int]]  # of those points, for the variables in the order of the sweep
    diagrams: list[Diagram]

    def constrained(self) -> list[int]:
        read = {variable for diagram in self.diagrams for variable in diagram.variables}
        return [variable for variable in self.weights if variable in read]

    def plan(self, bits: float = math.inf) -> SweepPlan:
        """It has a step for each of the constrained variables.

        With `bits`, constraints are left out until a state needs no more than that, which gives an upper bound.
        """
        position = {variable: number for number, variable in enumerate(self.weights)}
        load, kept = np.zeros(len(position)), []
        for diagram in sorted(self.diagrams, key=lambda diagram: len(diagram.layers)) if bits < math.inf else ():
            places, widths = [position[variable] for variable in diagram.variables], np.zeros(len(position))
            for layer, (start, end) in zip(diagram.layers[1:], pairwise(places), strict=True):
                widths[start:end] = math.log2(len(layer))
            if (load + widths <= bits).all():
                load += widths
                kept.append(diagram)
        factor, steps = _steps(self.weights, kept if bits < math.inf else self.diagrams)
        return SweepPlan(steps, np.zeros((1, 0), dtype=np.uint8), factor)


class Demands(NamedTuple):
    """What the rows demand under one wiring."""

    problem: Problem
    domains: list[list[int]]
    constraints: list[Expr]

    def greedily(self) -> Steps[CellSweep]:
        """In an order that is quick to find, and good where the constraints are tight."""
        return self._arranged(lambda: closing_order(*self._graph))

    def by_search(self) -> Steps[CellSweep]:
        """In an order that is far better where they are loose. Raises TooLarge if they are many."""
        variables, groups = self._graph
        return self._arranged(lambda: searched_order(variables, list(map(len, self.domains)), groups))

    def by_value(self) -> Steps[CellSweep]:
        """Greatest values first, one connected part after another. Under comparisons, only near values interact."""
        variables, groups = self._graph
        links = np.array([(group[0], member) for group in groups for member in group], dtype=int).reshape(-1, 2)
        part = connected_components(len(self.domains), links[:, 0], links[:, 1]).tolist()
        middle = [-self.problem.space.class_of_point[points].mean() for points in self.domains]
        return self._arranged(lambda: sorted(variables, key=lambda variable: (part[variable], middle[variable])))

    @property
    def _graph(self) -> tuple[range, list[list[int]]]:
        return range(self.problem.heads, len(self.domains)), [part.variables for part in self.constraints]

    def _arranged(self, choose: Callable[[], list[int]]) -> Steps[CellSweep]:
        order = yield from patiently(choose)
        rank = {variable: position for position, variable in enumerate(order)}
        diagrams, entries = [], 0
        for constraint in self.constraints:
            diagrams.append((yield from patiently(partial(compile_diagram, constraint, rank=rank))))
            entries += diagrams[-1].size
            if entries > _MOST_ENTRIES:
                raise TooLarge("the rows' decision diagrams are too large together")
            yield 1
        weights = {v: [self.problem.choices[v][point] for point in self.domains[v]] for v in order}
        return CellSweep(self.domains, weights, diagrams)


DemandCache: TypeAlias = dict[tuple[int, ...], Demands]  # of the latest wiring


def count_by_cells(tables: Tables) -> Attempt:
    def swept(arranging: Steps[CellSweep]) -> Attempt:
        plan = (yield from arranging).plan()
        return plan.factor * (yield from sweep(plan.steps, plan.start))

    def count_wired_so(wiring: list[int], _: int) -> Attempt:
        demands = yield from gather_demands(tables, wiring)
        entrants = [
            Entrant(swept(demands.greedily()), name="cells in a greedy order"),
            Entrant(swept(demands.by_search()), allowances.BEFORE_BETTER_ORDER, 2, name="cells in a searched order"),
        ]
        if _compares_values(tables.space):
            entrants.insert(0, Entrant(swept(demands.by_value()), share=6, name="cells by value"))
        return (yield from by_turns(entrants))

    return sum_over_orbits(tables.oracle, tables.group, tables.cells.heads, count_wired_so)


def _compares_values(space: Space) -> bool:
    ordering = (ops.LESS, ops.AT_MOST, ops.MAX, ops.MIN)
    return max(space.slot_sizes) >= _MANY_CLASSES and any(node.op in ordering for node in postorder(space.labels))


def gather_demands(tables: Tables, wiring: list[int], hasty: bool = False) -> Steps[Demands]:
    """If `hasty`, it does not wait to learn which points each variable can take."""
    problem, known = tables.problem, tables.demands
    if tuple(wiring) in known:
        return known[tuple(wiring)]
    if problem.cells.can_collide:
        raise OutOfReach("it cannot keep states apart")
    equations = yield from patiently(lambda: problem.equations)
    if not (problem.cells.is_listed or all(system.suffice for system in equations)):
        raise TooLarge(UNLISTED, GIVE_ROWS)
    domains = yield from _domains(tables, wiring, hasty)
    constraints: dict[Expr, None] = {}
    for constraint in constraints_of(problem, wiring, domains):
        constraints |= dict.fromkeys(conjuncts(constraint))
        if len(constraints) > MOST_CONSTRAINTS:
            raise TooLarge(TOO_MANY_ROWS)
        yield 1
    known.clear()
    return known.setdefault(tuple(wiring), Demands(problem, domains, list(constraints)))


def _domains(tables: Tables, wiring: list[int], hasty: bool) -> Steps[list[list[int]]]:
    """The solver finds exactly the points that each variable takes, but needs a map for each. Propagation is quick."""
    possible = Possibilities(tables.oracle, tables.group, wiring)
    if tables.propagation:
        possible.rule_out_all_but((yield from tables.propagation.domains(wiring)))
    if hasty or tables.propagation:
        with best_effort(allowances.IMAGES_BEFORE_SWEEP if hasty else allowances.IMAGES_AFTER_PROPAGATION):
            possible.complete()
    elif not all(system.suffice and system.rows is not None for system in tables.problem.equations):
        yield from patiently(possible.complete)  # the solver cannot add up the long rows that equations leave
    return possible.at_most()


@dataclass
class _Move:
    """One layer of one constraint. `column` holds its node before, and is None at its root."""

    column: int | None
    children: Array
    alive: Array


@dataclass
class _CellStage:
    weights: Array
    moves: list[_Move]
    untouched: list[int]  # the columns that go on as they are; those of `continuing` follow them
    continuing: list[_Move]
    dtype: np.dtype[np.generic]
    bytes_per_state: int

    def expand(self, states: Array) -> Extension:
        allowed = np.ones((len(states), len(self.weights)), dtype=bool)
        for move in self.moves:
            allowed &= move.alive[0] if move.column is None else move.alive.take(states[:, move.column], axis=0)
        parents, values = allowed.nonzero()
        following = np.empty((len(parents), len(self.untouched) + len(self.continuing)), dtype=self.dtype)
        following[:, : len(self.untouched)] = states[:, self.untouched].take(parents, axis=0)
        for column, move in enumerate(self.continuing, len(self.untouched)):
            following[:, column] = move.children[0 if move.column is None else states[parents, move.column], values]
        return Extension(following, parents, values, self.weights[values])


def _steps(weights: dict[int, list[int]], diagrams: list[Diagram]) -> tuple[int, list[_CellStage]]:
    """The steps for the cells in the order of `weights`, and the factor that was taken out of them."""
    dtype = np.min_scalar_type(max((len(layer) for diagram in diagrams for layer in diagram.layers), default=0))
    layers_of: dict[int, list[tuple[int, Array, Array]]] = {variable: [] for variable in weights}
    for number, diagram in enumerate(diagrams):
        alive = reaches(diagram, np.array(diagram.values, dtype=bool))
        for level, (variable, layer) in enumerate(zip(diagram.variables, diagram.layers, strict=True)):
            layers_of[variable].append((number, layer.astype(dtype), alive[level + 1][layer]))
    factor, steps = 1, []
    columns: dict[int, int] = {}  # of the constraints that are begun and not finished
    for variable, ways in weights.items():
        if not layers_of[variable]:
            factor *= sum(ways)
            continue
        factor *= (common := math.gcd(*ways))
        moves = {number: _Move(columns.get(number), *tables) for number, *tables in layers_of[variable]}
        untouched = [number for number in columns if number not in moves]
        continuing = [number for number in moves if diagrams[number].variables[-1] != variable]
        steps.append(
            _CellStage(
                weights=np.array([way // common for way in ways], dtype=exact_dtype(max(ways))),
                moves=list(moves.values()),
                untouched=[columns[number] for number in untouched],
                continuing=[moves[number] for number in continuing],
                dtype=dtype,
                bytes_per_state=len(ways) * (32 + dtype.itemsize * (len(untouched) + len(moves))),
            )
        )
        columns = {number: column for column, number in enumerate(untouched + continuing)}
    return factor, steps
