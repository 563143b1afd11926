"""The probability of a label: the sum, over its fiber, of the probability of each state."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, reduce
from itertools import product
from typing import Any

import numpy as np

from fiberscope.engines.joint.fibers import split_into_fibers
from fiberscope.formats.loading import TaskSource, as_task
from fiberscope.logic.expressions.operators import Value
from fiberscope.models.likelihood.backends import Segments, Tensor
from fiberscope.models.likelihood.factor import Factor
from fiberscope.models.likelihood.predictions import Predictions, scale_of
from fiberscope.models.likelihood.semirings import Logarithmic, Plain
from fiberscope.task.concepts import Concepts
from fiberscope.task.task import Task
from fiberscope.task.values import shown
from fiberscope.util.arrays import Array, all_states
from fiberscope.util.clock import DEFAULT_TIME_LIMIT, limited_to
from fiberscope.util.errors import OutOfReach, TaskError, listing

MOST_LABELS = 1_000_000

_SAFE_FROM_UNDERFLOW = 1e-20


class Likelihood:
    """p(y | x) for a task's rules, from a model's concept predictions: NumPy arrays or PyTorch tensors.

    Predictions are probabilities, or their logarithms with `log=True`, in one of these shapes:

    - a dict from each concept's name to (examples, values), or from an array's name to (examples, members, values);
    - a list with (examples, values) for each concept;
    - (examples, concepts, values), if the concepts have equally many values;
    - (examples, concepts), the probability of the second value, if each has two;
    - (examples, states) for a joint distribution, with the last concept changing fastest.
    """

    def __init__(self, task: TaskSource) -> None:
        self._task = task = as_task(task, None).knowledge_with()
        if task.has_label_sets:
            raise TaskError("the likelihood needs one label for each state, and this task allows several values")
        parts = task.label_parts
        try:
            with limited_to(DEFAULT_TIME_LIMIT):
                split = split_into_fibers(task, parts)
        except OutOfReach:
            raise TaskError("these rules have no decision diagram that fits, and the likelihood needs one") from None
        part_of = {concept: fibers for fibers in split for concept in fibers.concepts}
        owners = [part_of[label.variables[0]] if label.scope else split[0] for label in parts]
        self._parts = [
            Factor(task, fibers, [k for k, owner in enumerate(owners) if owner is fibers]) for fibers in split
        ]
        self._width = len(parts)

    def log_prob(self, predictions: Any, labels: Any, *, log: bool = False) -> Tensor:
        """log p(y | x) for each example.

        `labels` has one label for each example, a row of them if the task has several, or is a dict by label name.
        """
        return self.log_prob_of(Predictions(predictions, self._task.concepts, scale_of(log)), labels)

    def log_prob_of(self, given: Predictions, labels: Any) -> Tensor:
        wanted = self._fibers_of(labels, len(given))
        plain = self._mass(Plain(given.backend), given, wanted)
        if given.backend.to_host(plain).min(initial=1) > _SAFE_FROM_UNDERFLOW:
            return given.backend.xp.log(plain)
        return self._mass(Logarithmic(given.backend), given, wanted)

    def log_distribution(self, predictions: Any, *, log: bool = False) -> Tensor:
        """log p(y | x) for each example and each of `labels`."""
        given = Predictions(predictions, self._task.concepts, scale_of(log))
        labelled = self._labelled
        return given.backend.columns(self._mass(Logarithmic(given.backend), given, None), labelled)

    @cached_property
    def labels(self) -> tuple[Any, ...]:
        """Every label that a state has. With several labels, or a label that is a list, each is a tuple."""
        order = np.argsort([position for part in self._parts for position in part.positions]).tolist()
        found = []
        for pieces in product(*(part.labels.values() for part in self._checked_parts)):
            values = [shown(value) for piece in pieces for value in piece]
            found.append(tuple(values[position] for position in order) if len(order) != 1 else values[0])
        return tuple(found)

    @property
    def concepts(self) -> Concepts:
        return self._task.concepts

    def __reduce__(self) -> tuple[Any, ...]:
        """Equal expressions must be one object, so a copy reads the rules again."""
        task, arrays = self._task, self._task.concepts.arrays
        declared: dict[str, Any] = {}
        for concept in task.concepts:
            name = concept.name.partition("[")[0]
            declared[name] = {"values": concept.values, "count": len(arrays[name]) if name in arrays else None}
        return _rebuilt, (declared, {label.name: label.source for label in task.labels}, task.rules.definitions)

    def __repr__(self) -> str:
        return f"<Likelihood of {listing(label.name for label in self._task.labels)}>"

    @property
    def _checked_parts(self) -> list[Factor]:
        if math.prod(len(part.fibers.sizes) for part in self._parts) > MOST_LABELS:
            raise TaskError(f"this task has more than {MOST_LABELS:,} labels, too many to list; use log_prob")
        return self._parts

    @cached_property
    def _labelled(self) -> Array:
        return self._combined(
            np.meshgrid(*(np.array(list(part.labels), dtype=np.int64) for part in self._checked_parts), indexing="ij")
        ).ravel()

    def _combined(self, fibers: Sequence[Array]) -> Array:
        """One number for a fiber of each part, the last part changing fastest."""
        return np.asarray(np.ravel_multi_index(tuple(fibers), [len(part.fibers.sizes) for part in self._parts]))

    @cached_property
    def _states_by_fiber(self) -> tuple[Array, Segments]:
        states = all_states(self._task.concepts.sizes)
        fibers = self._combined([part.fibers.of(states) for part in self._parts])
        order = fibers.argsort(kind="stable")
        return order, Segments.of(fibers[order])

    def _mass(self, ring: Plain, given: Predictions, wanted: list[Array] | None) -> Tensor:
        if given.joint is not None:
            order, segments = self._states_by_fiber
            mass = ring.sums(ring.backend.columns(ring.lift(given.joint, given.are_logs), order), segments)
            return mass if wanted is None else ring.backend.per_row(mass, self._combined(wanted)[:, None])[:, 0]
        columns = [ring.lift(column, given.are_logs) for column in given.columns]
        masses = [part.mass(ring, columns, wanted[k] if wanted else None) for k, part in enumerate(self._parts)]
        combine: Callable[[Tensor, Tensor], Tensor] = ring.outer if wanted is None else ring.times
        return reduce(combine, masses)

    def _fibers_of(self, labels: Any, examples: int) -> list[Array]:
        labels = dict(labels.items()) if hasattr(labels, "columns") else labels  # a data frame goes by name
        if isinstance(labels, Mapping):
            names = [label.name for label in self._task.labels]
            if set(labels) != set(names):
                raise TaskError(f"labels: expected the keys {listing(names)}, got {listing(map(str, labels))}")
            columns = [column for name in names for column in _columns(labels[name])]
        else:
            columns = _columns(labels) if examples else [[]] * self._width
        if len(columns) != self._width or any(len(column) != examples for column in columns):
            got = f"{len(columns)} for each of {listing(str(length) for length in set(map(len, columns)))}"
            raise TaskError(f"labels: expected {self._width} for each of {examples} examples, got {got}")
        wanted = [part.fibers_of(columns) for part in self._parts]
        for fibers in wanted:
            if examples and fibers.min() < 0:
                example = int(fibers.argmin())
                label = listing(repr(column[example]) for column in columns)
                raise TaskError(
                    f"labels: example {example} (counted from 0): the rules give no state the label {label}"
                )
        return wanted


def _rebuilt(concepts: dict[str, Any], labels: dict[str, Any], define: dict[str, Any]) -> Likelihood:
    return Likelihood(Task(concepts, labels, define=define))


def _columns(labels: Any) -> list[Sequence[Value]]:
    rows = labels.tolist() if hasattr(labels, "tolist") else labels
    if not isinstance(rows, list | tuple):
        raise TaskError(f"labels: expected one for each example, got {labels!r}")
    if not rows or not isinstance(rows[0], list | tuple):
        return [rows]
    if any(not isinstance(row, list | tuple) or len(row) != len(rows[0]) for row in rows):
        raise TaskError("labels: the rows differ in length")
    return list(zip(*rows, strict=True))
