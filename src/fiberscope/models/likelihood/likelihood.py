"""The probability of a label: the sum, over its fiber, of the probability of each state."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, partial, reduce
from itertools import product
from operator import add
from typing import Any, NamedTuple

import numpy as np

from fiberscope.formats.loading import TaskSource, as_task
from fiberscope.logic.expressions.evaluate import evaluate
from fiberscope.logic.expressions.expression import Expr
from fiberscope.models.likelihood.backends import NumPy, Outputs, Segments, Tensor
from fiberscope.models.likelihood.by_label import ByLabelFactor
from fiberscope.models.likelihood.carries import CarryFactor
from fiberscope.models.likelihood.completion import (
    ByExample,
    Context,
    completed,
    fixed_cells,
    needs_context,
    output_concepts,
    output_members,
    steps_of,
)
from fiberscope.models.likelihood.factor import DiagramFactor, Factor, Parts
from fiberscope.models.likelihood.given_labels import Entries, ImpossibleLabel, Labels, read_labels
from fiberscope.models.likelihood.predictions import Predictions, Scale, scale_of
from fiberscope.models.likelihood.semirings import Logarithmic, Plain, logarithm_of
from fiberscope.task.concepts import BLANK, Concepts
from fiberscope.task.values import shown
from fiberscope.util.arrays import Array, all_states, connected_components
from fiberscope.util.clock import DEFAULT_TIME_LIMIT, limited_to
from fiberscope.util.errors import OutOfReach, TaskError, TooLarge, listing

MOST_LABELS = 1_000_000

_LABELS_AT_ONCE = 256


class Reading(NamedTuple):
    """A model's outputs, checked."""

    likelihood: "Likelihood"  # with room for their sequences
    whole: Predictions  # for all its concepts, with the known inputs and the padding filled in
    outputs: Concepts  # what the model predicts
    given: Predictions  # for those alone
    is_padding: Array | None  # by example and output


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
        self._task = task = as_task(task, None).fully_observed()
        if len(by_chance := [label.name for label in task.labels if label.is_chance]) > 1:
            raise TaskError(f"{listing(by_chance)} may share their chance, so give one of them, or one label for all")
        self._parts = task.label_parts
        self._groups = _independent_groups(self._parts, len(task.concepts))
        with _refusing("the likelihood of these rules is out of reach"):
            self.factors = [self._factor([self._parts[place] for place in group]) for group in self._groups]
        self._longer: Likelihood | None = None
        self._unread = _unread(task.concepts, self.factors)

    def log_prob(
        self,
        predictions: Outputs,
        labels: Labels,
        *,
        log: bool = False,
        known: ByExample | None = None,
        lengths: ByExample | None = None,
    ) -> Tensor:
        """log p(y | x) for each example.

        `labels` has one label for each example, a row of them if the task has several, or is a dict by label name.
        None or NaN is a missing label, which any label explains, and a set stands for any one of its members.
        `known` has each example's known inputs and `lengths` its number of steps, if the task has those.
        """
        reading = self.read(predictions, scale_of(log), Context(known, lengths))
        return reading.likelihood.log_prob_of(reading.whole, labels)

    def read(self, predictions: Outputs, scale: Scale, context: Context) -> "Reading":
        if not needs_context(self.concepts):
            if context.known is not None or context.lengths is not None:
                raise TaskError("this task has no known inputs and no sequences, so known and lengths do not apply")
            given = Predictions(predictions, self.concepts, scale)
            return Reading(self, given, self.concepts, given, None)
        steps = steps_of(self.concepts, predictions)
        fitting = self._with_room_for(steps)
        outputs = output_concepts(fitting.concepts, steps)
        given = Predictions(predictions, outputs, scale)
        fixed = fixed_cells(fitting.concepts, context, len(given), steps)
        is_padding = fixed[:, output_members(fitting.concepts, steps)] != BLANK
        return Reading(fitting, completed(given, fitting.concepts, fixed, steps), outputs, given, is_padding)

    def log_prob_of(self, given: Predictions, labels: Labels) -> Tensor:
        with self.entries_of(labels, len(given)) as by_group:
            if given.joint is not None:
                return logarithm_of(partial(self._joint_mass, given.joint, by_group), given.backend, given.are_logs)
            return self._log_prob_by_concept(given, by_group) if len(given) else given.columns[0][:, 0]

    def check_labels(self, labels: Labels, examples: int) -> None:
        """Raise the error that `log_prob` would, whatever the model says."""
        with self.entries_of(labels, examples) as by_group:
            for factor, entries in zip(self.factors, by_group, strict=True):
                distinct = _first_of_each_label(entries)
                for start in range(0, len(distinct), _LABELS_AT_ONCE):
                    batch = distinct[start : start + _LABELS_AT_ONCE]
                    even = Predictions(
                        [np.zeros((len(batch), size)) for size in self.concepts.sizes], self.concepts, "logits"
                    )
                    try:
                        factor.log_prob(even, [[column[example] for example in batch] for column in entries])
                    except ImpossibleLabel as error:
                        raise ImpossibleLabel(batch[error.example]) from None

    def log_distribution(
        self,
        predictions: Outputs,
        *,
        log: bool = False,
        known: ByExample | None = None,
        lengths: ByExample | None = None,
    ) -> Tensor:
        """log p(y | x) for each example and each of `labels`."""
        reading = self.read(predictions, scale_of(log), Context(known, lengths))
        return reading.likelihood._log_distribution(reading.whole, self.labels)

    def _log_distribution(self, given: Predictions, labels: Sequence[object]) -> Tensor:
        ring, labelled = Logarithmic(given.backend, given.are_logs), self._labelled
        if given.joint is not None:
            mass = self._joint_distribution(ring, given.joint)
        else:
            mass = reduce(ring.outer, (whole.distribution(ring, given.columns) for whole in self._wholes))
            mass = ring.with_totals(mass, given.columns, _unread(self.concepts, self._wholes))
        if labels is not self.labels:  # longer sequences may meet the labels in another order
            labelled = labelled[[self.labels.index(label) for label in labels]]
        return given.backend.columns(mass, labelled)

    def _with_room_for(self, steps: int | None) -> "Likelihood":
        """For sequences of any length, the rules are unrolled twice as far each time that they fall short."""
        if not (steps and self.concepts.has_any_length and steps > (longest := self.concepts.lengths[0].longest)):
            return self
        if self._longer is None:
            self._longer = Likelihood(self._task.with_longest(max(steps, 2 * longest)))
        return self._longer._with_room_for(steps)

    @cached_property
    def labels(self) -> tuple[Any, ...]:
        """Every label that a state has. With several labels, or a label that is a list, each is a tuple."""
        order = np.argsort([place for group in self._groups for place in group]).tolist()
        found = []
        for pieces in product(*(whole.labels.values() for whole in self._listable)):
            values = [shown(value) for piece in pieces for value in piece]
            found.append(tuple(values[place] for place in order) if len(order) != 1 else values[0])
        return tuple(found)

    @property
    def concepts(self) -> Concepts:
        return self._task.concepts

    def __reduce__(self) -> tuple[Any, ...]:
        return Likelihood, (self._task,)

    def __repr__(self) -> str:
        return f"<Likelihood of {listing(label.name for label in self._task.labels)}>"

    @contextmanager
    def entries_of(self, labels: Labels, examples: int) -> Iterator[list[list[Entries]]]:
        """The entries of each group's parts. A label that the block finds impossible is named in the user's terms."""
        entries = read_labels(labels, self._task.labels, examples)
        try:
            yield [[entries[place] for place in group] for group in self._groups]
        except ImpossibleLabel as error:
            label = listing(repr(column[error.example]) for column in entries)
            place = f"example {error.example} (counted from 0)"
            raise TaskError(f"labels: {place}: the rules give no state the label {label}") from None

    def _factor(self, parts: list[Expr]) -> Factor:
        if len(parts) == 1 and (carries := CarryFactor.of(parts[0])):
            return carries
        with suppress(TooLarge):
            return DiagramFactor(Parts(parts))
        state = np.random.default_rng(0).integers(self.concepts.sizes, size=(1, len(self.concepts)))
        return ByLabelFactor(parts, [column.at(0) for column in evaluate(parts, state)])

    def _log_prob_by_concept(self, given: Predictions, by_group: list[list[Entries]]) -> Tensor:
        total = reduce(add, (factor.log_prob(given, own) for factor, own in zip(self.factors, by_group, strict=True)))
        if not self._unread:
            return total
        return Logarithmic(given.backend, given.are_logs).with_totals(total, given.columns, self._unread)

    @cached_property
    def _wholes(self) -> list[DiagramFactor]:
        """The diagram of all the labels of each group, which `log_prob` on single concepts can do without."""
        with _refusing("this task has too many labels to list; use log_prob, with one distribution for each concept"):
            return [
                factor if isinstance(factor, DiagramFactor) else DiagramFactor(Parts([self._parts[k] for k in group]))
                for factor, group in zip(self.factors, self._groups, strict=True)
            ]

    @property
    def _listable(self) -> list[DiagramFactor]:
        if self._task.has_label_sets:
            raise TaskError("this task allows several labels for a state, so they form no distribution; use log_prob")
        if math.prod(whole.ends for whole in self._wholes) > MOST_LABELS:
            raise TaskError(f"this task has more than {MOST_LABELS:,} labels, too many to list; use log_prob")
        return self._wholes

    @cached_property
    def _labelled(self) -> Array:
        ends = [np.array(list(whole.labels), dtype=np.int64) for whole in self._listable]
        return self._combined(np.meshgrid(*ends, indexing="ij")).ravel()

    def _combined(self, ends: Sequence[Array]) -> Array:
        """One number for an end of each group's diagram, the last group changing fastest."""
        return np.asarray(np.ravel_multi_index(tuple(ends), [whole.ends for whole in self._wholes]))

    @cached_property
    def _states_by_label(self) -> tuple[Array, Segments]:
        states = all_states(self._task.concepts.sizes)
        numbers = self._combined([whole.diagram.evaluate(states).codes for whole in self._wholes])
        order = numbers.argsort(kind="stable")
        return order, Segments.of(numbers[order])

    def _joint_distribution(self, ring: Plain, joint: Tensor) -> Tensor:
        order, segments = self._states_by_label
        return ring.sums(ring.backend.columns(ring.lifted(joint), order), segments)

    def _joint_mass(self, joint: Tensor, by_group: list[list[Entries]], ring: Plain) -> Tensor:
        distribution = self._joint_distribution(ring, joint)
        found = [whole.ends_of(entries) for whole, entries in zip(self._wholes, by_group, strict=True)]
        if len(ends := [own for own in found if own is not None]) == len(found):
            return ring.backend.per_row(distribution, self._combined(ends)[:, None])[:, 0]
        weights = [whole.weights_of(entries) for whole, entries in zip(self._wholes, by_group, strict=True)]
        return ring.total(ring.weighted(distribution, reduce(Plain(NumPy()).outer, weights)))


def _independent_groups(parts: Sequence[Expr], concepts: int) -> list[list[int]]:
    """The positions of the label's parts, grouped so that no two groups read one concept."""
    links = np.array([(place, len(parts) + read) for place, part in enumerate(parts) for read in part.variables], int)
    least = connected_components(len(parts) + concepts, *links.reshape(-1, 2).T)
    groups: dict[int, list[int]] = {}
    for place in range(len(parts)):
        groups.setdefault(int(least[place]), []).append(place)
    return list(groups.values())


def _first_of_each_label(entries: Sequence[Entries]) -> list[int]:
    first_with: dict[str, int] = {}
    for example, label in enumerate(zip(*entries, strict=True)):
        first_with.setdefault(repr(label), example)
    return list(first_with.values())


def _unread(concepts: Concepts, factors: Sequence[Factor]) -> list[int]:
    return sorted(set(range(len(concepts))).difference(*(factor.concepts_read for factor in factors)))


@contextmanager
def _refusing(what: str) -> Iterator[None]:
    try:
        with limited_to(DEFAULT_TIME_LIMIT):
            yield
    except OutOfReach as error:
        raise TaskError(f"{what}, because {error.reason}") from None
