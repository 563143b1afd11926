"""The cells of the head tables that a support touches, and the support written in terms of them."""

from collections.abc import Iterator
from random import Random
from typing import TypeAlias

import numpy as np

from fiberscope.engines.per_head.search.space import Space
from fiberscope.logic.diagrams.paths import draw_paths
from fiberscope.logic.expressions.algebra import substitute
from fiberscope.logic.expressions.expression import FALSE, TRUE, Expr
from fiberscope.logic.region import Region
from fiberscope.task.support import Support
from fiberscope.util.arrays import Array, distinct_rows, random_below, random_states

_RANDOM_ROWS = 64
_ROWS_PER_LABEL = 128

Solution: TypeAlias = Array  # a point for each variable


class Cells:
    """A map is a choice of a point for each variable.

    There is a variable for each head, which takes the head in whose place it is read, then one for each cell,
    which takes a class. The cells of a head are numbered in the order of their classes.
    """

    def __init__(self, space: Space, values: list[list[list[int]]], rows: Array, condition: Expr, are_classes: bool):
        self.space, self.heads = space, len(space.heads)
        self.values = values  # for each head and cell, the values that the cell stands for
        self.rows = rows  # observed states, as a cell for each slot
        self.condition = condition  # over cells: every state that meets it is observed too
        self.are_classes = are_classes  # the variables are then the points, and maps are one to one
        self._first: list[int] = (self.heads + np.cumsum([0, *map(len, values)])).tolist()
        own = (space.first_point[h] + space.class_of[h][[cell[0] for cell in cells]] for h, cells in enumerate(values))
        self.identity: Solution = np.concatenate([np.arange(self.heads), *own])

    @property
    def can_collide(self) -> bool:
        """Whether a map could read two states as one that the model must tell apart."""
        return bool(self.space.distinguished) and not self.are_classes

    @property
    def is_listed(self) -> bool:
        return self.condition is FALSE

    def variables_of(self, head: int) -> range:
        return range(self._first[head], self._first[head + 1])

    def each_value(self) -> Iterator[tuple[int, int, int]]:
        """Each touched value, as its head, its variable and its number."""
        for head, cells in enumerate(self.values):
            for variable, values in zip(self.variables_of(head), cells, strict=True):
                yield from ((head, variable, value) for value in values)

    def row_variables(self, rows: Array) -> Array:
        return np.asarray(rows + np.array(self._first, dtype=np.int32)[self.space.head_of_slot])


def cells_of_classes(space: Space) -> Cells:
    """One cell for each class, on the full support.

    Nothing is lost if the classes are exact: an admissible map then sends classes to classes, one to one.
    """
    values = [[space.members[point] for point in space.points_of(head)] for head in range(len(space.heads))]
    rng = Random(0)
    samples = [random_states(space.slot_sizes, _RANDOM_ROWS, rng)]
    for diagram in filter(None, space.diagrams):
        count = min(_ROWS_PER_LABEL, diagram.size)
        samples.append(random_states(space.slot_sizes, count, rng))
        draw_paths(diagram, random_below(len(diagram.values), (count,), rng), samples[-1], rng)
    return Cells(space, values, distinct_rows(np.concatenate(samples[::-1])), TRUE, are_classes=True)


def touched_cells(space: Space, support: Support, one_to_one: bool) -> Cells:
    is_rigid = space.classes_are_exact and not space.distinguished and not any(x.range.sets for x in space.labels)
    if support.is_full and (one_to_one or is_rigid):
        return cells_of_classes(space)
    rows = space.slot_values(support.examples)
    (condition,) = space.over_slots([support.condition])
    taken = Region(condition, space.value_counts).values_taken()
    touched = [np.zeros(head.size, dtype=bool) for head in space.heads]
    for slot, head in enumerate(space.head_of_slot):
        touched[head] |= taken[slot]
        touched[head][rows[:, slot]] = True
    values = [
        sorted(np.flatnonzero(mask).tolist(), key=space.class_of[h].__getitem__) for h, mask in enumerate(touched)
    ]
    for slot, head in enumerate(space.head_of_slot):
        cell_of = np.zeros(space.heads[head].size, dtype=np.int32)
        cell_of[values[head]] = np.arange(len(values[head]))
        rows[:, slot] = cell_of[rows[:, slot]]
    (condition,) = substitute([condition], {slot: (slot, values[h]) for slot, h in enumerate(space.head_of_slot)})
    return Cells(space, [[[value] for value in head] for head in values], rows, condition, are_classes=False)
