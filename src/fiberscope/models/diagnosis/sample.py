"""Annotated rows, seen against a task's support and labels."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from fiberscope.engines.per_head.search.cells import touched_cells
from fiberscope.engines.per_head.search.space import Space
from fiberscope.logic.expressions.evaluate import any_rejects, holds
from fiberscope.logic.expressions.expression import Expr
from fiberscope.task.heads import Architecture
from fiberscope.task.support import Support
from fiberscope.task.task import Task
from fiberscope.util.arrays import Array, as_rows, group_rows, positions_in


class Sample:
    def __init__(self, task: Task, support: Support, true: Array, predicted: Array) -> None:
        self.task, self.support, self.true, self.predicted = task, support, true, predicted
        self.first_rows, self.state_of = group_rows(true)
        self.states = true[self.first_rows]
        self.state_is_observed = are_observed(support, self.states)
        self.is_observed = self.state_is_observed[self.state_of]

    def is_harmless(self, read_as: Array, rows: Array | slice = slice(None)) -> Array:
        """Whether training would not notice that these rows are read so."""
        return np.asarray(same_labels(self.task.targets, self.true[rows], read_as) | ~self.is_observed[rows])

    @cached_property
    def harmless(self) -> Array:
        return self.is_harmless(self.predicted)


def same_labels(labels: Sequence[Expr], left: Array, right: Array) -> Array:
    same = np.ones(len(left), dtype=bool)
    differing = np.flatnonzero((left != right).any(axis=1))
    same[differing] = ~any_rejects(labels, left[differing], right[differing])
    return same


def are_among(rows: Array, known: Array) -> Array:
    return positions_in(known, rows) >= 0


def are_observed(support: Support, states: Array) -> Array:
    return np.asarray(holds(support.condition, states) | are_among(states, support.rows))


def observed_states(support: Support, most: int) -> Array | None:
    """All of them, if there are at most so many or they are listed anyway."""
    listed = support.as_list(most)
    return listed.rows if listed.is_listed else None


def needed_cells(architecture: Architecture, support: Support) -> list[Array]:
    """For each head of an architecture that is not joint, the cells that observed states touch."""
    touched = touched_cells(Space([], architecture, merge=False), support, one_to_one=False).values
    return [
        as_rows([head.cell(value) for (value,) in cells], len(head.shape))
        for head, cells in zip(architecture.heads, touched, strict=True)
    ]
