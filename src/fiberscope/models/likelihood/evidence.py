"""What an example's label says about each of its concepts, given beliefs about the others: forward and backward.

Arrays here have the examples on their last axis, so that every step works on long contiguous rows.
"""

from collections.abc import Sequence
from copy import copy
from typing import Protocol

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from fiberscope.models.likelihood.carries import CarryFactor
from fiberscope.models.likelihood.completion import needs_context
from fiberscope.models.likelihood.convolution import PROBABILITIES
from fiberscope.models.likelihood.factor import DiagramFactor, Factor
from fiberscope.models.likelihood.given_labels import Entries, ImpossibleLabel, Labels
from fiberscope.models.likelihood.likelihood import Likelihood
from fiberscope.task.concepts import BLANK
from fiberscope.util.arrays import Array, group_rows
from fiberscope.util.errors import TaskError

_ENTRIES_AT_ONCE = 1 << 18  # edges times examples: what stays in the processor's cache
_FEWEST_AT_ONCE = 256
_SAFE_IN_FLOAT32 = 1e-20


class Evidence:
    """The labels of a set of examples, read once. Methods take the numbers of the examples meant, with any repeats.

    Beliefs and states are about `members`, the concepts that a model predicts. `fixed` has the value of the others,
    and of a member that is after the end of its sequence, as `fixed_cells` gives them.
    """

    def __init__(self, likelihood: Likelihood, labels: Labels, fixed: Array, members: Sequence[int]) -> None:
        self._members, self._sizes = list(members), likelihood.concepts.sizes
        self._fixed = np.ascontiguousarray(fixed.T) if needs_context(likelihood.concepts) else None
        self._examples = everything = np.arange(len(fixed))  # the numbers that the factors know them by
        real_sizes = [len(likelihood.concepts[member].real_values) for member in members]
        even = [np.broadcast_to(1 / size, (size, len(fixed))) for size in real_sizes]
        with likelihood.entries_of(labels, len(fixed)) as by_group:
            self._factors = [
                _two_way(*pair, max(self._sizes)) for pair in zip(likelihood.factors, by_group, strict=True)
            ]
            chances = np.ones((len(self._factors), len(fixed)))
            for row, factor in zip(chances, self._factors, strict=True):
                for part in _parts(len(fixed), factor):
                    row[part] = factor.given(self._completed(even, everything, part), everything[part], float)[0]
            if not chances.all():
                raise ImpossibleLabel(int(chances.all(0).argmin()))
        self._scales = (1 / chances).astype(np.float32 if chances.min(initial=1) > _SAFE_IN_FLOAT32 else float)

    @property
    def edges(self) -> int:
        """The work for one example."""
        return sum(factor.edges for factor in self._factors)

    @property
    def kinds(self) -> Array:
        """A number for each example, from 0, that is equal for equal labels and known inputs."""
        columns = [factor.kinds for factor in self._factors]
        if self._fixed is not None:
            columns += list(self._fixed - BLANK)
        return group_rows(np.column_stack(columns)[self._examples])[1]

    def of_examples(self, examples: Array) -> "Evidence":
        """For these examples, numbered from 0."""
        chosen = copy(self)
        chosen._examples = self._examples[examples]
        return chosen

    def ratios(self, beliefs: Sequence[Array], examples: Array) -> list[Array]:
        """p(label | the concept has this value), over p(label) where all states are equally likely.

        `beliefs` and the result have an array of the shape (values, examples) for each member. Only the
        labels that are linked to a concept count for it, since the others are the same for all its values.
        """
        examples = self._examples[examples]
        ratios = {member: np.ones(own.shape, np.float32) for member, own in zip(self._members, beliefs, strict=True)}
        for factor, scales in zip(self._factors, self._scales, strict=True):
            for part in _parts(len(examples), factor):
                _, found = factor.given(self._completed(beliefs, examples, part), examples[part], scales.dtype)
                for member in found.keys() & ratios.keys():
                    own = found[member][: len(ratios[member])] * scales[examples[part]]
                    if self._fixed is not None:
                        own[:, self._fixed[member, examples[part]] != BLANK] = 1
                    ratios[member][:, part] = np.minimum(own, 1 / _SAFE_IN_FLOAT32)
        return list(ratios.values())

    def fit(self, states: Array, examples: Array) -> Array:
        """For each state, the share of its example's independent labels that it explains."""
        examples = self._examples[examples]
        if self._fixed is not None:
            whole = self._fixed[:, examples].T
            whole[:, self._members] = np.where(whole[:, self._members] == BLANK, states, whole[:, self._members])
            states = whole
        return np.asarray(np.mean([factor.fit(states, examples) for factor in self._factors], axis=0))

    def _completed(self, beliefs: Sequence[Array], examples: Array, part: slice) -> list[Array]:
        if self._fixed is None:
            return [own[:, part] for own in beliefs]
        fixed = self._fixed[:, examples[part]]
        whole = [(own == np.arange(size)[:, None]).astype("f4") for own, size in zip(fixed, self._sizes, strict=True)]
        for member, own in zip(self._members, beliefs, strict=True):
            whole[member][: len(own)] += own[:, part] * (fixed[member] == BLANK)
        return whole


class _TwoWay(Protocol):
    """Labels that share no concept with the others."""

    edges: int
    kinds: Array  # for each example, a number that is equal for equal labels

    def given(self, beliefs: Sequence[Array], examples: Array, dtype: DTypeLike) -> tuple[Array, dict[int, Array]]:
        """The probability of each label, and by concept the same given each of its values."""

    def fit(self, states: Array, examples: Array) -> Array:
        """The probability of each label in its state, beside the highest that any state gives it."""


class _OnDiagram:
    def __init__(self, whole: DiagramFactor, labels: Sequence[Entries]) -> None:
        self._diagram = diagram = whole.diagram
        self.edges = max(diagram.size, 1)
        self._gathers = list(map(_gather, diagram.layers[:-1]))
        if (ends := whole.ends_of(labels)) is not None:
            seen, self.kinds = np.unique(ends, return_inverse=True)
            weights = np.arange(whole.ends)[:, None] == seen
        else:
            distinct, self.kinds = np.unique(whole.weights_of(labels), axis=0, return_inverse=True)
            weights = distinct.T
        self._weights = np.ascontiguousarray(weights / weights.max(0), dtype=np.float32)

    def given(self, beliefs: Sequence[Array], examples: Array, dtype: DTypeLike) -> tuple[Array, dict[int, Array]]:
        variables, layers = self._diagram.variables, self._diagram.layers
        reached = [np.ones((1, len(examples)), dtype=dtype)]
        for concept, gather in zip(variables, self._gathers, strict=False):
            reached.append(gather @ (reached[-1][:, None] * beliefs[concept]).reshape(-1, len(examples)))
        below, found = self._weights.take(self.kinds[examples], axis=1).astype(dtype, copy=False), {}
        for concept, layer, above in reversed(list(zip(variables, layers, reached, strict=False))):
            edges = below.take(layer, axis=0)
            found[concept] = np.einsum("nve,ne->ve", edges, above)
            below = np.einsum("nve,ve->ne", edges, beliefs[concept])
        return below[0], found

    def fit(self, states: Array, examples: Array) -> Array:
        return np.asarray(self._weights[self._diagram.evaluate(states).codes, self.kinds[examples]])


class _OnCarries:
    _EDGES_FOR_A_DIGIT = 300  # takes as long as these do in a diagram

    def __init__(self, carries: CarryFactor, labels: Sequence[Entries], most_values: int) -> None:
        self._carries, (self._entries,) = carries, labels
        self.edges = self._EDGES_FOR_A_DIGIT * len(carries.concepts_read)
        self.kinds = np.unique(list(map(repr, self._entries)), return_inverse=True)[1]
        self._values = most_values

    def given(self, beliefs: Sequence[Array], examples: Array, dtype: DTypeLike) -> tuple[Array, dict[int, Array]]:
        stacked = np.zeros((self._values, len(beliefs), len(examples)))
        for concept, own in enumerate(beliefs):
            stacked[: len(own), concept] = own
        mass, found = self._carries.evidence(PROBABILITIES, stacked, [self._entries[own] for own in examples])
        return mass, {concept: found[:, concept] for concept in self._carries.concepts_read}

    def fit(self, states: Array, examples: Array) -> Array:
        values = np.arange(self._values)[:, None]
        return self.given([own == values for own in states.T], examples, float)[0]


def _two_way(factor: Factor, labels: Sequence[Entries], most_values: int) -> _TwoWay:
    if isinstance(factor, DiagramFactor):
        return _OnDiagram(factor, labels)
    if isinstance(factor, CarryFactor):
        return _OnCarries(factor, labels, most_values)
    raise TaskError("these rules have no decision diagram that fits and are no long sum, and grounding needs one")


def _parts(examples: int, factor: _TwoWay) -> list[slice]:
    step = max(_FEWEST_AT_ONCE, _ENTRIES_AT_ONCE // factor.edges)
    return [slice(start, start + step) for start in range(0, examples, step)]


def _gather(layer: Array) -> sparse.csr_array:
    """The matrix that sums edges into the nodes that they lead to."""
    return sparse.csr_array((np.ones(layer.size, dtype=np.float32), (layer.ravel(), np.arange(layer.size))))
