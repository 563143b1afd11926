"""The user's inputs, checked and dealt out to the slots of the heads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from fiberscope.models.likelihood.backends import backend_of, is_tensor
from fiberscope.models.likelihood.completion import ByExample, Context, fixed_cells, input_steps, output_concepts
from fiberscope.task.concepts import BLANK, Concepts
from fiberscope.task.heads import Architecture, Slot, declare_heads
from fiberscope.task.task import Task
from fiberscope.util.arrays import Array
from fiberscope.util.errors import TaskError, listing, located

Inputs: TypeAlias = ArrayLike | Mapping[str, ArrayLike]

_CHECKED_AT_ONCE = 4096


class Output(NamedTuple):
    """One thing that a head tells about its input, such as a digit or an object's colour."""

    head: int
    size: int
    concepts: tuple[int, ...]  # one for each slot of the head


@dataclass(frozen=True, eq=False)
class Dealt:
    inputs: list[list[Array]]  # for each head and each of its slots, the input of every example
    is_present: Array  # (examples, concepts): false after the end of a sequence

    def __len__(self) -> int:
        return len(self.is_present)


@dataclass(frozen=True, eq=False)
class Wiring:
    """Which input each concept is read from. It leaves out the known inputs, and the steps that no input has."""

    concepts: Concepts
    architecture: Architecture
    sequences: Concepts | None  # the task's own, if some vary in length

    @classmethod
    def of(cls, task: Task, steps: int | None) -> "Wiring":
        """Heads that may trade places leave open which input shows which concept, so they get all, like joint ones."""
        concepts = output_concepts(task.concepts, steps)
        declared = "joint" if task.architecture.wired else task.architecture.declaration(task.concepts)
        return cls(concepts, declare_heads(declared, concepts), task.concepts if task.concepts.lengths else None)

    @cached_property
    def outputs(self) -> list[Output]:
        return [
            Output(number, size, members)
            for number, head in enumerate(self.architecture.heads)
            for size, members in zip(head.shape, zip(*head.slots, strict=True), strict=True)
        ]

    @cached_property
    def output_of(self) -> list[int]:
        """For each concept."""
        found = {concept: number for number, output in enumerate(self.outputs) for concept in output.concepts}
        return [found[concept] for concept in range(len(self.concepts))]

    def deal(self, inputs: Inputs, lengths: ByExample | None) -> Dealt:
        with located("inputs"):
            by_slot = self._by_name(inputs) if isinstance(inputs, Mapping) else self._by_position(_numbers(inputs))
            for head in self.architecture.heads:
                if len(shapes := {by_slot[slot].shape[1:] for slot in head.slots}) > 1:
                    names = listing(self.concepts.names[slot[0]] for slot in head.slots)
                    raise TaskError(f"{names} share a head, but have the shapes {listing(map(str, sorted(shapes)))}")
        dealt = [[by_slot[slot] for slot in head.slots] for head in self.architecture.heads]
        return Dealt(dealt, self._presence(lengths, len(dealt[0][0])))

    def _presence(self, lengths: ByExample | None, examples: int) -> Array:
        if self.sequences is None:
            return np.ones((examples, len(self.concepts)), dtype=bool)
        unknown = replace(self.sequences, members=tuple(replace(own, known=False) for own in self.sequences))
        fixed = fixed_cells(unknown, Context(None, lengths), examples, None)
        return np.asarray(fixed[:, list(self.sequences.select(self.concepts.names))] == BLANK)

    @cached_property
    def slots(self) -> list[Slot]:
        return sorted((slot for head in self.architecture.heads for slot in head.slots), key=min)

    def _by_position(self, inputs: Array) -> dict[Slot, Array]:
        entries = inputs.shape[1] if inputs.ndim > 1 else 1
        if len(self.slots) == 1:
            return {self.slots[0]: inputs}
        if entries == len(self.slots):
            return {slot: inputs[:, place] for place, slot in enumerate(self.slots)}
        if entries == len(self.concepts):
            return {slot: _together([inputs[:, member] for member in slot]) for slot in self.slots}
        each = f"{len(self.concepts)} concepts"
        if len(self.slots) != len(self.concepts):
            each += f" or {len(self.slots)} slots"
        raise TaskError(
            f"with {self.architecture.name} heads an example needs an entry for each of the {each}, "
            f"but its shape is {inputs.shape[1:]}. If one input shows all the concepts, the heads are joint"
        )

    def _by_name(self, inputs: Mapping[str, ArrayLike]) -> dict[Slot, Array]:
        entries: dict[int, Array] = {}
        for name, given in inputs.items():
            members = self.concepts.select(name)
            with located(name):
                values = _numbers(given)
                if name not in self.concepts.arrays:
                    entries[members[0]] = values
                elif values.shape[1:2] == (len(members),):
                    entries |= {member: values[:, place] for place, member in enumerate(members)}
                else:
                    raise TaskError(f"expected the shape (examples, {len(members)}, ...), got {values.shape}")
        if missing := [self.concepts.names[slot[0]] for slot in self.slots if entries.keys().isdisjoint(slot)]:
            raise TaskError(f"there is no entry for {listing(missing)}")
        if len(lengths := set(map(len, entries.values()))) > 1:
            raise TaskError(f"the entries differ in length: {listing(map(str, sorted(lengths)))} examples")
        return {slot: _together([entries[member] for member in slot if member in entries]) for slot in self.slots}


def steps_in(task: Task, inputs: Inputs) -> int | None:
    """The steps that the inputs have room for, if the task has one kind of sequence."""
    if len(task.concepts.lengths) != 1:
        return None
    with located("inputs"):
        if not isinstance(inputs, Mapping):
            return input_steps(task, sum(_numbers(inputs).shape[1:2]))
        arrays = [name for name in task.concepts.lengths[0].arrays if name in inputs]
        return sum(_numbers(inputs[arrays[0]]).shape[1:2]) if arrays else None


def _together(entries: Sequence[Array]) -> Array:
    """What a slot sees, where each of its concepts has an entry of its own."""
    if len(entries) == 1:
        return entries[0]
    if len({entry.shape for entry in entries}) == 1:
        return np.stack(entries, axis=1)
    return np.hstack([entry.reshape(len(entry), -1) for entry in entries])


def _numbers(given: ArrayLike) -> Array:
    try:
        values = np.asarray(backend_of(given).to_host(given) if is_tensor(given) else given)
        if values.dtype.kind not in "biuf":
            values = values.astype(float)
    except (TypeError, ValueError):
        raise TaskError("expected an array of numbers, with one shape for every example") from None
    if not values.ndim or not values.size:
        raise TaskError(f"expected an array with a row for each example, got the shape {values.shape}")
    if values.dtype.kind == "f":
        for start in range(0, len(values), _CHECKED_AT_ONCE):
            finite = np.isfinite(values[start : start + _CHECKED_AT_ONCE])
            if not finite.all():
                example = start + int(finite.reshape(len(finite), -1).all(1).argmin())
                raise TaskError(f"example {example} (counted from 0) holds NaN or infinity")
    return values
