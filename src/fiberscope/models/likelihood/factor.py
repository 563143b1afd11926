"""The likelihood of labels that share no concept with the others, on the decision diagram of all their values."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Protocol

import numpy as np

from fiberscope.logic.diagrams.compiler import GENEROUS, combine_all, compile_diagram, variable_order
from fiberscope.logic.diagrams.diagram import Diagram, EntryBudget
from fiberscope.logic.expressions.expression import Expr
from fiberscope.logic.expressions.operators import UNDEFINED, Operator, Value
from fiberscope.models.likelihood.backends import Segments, Tensor
from fiberscope.models.likelihood.given_labels import Entries, ImpossibleLabel, LabelValues
from fiberscope.models.likelihood.layers import descend, descend_pruned, descend_to, layers_of
from fiberscope.models.likelihood.predictions import Predictions
from fiberscope.models.likelihood.semirings import Plain, logarithm_of
from fiberscope.util.arrays import Array, positions_in

# Pruning costs several times as much for an edge, so it pays only where a label has a small part of a large diagram.
_FEWEST_ENDS_TO_PRUNE = 200
_FEWEST_EDGES_TO_PRUNE = 3000

_GATHER = Operator("gather", lambda left, right: left + right)


class Factor(Protocol):
    """One way to the likelihood of a group of labels."""

    concepts_read: frozenset[int]

    def log_prob(self, given: Predictions, labels: Sequence[Entries]) -> Tensor:
        """Of each example's label. Raises ImpossibleLabel if no state has it."""


class Parts:
    """The diagram of each part of the label alone, all in one order of the concepts."""

    def __init__(self, parts: Sequence[Expr], entries: int = GENEROUS) -> None:
        self.rank: Mapping[int, int] = variable_order(parts)
        self.diagrams = [compile_diagram(part, entries, self.rank) for part in parts]
        self.values = [LabelValues(diagram.values) for diagram in self.diagrams]


class DiagramFactor:
    """Each end of `diagram` is one label, and `_codes` has the position of its value in each part."""

    def __init__(self, parts: Parts) -> None:
        self._values = parts.values
        self.diagram, self._codes = _joined(parts)
        self.concepts_read = frozenset(self.diagram.variables)
        self._layers = layers_of(self.diagram)
        edges_above = sum(len(layer.nodes) for layer in self._layers[:-1])
        self._prunes = len(self._codes) >= _FEWEST_ENDS_TO_PRUNE and edges_above >= _FEWEST_EDGES_TO_PRUNE

    @property
    def ends(self) -> int:
        return len(self._codes)

    @cached_property
    def labels(self) -> dict[int, tuple[Value, ...]]:
        """The label of each end that has one."""
        labels = (tuple(part.values[code] for part, code in zip(self._values, row, strict=True)) for row in self._codes)
        return {end: label for end, label in enumerate(labels) if UNDEFINED not in label}

    def distribution(self, ring: Plain, columns: Sequence[Tensor]) -> Tensor:
        """The probability of every end."""
        return descend(ring, columns, self._layers)

    def log_prob(self, given: Predictions, labels: Sequence[Entries]) -> Tensor:
        return logarithm_of(lambda ring: self._mass(ring, given.columns, labels), given.backend, given.are_logs)

    def _mass(self, ring: Plain, columns: Sequence[Tensor], labels: Sequence[Entries]) -> Tensor:
        ends = self.ends_of(labels) if self._layers else None
        if ends is not None and self._prunes:
            return descend_pruned(ring, columns, self._layers, np.arange(len(ends)), ends)[0]
        if ends is not None:
            return descend_to(ring, columns, self._layers, ends)
        weights = self.weights_of(labels)
        if not self._prunes:
            return ring.total(ring.weighted(self.distribution(ring, columns), weights))
        examples, ends = np.nonzero(weights)
        reached = descend_pruned(ring, columns, self._layers, examples, ends)
        return ring.sums(ring.weighted(reached, weights[examples, ends][None]), Segments.of(examples.copy()))[0]

    def ends_of(self, labels: Sequence[Entries]) -> Array | None:
        """The end of each example, if each has exactly one."""
        found = [part.codes(entries) for part, entries in zip(self._values, labels, strict=True)]
        codes = [own for own in found if own is not None]
        if len(codes) < len(found):
            return None
        if len(codes) == 1:
            return codes[0]
        ends = positions_in(self._codes, np.column_stack(codes)).astype(np.int64)
        if ends.min(initial=0) < 0:
            raise ImpossibleLabel(int(ends.argmin()))
        return ends

    def weights_of(self, labels: Sequence[Entries]) -> Array:
        """For each example and each end, how far that end explains its label."""
        weights = np.ones((len(labels[0]), self.ends))
        for part, entries, codes in zip(self._values, labels, self._codes.T, strict=True):
            weights *= part.weights(entries)[:, codes]
        if not (is_possible := weights.any(axis=1)).all():
            raise ImpossibleLabel(int(is_possible.argmin()))
        return weights


def _joined(parts: Parts) -> tuple[Diagram, Array]:
    if len(parts.diagrams) == 1:
        return parts.diagrams[0], np.arange(len(parts.diagrams[0].values))[:, None]
    # Diagrams are combined in any order, so each value says which part it is from.
    tagged = [
        Diagram(own.variables, own.layers, tuple(((place, code),) for code in range(len(own.values))))
        for place, own in enumerate(parts.diagrams)
    ]
    whole = combine_all(_GATHER, tagged, parts.rank, EntryBudget(GENEROUS))
    return whole, np.array([[code for _, code in sorted(tags)] for tags in whole.values])
