"""What the observed rows demand of the cells under one wiring, as conditions on a few cells each."""

from collections.abc import Iterator, Sequence

import numpy as np

from fiberscope.engines.per_head.search.problem import Problem
from fiberscope.logic.diagrams.paths import can_reach
from fiberscope.logic.expressions.algebra import accepts, substitute
from fiberscope.logic.expressions.evaluate import Column, evaluate
from fiberscope.logic.expressions.expression import Expr
from fiberscope.logic.expressions.operators import Value
from fiberscope.util.arrays import Array, distinct_rows
from fiberscope.util.errors import GIVE_ROWS, UNLISTED, TooLarge

MOST_CONSTRAINTS = 20_000
TOO_MANY_ROWS = f"the rows make over {MOST_CONSTRAINTS:,} different demands"


def constraints_of(problem: Problem, wiring: Sequence[int], domains: list[list[int]]) -> Iterator[Expr]:
    """What the rows demand of the cells that have more than one possible point."""
    classes = [problem.space.class_of_point[points].tolist() for points in domains]
    open_cells = _OpenCells(problem, wiring, domains)
    is_in_place = list(wiring) == sorted(wiring)
    for number, label in enumerate(problem.space.labels):
        rows: Array | None = problem.cells.rows
        if is_in_place and (equations := problem.equations[number]).suffice:
            yield from substitute(equations.conditions, {v: (v, own) for v, own in enumerate(classes)})
            rows = equations.rows
        elif not problem.cells.is_listed:
            raise TooLarge(UNLISTED, GIVE_ROWS)
        for value, cells in () if rows is None else open_cells.demands(number, rows):
            substitution = {slot: (cell, classes[cell]) for slot, cell in zip(label.variables, cells, strict=True)}
            yield substitute([accepts(value, label)], substitution)[0]


class _OpenCells:
    """Finds the rows that can still fail, once the points that each variable can take are known."""

    def __init__(self, problem: Problem, wiring: Sequence[int], domains: list[list[int]]) -> None:
        self._problem, self._wiring, space = problem, wiring, problem.space
        # Cells that are forced to the same point are one cell to the rows.
        forced: dict[int, int] = {}
        self._stand_in = np.array(
            [forced.setdefault(own[0], v) if len(own) == 1 else v for v, own in enumerate(domains)]
        )
        self._is_open = np.array([len(points) > 1 for points in domains])
        self._allowed = np.zeros((len(domains), max(space.slot_sizes)), dtype=bool)
        for mask, points in zip(self._allowed, domains, strict=True):
            mask[space.class_of_point[points]] = True

    def demands(self, label: int, rows: Array) -> list[tuple[Value, list[int]]]:
        """The label of each, and the variable at each slot that the label reads."""
        problem, space = self._problem, self._problem.space
        slots, diagram = space.labels[label].variables, space.diagrams[label]
        variables = problem.cells.row_variables(rows)
        true = space.class_of_point[problem.identity][variables]
        column = diagram.evaluate(true) if diagram else evaluate([space.labels[label]], true)[0]
        if space.architecture.wired:
            slots = np.argsort(self._wiring)[slots].tolist()
        cells = self._stand_in[variables[:, slots]]
        demands = distinct_rows(np.column_stack([column.codes, cells])[self._is_open[cells].any(axis=1)])
        if diagram:
            read = zip(space.labels[label].variables, demands[:, 1:].T, strict=True)
            can_take = {slot: self._allowed[own, : space.slot_sizes[slot]] for slot, own in read}
            serves = Column(demands[:, 0], column.values).accepted(diagram.values)
            demands = demands[can_reach(diagram, can_take, ~serves)]
        if len(demands) > MOST_CONSTRAINTS:
            raise TooLarge(TOO_MANY_ROWS)
        return [(column.values[code], row) for code, *row in demands.tolist()]
