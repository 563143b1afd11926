"""A sweep over single cells, for sparse rows: a state is what each unfinished row still demands."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from fiberscope.engines.per_head.counting.cell_order import searched_order
from fiberscope.engines.per_head.counting.demands import MOST_CONSTRAINTS, TOO_MANY_ROWS, constraints_of
from fiberscope.engines.per_head.counting.orbits import sum_over_orbits
from fiberscope.engines.per_head.counting.sweep import Extension, SweepPlan, sweep
from fiberscope.engines.per_head.possible import Possibilities
from fiberscope.engines.per_head.search.problem import Problem
from fiberscope.engines.per_head.tables import Tables
from fiberscope.logic.diagrams.compiler import closing_order, compile_diagram
from fiberscope.logic.diagrams.diagram import Diagram
from fiberscope.logic.diagrams.paths import reaches
from fiberscope.logic.expressions.algebra import conjuncts
from fiberscope.logic.expressions.expression import Expr
from fiberscope.util import allowances
from fiberscope.util.arrays import Array, connected_components, exact_dtype
from fiberscope.util.clock import best_effort
from fiberscope.util.errors import GIVE_ROWS, UNLISTED, OutOfReach, TooLarge
from fiberscope.util.turns import Attempt, Entrant, Steps, by_turns, patiently

_MOST_ENTRIES = 20_000_000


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
    is_tight: bool  # some map takes each point of the domains

    def greedily(self) -> Steps[CellSweep]:
        """In an order that is quick to find, and good where the constraints are tight."""
        return self._arranged(lambda: closing_order(*self._graph))

    def by_search(self) -> Steps[CellSweep]:
        """In an order that is far better where they are loose. Raises TooLarge if they are many."""
        variables, groups = self._graph
        return self._arranged(lambda: searched_order(variables, list(map(len, self.domains)), groups))

    @property
    def _graph(self) -> tuple[range, list[list[int]]]:
        return range(self.problem.heads, len(self.domains)), [part.variables for part in self.constraints]

    def _arranged(self, choose: Callable[[], list[int]]) -> Steps[CellSweep]:
        links = np.array([(group[0], member) for group in self._graph[1] for member in group], dtype=int)
        part = connected_components(len(self.domains), *links.reshape(-1, 2).T)
        order = sorted((yield from patiently(choose)), key=part.__getitem__)  # one connected part after another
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
Wait: TypeAlias = Literal["never", "without propagation", "always"]


def count_by_cells(tables: Tables) -> Attempt:
    def swept(arranging: Steps[CellSweep]) -> Attempt:
        plan = (yield from arranging).plan()
        return plan.factor * (yield from sweep(plan.steps, plan.start))

    def with_tight_domains(wiring: list[int]) -> Attempt:
        return (yield from swept((yield from gather_demands(tables, wiring, "always")).greedily()))

    def count_wired_so(wiring: list[int], _: int) -> Attempt:
        demands, later = (yield from gather_demands(tables, wiring)), allowances.BEFORE_BETTER_ORDER
        entrants = [
            Entrant(swept(demands.greedily()), name="cells in a greedy order"),
            Entrant(swept(demands.by_search()), later, 2, name="cells in a searched order"),
        ]
        if tables.propagation and not demands.is_tight:
            entrants.append(Entrant(with_tight_domains(wiring), later, 2, name="cells with exact domains"))
        return (yield from by_turns(entrants))

    return sum_over_orbits(tables.oracle, tables.group, tables.cells.heads, count_wired_so)


def gather_demands(tables: Tables, wiring: list[int], wait: Wait = "without propagation") -> Steps[Demands]:
    """`wait` says when to wait for the solver, which finds exactly the points that each variable takes.

    It needs a map for each point, so it can take long. Propagation leaves more points, but is quick.
    """
    problem, known = tables.problem, tables.demands.get(tuple(wiring))
    if known and (known.is_tight or wait != "always"):
        return known
    if problem.cells.can_collide:
        raise OutOfReach("it cannot keep states apart")
    equations = yield from patiently(lambda: problem.equations)
    if not (problem.cells.is_listed or all(system.suffice for system in equations)):
        raise TooLarge(UNLISTED, GIVE_ROWS)
    possible = Possibilities(tables.oracle, tables.group, wiring)
    if tables.propagation:
        possible.rule_out_all_but((yield from tables.propagation.domains(wiring)))
    if wait == "never" or (tables.propagation and wait != "always"):
        with best_effort(allowances.IMAGES_BEFORE_SWEEP if wait == "never" else allowances.IMAGES_AFTER_PROPAGATION):
            possible.complete()
    elif not all(system.suffice and system.rows is not None for system in equations):
        yield from patiently(possible.complete)  # the solver cannot add up the long rows that equations leave
    domains = possible.at_most()
    constraints: dict[Expr, None] = {}
    for constraint in constraints_of(problem, wiring, domains):
        constraints |= dict.fromkeys(conjuncts(constraint))
        if len(constraints) > MOST_CONSTRAINTS:
            raise TooLarge(TOO_MANY_ROWS)
        yield 1
    tables.demands.clear()
    tables.demands[tuple(wiring)] = Demands(problem, domains, list(constraints), possible.settled == len(domains))
    return tables.demands[tuple(wiring)]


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
