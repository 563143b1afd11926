"""The likelihood where no diagram holds all the labels: each label in a batch gets a diagram of its own."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from fiberscope.logic.diagrams.compiler import GENEROUS, compile_diagram
from fiberscope.logic.expressions.algebra import every, is_defined, some, takes
from fiberscope.logic.expressions.expression import Expr, scope_of
from fiberscope.logic.expressions.operators import Value
from fiberscope.models.likelihood.backends import Tensor
from fiberscope.models.likelihood.given_labels import Entries, Entry, ImpossibleLabel, is_missing, is_set
from fiberscope.models.likelihood.layers import Layer, descend_to, layers_of
from fiberscope.models.likelihood.predictions import Predictions
from fiberscope.models.likelihood.semirings import Plain, logarithm_of
from fiberscope.util.arrays import bits_of
from fiberscope.util.errors import TaskError, TooLarge

_REMEMBERED_LABELS = 1 << 14


class ByLabelFactor:
    """Raises TooLarge unless the diagram of one label, `sample`, fits."""

    def __init__(self, parts: Sequence[Expr], sample: Sequence[Value]) -> None:
        if not all(part.range.integer and not part.range.sets for part in parts):
            raise TooLarge("no decision diagram holds all the labels, and they are not whole numbers or text")
        self._parts = parts
        self.concepts_read = frozenset(bits_of(scope_of(parts)))
        self._diagram_of = lru_cache(_REMEMBERED_LABELS)(self._compiled)
        self._diagram_of(tuple(sample))

    def log_prob(self, given: Predictions, labels: Sequence[Entries]) -> Tensor:
        return logarithm_of(lambda ring: self._mass(ring, given.columns, labels), given.backend, given.are_logs)

    def _mass(self, ring: Plain, columns: Sequence[Tensor], labels: Sequence[Entries]) -> Tensor:
        examples_with: dict[tuple[Entry, ...], list[int]] = {}
        for example, label in enumerate(zip(*labels, strict=True)):
            examples_with.setdefault(tuple(map(_hashable, label)), []).append(example)
        masses = []
        for label, examples in examples_with.items():
            try:
                layers, end = self._diagram_of(label)
            except TooLarge as error:
                raise TaskError(f"labels: example {examples[0]} (counted from 0): {error.reason}") from None
            if end is None:
                raise ImpossibleLabel(examples[0])
            own = [column[ring.backend.constant(np.array(examples))] for column in columns]
            unread = self.concepts_read.difference(layer.concept for layer in layers)
            mass = descend_to(ring, own, layers, np.full(len(examples), end)) if layers else None
            masses.append(ring.with_totals(ring.filled(own[0][:, 0], ring.one) if mass is None else mass, own, unread))
        order = np.concatenate(list(examples_with.values())).argsort()
        return ring.xp.concatenate(masses)[ring.backend.constant(order)]

    def _compiled(self, label: tuple[Entry, ...]) -> tuple[list[Layer], int | None]:
        """The layers of the condition that a state has this label, and the end at which it holds."""
        diagram = compile_diagram(every(map(_explains, self._parts, label)), GENEROUS)
        return layers_of(diagram), diagram.values.index(1) if 1 in diagram.values else None


def _explains(part: Expr, entry: Entry) -> Expr:
    if entry is None:
        return is_defined(part)
    return some(takes(part, value) for value in (entry if is_set(entry) else [entry]) if isinstance(value, int | str))


def _hashable(entry: Entry) -> Entry:
    if is_missing(entry):
        return None
    if is_set(entry):
        return frozenset(map(_hashable, entry))
    return int(entry) if isinstance(entry, float) and entry.is_integer() else entry
