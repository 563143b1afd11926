"""Finds observed states whose label a candidate map changes."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fiberscope.engines.per_head.search.cells import Cells, Solution
from fiberscope.logic.diagrams.compiler import MODEST
from fiberscope.logic.expressions.algebra import differs, every, rejects
from fiberscope.logic.expressions.evaluate import Column
from fiberscope.logic.expressions.expression import FALSE, Expr
from fiberscope.logic.expressions.operators import Value
from fiberscope.logic.region import Region
from fiberscope.util.arrays import Array, group_rows
from fiberscope.util.clock import check_time

_FIRST_BATCH = 1024
_LARGEST_BATCH = 1 << 16
_NEW_ROWS = 16
_FEW_SLOTS, _FEW_PATTERNS = 3, 8


class Demand(NamedTuple):
    """The image of the state made of these variables' cells must give this label this value."""

    variables: tuple[int, ...]
    label: int
    value: Value


class _Batch(NamedTuple):
    variables: Array
    labels: list[Column]


class Checker:
    """Tries the known rows first. Where the support is a condition, it then looks for a new row exactly."""

    def __init__(self, cells: Cells) -> None:
        self._cells, self._space = cells, cells.space
        self._batches: list[_Batch] = []
        self._rows_batched = 0
        self._found: list[_Batch] = []

    def demands(self) -> Iterator[Demand]:
        """Every demand of the known rows."""
        for batch in self._each_batch():
            for row, variables in enumerate(batch.variables.tolist()):
                yield from (Demand(tuple(variables), label, col.at(row)) for label, col in enumerate(batch.labels))

    def demands_of_short_labels(self) -> Iterator[Demand]:
        """Where a label reads a few slots, in a few patterns, a row for each pattern settles it for good."""
        batch = next(self._each_batch(), None)
        if batch is None or self._space.architecture.wired:
            return
        for label, own in enumerate(self._space.labels):
            if len(own.variables) <= _FEW_SLOTS:
                rows = group_rows(batch.variables[:, own.variables])[0].tolist()
                for row in rows if len(rows) <= _FEW_PATTERNS else ():
                    yield Demand(tuple(batch.variables[row].tolist()), label, batch.labels[label].at(row))

    def broken(self, solution: Solution, most: int = 1) -> list[Demand]:
        """Up to `most` demands for each label that the map fails; none only if it keeps every observed label."""
        unproven = self._labels_in_doubt(solution)
        if not unproven:
            return []
        for batch in self._each_batch():
            if demands := self._broken_in(batch, solution, most):
                return demands
        if self._cells.is_listed:
            return []
        true_labels = self._true_labels
        mapped = self._through(solution, [self._space.labels[label] for label in unproven])
        sizes = [len(self._cells.values[head]) for head in self._space.head_of_slot]
        for label, image in zip(unproven, mapped, strict=True):
            wrong = every(
                [self._cells.condition, (differs if self._cells.are_classes else rejects)(true_labels[label], image)]
            )
            entries = MODEST if self._space.diagrams[label] else 0  # this diagram would be larger than the label's
            if wrong is not FALSE and len(rows := Region(wrong, sizes, entries).sample(_NEW_ROWS)):
                self._add_found(rows)
                demands = self._broken_in(self._found[-1], solution, most)
                if not demands:
                    raise AssertionError("a counterexample does not break the map")
                return demands
        return []

    def _labels_in_doubt(self, solution: Solution) -> list[int]:
        """The labels that a walk down their diagram does not show to be kept on every state."""
        cells, space = self._cells, self._space
        moved = np.flatnonzero(solution != cells.identity)
        if not self._cells.are_classes or (len(moved) and moved[0] < cells.heads):
            return list(range(len(space.labels)))
        classes = space.class_of_point[solution]
        heads = {space.head_of_point[variable] for variable in moved.tolist()}
        tables = {s: classes[cells.variables_of(h)] for s, h in enumerate(space.head_of_slot) if h in heads}
        return [label for label, diagram in enumerate(space.diagrams) if not (diagram and diagram.is_invariant(tables))]

    def _broken_in(self, batch: _Batch, solution: Solution, most: int) -> list[Demand]:
        check_time()
        classes = self._space.class_of_point[solution][batch.variables]
        if self._space.architecture.wired:
            classes = classes[:, solution[: self._cells.heads].argsort()]
        demands = []
        for label, (true, mapped) in enumerate(zip(batch.labels, self._space.evaluate(classes), strict=True)):
            if self._space.diagrams[label] and not self._space.labels[label].range.sets:
                wrong = true.codes != mapped.codes  # one diagram numbers both
            elif self._cells.are_classes:
                wrong = true.differs_from(mapped)  # a symmetry keeps a set of labels as it is
            else:
                wrong = true.rejects(mapped)
            for row in np.flatnonzero(wrong)[:most].tolist():
                demands.append(Demand(tuple(batch.variables[row].tolist()), label, true.at(row)))
        return demands

    def _each_batch(self) -> Iterator[_Batch]:
        """Batches grow, and are labelled when first needed: most wrong maps fail on the first."""
        yield from self._found
        rows, position = self._cells.rows, 0
        while position < len(self._batches) or self._rows_batched < len(rows):
            if position == len(self._batches):
                end = self._rows_batched + min(_FIRST_BATCH + 3 * self._rows_batched, _LARGEST_BATCH)
                self._batches.append(self._batch(self._cells.row_variables(rows[self._rows_batched : end])))
                self._rows_batched = end
            yield self._batches[position]
            position += 1

    def _add_found(self, rows: Array) -> None:
        variables = [*(batch.variables for batch in self._found), self._cells.row_variables(rows)]
        self._found = [self._batch(np.concatenate(variables))]

    def _batch(self, variables: Array) -> _Batch:
        return _Batch(variables, self._space.evaluate(self._space.class_of_point[self._cells.identity][variables]))

    @cached_property
    def _true_labels(self) -> list[Expr]:
        return self._through(self._cells.identity, self._space.labels)

    def _through(self, solution: Solution, labels: list[Expr]) -> list[Expr]:
        """The labels of a state's image, as expressions over the state's cells."""
        heads, classes = self._cells.heads, self._space.class_of_point[solution]
        tables = [classes[self._cells.variables_of(head)].tolist() for head in range(heads)]
        return self._space.through(labels, solution[:heads].tolist(), tables)
