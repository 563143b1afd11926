"""The rows that have every true value, grouped by state and seen against the training data."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from fiberscope.logic.expressions.evaluate import any_rejects, holds
from fiberscope.logic.expressions.expression import Expr
from fiberscope.logic.region import Region
from fiberscope.models.diagnosis.columns import positions_among, winners
from fiberscope.models.diagnosis.reading.outputs import Outputs
from fiberscope.task.heads import Architecture, Head
from fiberscope.task.slots import Slots
from fiberscope.task.support import Support
from fiberscope.task.task import Task
from fiberscope.task.weighting import Weighting
from fiberscope.util.arrays import Array


class Sample:
    def __init__(self, task: Task, support: Support, outputs: Outputs) -> None:
        self.task, self.support, self.sizes = task, support, task.concepts.sizes
        self.rows = outputs.whole_rows  # their positions among all the rows
        self.true, self.predicted = outputs.annotated
        self.first_rows, self.state_of, self.states = outputs.by_state
        self.state_sizes = np.bincount(self.state_of, minlength=len(self.states))
        self.training = Weighting(task, support)
        self.training_places = positions_among(self.training.rows, self.states, self.sizes)
        # How often training has each of `states`: as often as its data lists it, or else once if it is observed.
        self.state_weights = np.append(self.training.weights, 0)[self.training_places]
        self.state_weights += holds(self.training.support.condition, self.states)
        self.state_is_observed = self.state_weights > 0
        self.is_observed = self.state_is_observed[self.state_of]

    @cached_property
    def training_size(self) -> int:
        """At most, if the observed states cannot be counted in time."""
        if self.training.support.is_listed:
            return int(self.training.weights.sum())
        return self.support.size_bounds[1]

    @cached_property
    def training_values(self) -> list[Array]:
        """For each concept, how often training has each value; infinite for those of states too many to list."""
        if not self.training.support.is_listed:
            return [np.where(taken, np.inf, 0) for taken in self.support.values_taken()]
        columns = zip(self.training.rows.T, self.sizes, strict=True)
        return [np.bincount(column, self.training.weights, size) for column, size in columns]

    def is_harmless(self, read_as: Array, rows: Array | slice = slice(None)) -> Array:
        """Whether training would not notice that these rows are read so."""
        return np.asarray(same_labels(self.task.targets, self.true[rows], read_as) | ~self.is_observed[rows])

    @cached_property
    def harmless(self) -> Array:
        return self.is_harmless(self.predicted)

    def commonest_readings(self, states: Array) -> Array:
        """For some of `states`, by position: each output's commonest value there. In a tie the true value wins."""
        places = np.full(len(self.states), -1)
        places[states] = np.arange(len(states))
        rows = np.flatnonzero(places[self.state_of] >= 0)
        place_of_row, readings = places[self.state_of[rows]], self.states[states]
        for concept, size in enumerate(self.sizes):
            readings[:, concept] = winners(place_of_row, self.predicted[:, concept][rows], size, readings[:, concept])[
                1
            ]
        return np.asarray(readings)


def has_joint_heads(task: Task) -> bool:
    """Also beside known inputs, which have heads of their own."""
    return task.architecture.is_joint or task.architecture.name == "joint"


def same_labels(labels: Sequence[Expr], left: Array, right: Array) -> Array:
    same = np.ones(len(left), dtype=bool)
    if labels:
        differing = np.flatnonzero((left != right).any(axis=1))
        same[differing] = ~any_rejects(labels, left[differing], right[differing])
    return same


def are_observed(support: Support, states: Array) -> Array:
    return np.asarray(
        holds(support.condition, states) | (positions_among(support.rows, states, support.region.sizes) >= 0)
    )


def observed_states(support: Support, most: int) -> Array | None:
    """All of them, if there are at most so many or they are listed anyway."""
    listed = support.as_list(most)
    return listed.rows if listed.is_listed else None


def needed_cells(architecture: Architecture, support: Support) -> list[Array]:
    """For each head of an architecture that is not joint, the cells to read that observed states touch."""
    slots = Slots(architecture)
    (condition,) = slots.over_slots([support.condition])
    taken, listed = Region(condition, slots.value_counts).values_taken(), slots.slot_values(support.rows)
    touched = [np.zeros(head.size, dtype=bool) for head in slots.heads]
    for slot, head in enumerate(slots.head_of_slot):
        touched[head] |= taken[slot]
        touched[head][listed[:, slot]] = True
    cells = [head.cells()[mask] for head, mask in zip(slots.heads, touched, strict=True)]
    return [own[are_read(head, own)] for head, own in zip(slots.heads, cells, strict=True)]


def are_read(head: Head, cells: Array) -> Array:
    """Whether a model has anything to read in each cell: not in a known input, nor after the end of a sequence."""
    is_padding = (cells == np.array(head.shape) - 1).all(axis=1) & bool(head.can_be_absent) & all(head.can_be_absent)
    return np.asarray(~is_padding & (not head.known))
