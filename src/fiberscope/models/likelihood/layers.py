"""Passes down a decision diagram: over all its edges, or only over those that lead to each example's label."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from fiberscope.logic.diagrams.diagram import Diagram
from fiberscope.models.likelihood.backends import Segments, Tensor
from fiberscope.models.likelihood.semirings import Plain
from fiberscope.util.arrays import Array, renumber

_MOST_STORED_EDGES = 1 << 18


class Layer:
    """The edges of one level, sorted by the node that they lead to."""

    def __init__(self, concept: int, children: Array) -> None:
        order = children.ravel().argsort(kind="stable").astype(np.int64)
        self.concept = concept
        self.width, self.size = children.shape
        self.nodes, self.values = np.divmod(order, self.size)
        self.segments = Segments.of(children.ravel()[order].astype(np.int64))
        self.is_renaming = np.array_equal(self.values, self.segments.of_column)
        self.degrees = np.bincount(self.segments.of_column)

    def edges_into(self, ends: Array) -> Sequence[Array]:
        """For each end, padded to one length: the node and the value of each edge, and 1 if it is real."""
        if self._all_edges is None:
            return self._padded(ends)
        return [table.take(ends, axis=0) for table in self._all_edges]

    @cached_property
    def _all_edges(self) -> Sequence[Array] | None:
        is_small = len(self.degrees) * self.degrees.max() <= _MOST_STORED_EDGES
        return self._padded(np.arange(len(self.degrees))) if is_small else None

    def _padded(self, ends: Array) -> Sequence[Array]:
        degrees = self.degrees[ends, None]
        steps = np.arange(degrees.max(initial=1))
        edges = self.segments.starts[ends, None] + steps
        real = (steps < degrees).astype(np.float32)
        return self.nodes.take(edges, mode="clip"), self.values.take(edges, mode="clip"), real


def layers_of(diagram: Diagram) -> list[Layer]:
    return list(map(Layer, diagram.variables, diagram.layers))


def descend(ring: Plain, columns: Sequence[Tensor], layers: Sequence[Layer]) -> Tensor:
    """The probability of reaching each node below these layers."""
    if not layers:
        return ring.filled(columns[0][:, :1], ring.one)
    choose, first = ring.backend.columns, layers[0]
    mass = ring.lifted(columns[first.concept])
    if not first.is_renaming:
        mass = ring.sums(choose(mass, first.values), first.segments)
    for layer in layers[1:]:
        edges = ring.times(choose(mass, layer.nodes), choose(ring.lifted(columns[layer.concept]), layer.values))
        mass = ring.sums(edges, layer.segments)
    return mass


def descend_to(ring: Plain, columns: Sequence[Tensor], layers: Sequence[Layer], ends: Array) -> Tensor:
    """The probability of reaching each example's own end. Only the last layer, which is the widest, is pruned."""
    last, per_row = layers[-1], ring.backend.per_row
    nodes, values, real = last.edges_into(ends)
    above = descend(ring, columns, layers[:-1])
    return ring.total(ring.times(per_row(above, nodes), per_row(ring.lifted(columns[last.concept]), values)), real)


def descend_pruned(
    ring: Plain, columns: Sequence[Tensor], layers: Sequence[Layer], examples: Array, ends: Array
) -> Tensor:
    """For each of these examples, the probability of reaching the end beside it, as one row.

    It first walks up from the ends, to find the edges that lead there. Those of the whole batch form one list a layer.
    """
    steps = []
    nodes = ends
    for layer in reversed(layers):
        degrees = layer.degrees[nodes]
        into = Segments(np.cumsum(degrees) - degrees, np.repeat(np.arange(len(nodes)), degrees))
        edges = (layer.segments.starts[nodes] - into.starts)[into.of_column] + np.arange(len(into.of_column))
        examples = examples[into.of_column]
        sources, source_of = renumber(examples * layer.width + layer.nodes[edges], len(columns[0]) * layer.width)
        steps.append((layer.concept, source_of.astype(np.int64), examples * layer.size + layer.values[edges], into))
        examples, nodes = np.divmod(sources, layer.width)
    choose = ring.backend.columns
    mass = ring.filled(choose(columns[0].reshape(1, -1), examples), ring.one)
    for concept, source_of, entries, into in reversed(steps):
        chances = choose(ring.lifted(columns[concept]).reshape(1, -1), entries)
        mass = ring.sums(ring.times(choose(mass, source_of), chances), into)
    return mass
