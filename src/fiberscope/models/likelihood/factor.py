"""The likelihood of labels that share no concept with the others: one pass down their diagram."""

from collections.abc import Sequence
from functools import cached_property
from itertools import repeat

import numpy as np

from fiberscope.engines.joint.fibers import Fibers
from fiberscope.logic.expressions.evaluate import evaluate
from fiberscope.logic.expressions.operators import UNDEFINED, Value
from fiberscope.models.likelihood.backends import Segments, Tensor
from fiberscope.models.likelihood.semirings import Plain
from fiberscope.task.task import Task
from fiberscope.task.values import shown
from fiberscope.util.arrays import Array

_MOST_STORED_EDGES = 1 << 18


class _Layer:
    """The edges of one level, sorted by the node that they lead to."""

    def __init__(self, concept: int, children: Array) -> None:
        order = children.ravel().argsort(kind="stable").astype(np.int64)
        self.concept = concept
        self.nodes, self.values = np.divmod(order, children.shape[1])
        self.segments = Segments.of(children.ravel()[order].astype(np.int64))
        self.is_renaming = np.array_equal(self.values, self.segments.of_column)
        self._degrees = np.bincount(self.segments.of_column)

    def edges_into(self, ends: Array) -> Sequence[Array]:
        """For each end, padded to one length: the node and the value of each edge, and 1 if it is real."""
        if self._all_edges is None:
            return self._padded(ends)
        return [table.take(ends, axis=0) for table in self._all_edges]

    @cached_property
    def _all_edges(self) -> Sequence[Array] | None:
        is_small = len(self._degrees) * self._degrees.max() <= _MOST_STORED_EDGES
        return self._padded(np.arange(len(self._degrees))) if is_small else None

    def _padded(self, ends: Array) -> Sequence[Array]:
        degrees = self._degrees[ends, None]
        steps = np.arange(degrees.max(initial=1))
        edges = self.segments.starts[ends, None] + steps
        real = (steps < degrees).astype(np.float32)
        return self.nodes.take(edges, mode="clip"), self.values.take(edges, mode="clip"), real


class Factor:
    def __init__(self, task: Task, fibers: Fibers, positions: list[int]) -> None:
        self.fibers, self.positions = fibers, positions  # of its labels among all label parts
        self._layers = list(map(_Layer, fibers.diagram.variables, fibers.diagram.layers))
        self._ignored = sorted(set(fibers.concepts) - set(fibers.diagram.variables))
        columns = evaluate([task.label_parts[position] for position in positions], fibers.representatives())
        labels = {fiber: tuple(column.at(fiber) for column in columns) for fiber in range(len(fibers.sizes))}
        self.labels = {fiber: label for fiber, label in labels.items() if UNDEFINED not in label}
        self._fiber_of = {
            spelt if len(spelt) != 1 else spelt[0]: fiber
            for spell in (_as_float, shown, lambda value: value)  # an exact value comes last, and so wins
            for fiber, label in self.labels.items()
            for spelt in [tuple(map(spell, label))]
        }

    def fibers_of(self, labels: Sequence[Sequence[Value]]) -> Array:
        """The fiber of each example's label, or -1. `labels` has a column for each label part of the task."""
        own = [labels[position] for position in self.positions]
        keys = own[0] if len(own) == 1 else zip(*own, strict=True) if own else repeat((), len(labels[0]))
        return np.fromiter(map(self._fiber_of.get, keys, repeat(-1)), dtype=np.int64, count=len(labels[0]))

    def mass(self, ring: Plain, columns: Sequence[Tensor], wanted: Array | None) -> Tensor:
        """The probability of each example's wanted fiber, or else of every fiber."""
        if wanted is None:
            mass = _descend(ring, columns, self._layers)
        elif not self._layers:
            mass = _descend(ring, columns, [])[:, 0]
        else:
            last, per_row = self._layers[-1], ring.backend.per_row
            nodes, values, real = last.edges_into(wanted)
            above = _descend(ring, columns, self._layers[:-1])
            mass = ring.total(ring.times(per_row(above, nodes), per_row(columns[last.concept], values)), real)
        for concept in self._ignored:  # each total is 1, but has a gradient
            total = ring.total(columns[concept])
            mass = ring.times(mass, total[:, None] if wanted is None else total)
        return mass


def _descend(ring: Plain, columns: Sequence[Tensor], layers: Sequence[_Layer]) -> Tensor:
    """The probability of reaching each node below these layers."""
    if not layers:
        return ring.lift(ring.xp.ones_like(columns[0][:, :1]), are_logs=False)
    choose, first = ring.backend.columns, layers[0]
    mass = columns[first.concept]
    if not first.is_renaming:
        mass = ring.sums(choose(mass, first.values), first.segments)
    for layer in layers[1:]:
        edges = ring.times(choose(mass, layer.nodes), choose(columns[layer.concept], layer.values))
        mass = ring.sums(edges, layer.segments)
    return mass


def _as_float(value: Value) -> Value:
    return value if isinstance(value, int | str) else float(value)
