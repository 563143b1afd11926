"""The rows and the cells as the search under one wiring takes them."""

from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from fiberscope.engines.per_head.propagation.rows import BoundedRows, Goal, Rows, goal_of
from fiberscope.engines.per_head.propagation.samples import telling_rows
from fiberscope.engines.per_head.propagation.shared_terms import Definitions, SharedTerm, share_terms
from fiberscope.engines.per_head.search.cells import Cells
from fiberscope.engines.per_head.search.constraints import without_guards
from fiberscope.engines.per_head.search.weights import Weights
from fiberscope.logic.diagrams.diagram import Diagram
from fiberscope.logic.expressions.evaluate import Column, evaluate, holds
from fiberscope.logic.expressions.expression import Expr
from fiberscope.util.arrays import Array, group_rows


class Setting(NamedTuple):
    """The cells of the heads come first, then those that stand for shared terms."""

    labels: list[Rows]
    weights: Array  # the number of values that each cell can take in each class
    identity: Array | None  # the class of each cell, if the wiring leaves every head in its place


class _Label(NamedTuple):
    expr: Expr
    diagram: Diagram | None  # which may also demand the label's guards
    expected: Column
    goal: Goal | None


class _Demands(NamedTuple):
    read: Array  # the cells of each row
    labels: list[_Label]
    terms: list[SharedTerm]


class Settings:
    def __init__(self, cells: Cells, weights: Weights) -> None:
        self._cells, self._space, self._weights = cells, cells.space, weights
        self._identity = self._space.class_of_point[cells.identity[cells.heads :]]

    def under(self, wiring: list[int]) -> Setting:
        read, labels, terms = self._demands
        if self._space.architecture.wired:
            read = read[:, np.argsort(wiring)]
        classes = max([*self._space.slot_sizes, *(len(term.expr.values) for term in terms)])
        weights, identity = self._weights_under(wiring, classes), self._identity
        is_in_place, definitions = wiring == sorted(wiring), []
        for term in terms:
            first, copy = group_rows(read[:, term.slots])
            read = np.column_stack([read, len(weights) + copy])
            definitions.append(Definitions(term.table, read[first][:, [*term.slots, -1]]))
            weights = np.vstack([weights, np.tile(np.arange(classes) < len(term.expr.values), (len(first), 1))])
            if is_in_place:
                identity = np.append(identity, term.table[*identity[read[first][:, term.slots]].T])
        rows = [_rows(label, read, classes) for label in labels]
        return Setting([*rows, *definitions], weights, identity if is_in_place else None)

    @cached_property
    def _demands(self) -> _Demands:
        cells, space = self._cells, self._space
        read = cells.row_variables(cells.rows if cells.is_listed else telling_rows(cells)) - cells.heads
        true = self._identity[read]
        is_met = cache(lambda guard: bool(holds(guard, true).all()))
        diagram_of: dict[Expr, Diagram | None] = {}
        for whole, diagram in zip(space.labels, space.diagrams, strict=True):
            *guards, bare = without_guards([whole], is_met, lambda guard: [guard])
            diagram_of |= dict.fromkeys(guards) | {bare: diagram if bare.scope == whole.scope else None}
        exprs = [expr for expr in diagram_of if not expr.is_constant]  # merging its values can make one so
        labels: list[_Label] = []
        terms: list[SharedTerm] = []
        for expr, expected in zip(exprs, evaluate(exprs, true), strict=True):
            diagram = diagram_of[expr]
            if cells.is_listed:
                expr, own = share_terms(expr, read, space.slot_sizes, len(space.slots) + len(terms))
                terms += own
                diagram = None if own else diagram
            goal = goal_of(expr, expected)
            labels.append(_Label(expr, diagram, diagram.evaluate(true) if diagram else expected, goal))
        return _Demands(read, labels, terms)

    def _weights_under(self, wiring: list[int], classes: int) -> Array:
        cells, space = self._cells, self._space
        weights = np.zeros((len(self._identity), classes), dtype=np.int32)
        for head, target in enumerate(wiring):
            sizes, first = space.class_sizes[target], cells.variables_of(head).start - cells.heads
            own = weights[first : first + len(cells.values[head]), : len(sizes)]
            own[:] = sizes
            pins = self._weights.pins(head, target)
            for position, values in enumerate(cells.values[head] if pins else ()):
                if values[0] in pins:
                    own[position] = self._weights.of_cells(head, values, target)
        return weights


def _rows(label: _Label, read: Array, classes: int) -> Rows:
    """Rows that agree on all that the label reads count once."""
    (codes, values), slots = label.expected, label.expr.variables
    rows: Array | slice = slice(None)
    if len(slots) < read.shape[1]:
        rows = np.sort(group_rows(np.column_stack([codes, read[:, slots]]))[0])
    bounded = BoundedRows(label.goal.on(rows), read[rows], classes) if label.goal else None
    return Rows(label.expr, label.diagram, read[rows], Column(codes[rows], values), bounded)
