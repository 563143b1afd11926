"""A model predicts neither the known inputs nor the places after the end of a sequence. Here they are filled in."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from fiberscope.models.likelihood.backends import Outputs, Tensor
from fiberscope.models.likelihood.predictions import Predictions, scale_of
from fiberscope.task.concepts import BLANK, Concept, Concepts
from fiberscope.task.task import Task
from fiberscope.util.arrays import Array, all_states, state_numbers
from fiberscope.util.errors import TaskError, listing, located

ByExample: TypeAlias = ArrayLike | Mapping[str, ArrayLike]


class Context(NamedTuple):
    """What is given with each example, besides its label."""

    known: ByExample | None = None
    lengths: ByExample | None = None


def needs_context(concepts: Concepts) -> bool:
    return bool(concepts.known or concepts.lengths)


def output_members(concepts: Concepts, steps: int | None = None) -> list[int]:
    """The concepts that a model has outputs for, if its sequences have room for so many steps."""
    unused = {
        member
        for lengths in concepts.lengths
        for members in lengths.members
        for member in members[steps or len(members) :]
    }
    return [member for member in concepts.predicted if member not in unused]


def output_concepts(concepts: Concepts, steps: int | None = None) -> Concepts:
    """Those concepts, with the values that a model can predict."""
    if not needs_context(concepts):
        return concepts
    return _part_of(
        concepts, {m: Concept(concepts[m].name, concepts[m].real_values) for m in output_members(concepts, steps)}
    )


def steps_of(concepts: Concepts, outputs: Outputs) -> int | None:
    """The steps that these outputs have room for. None unless the task has one kind of sequence."""
    if isinstance(outputs, Mapping):
        widths = [np.shape(own)[1:2] if name in concepts.arrays else (1,) for name, own in outputs.items()]
        return steps_for(concepts, sum(sum(width) for width in widths))
    return steps_for(
        concepts, len(outputs) if isinstance(outputs, list | tuple) else sum(getattr(outputs, "shape", ())[1:2])
    )


def steps_for(concepts: Concepts, outputs: int) -> int | None:
    """The steps of a model with outputs for so many concepts."""
    if len(concepts.lengths) != 1:
        return None
    (lengths,) = concepts.lengths
    per_step = sum(not concepts[members[0]].known for members in lengths.members)
    others = len(concepts.predicted) - per_step * lengths.longest
    return max((outputs - others) // per_step, 1) if per_step else None


def input_steps(task: Task, entries: int) -> int | None:
    """The steps that inputs have room for, if an example has so many entries: one for each concept or object."""
    concepts = task.concepts
    if task.architecture.name == "objects" and len(concepts.lengths) == 1:
        return max(entries - sum(not concepts[member].known for member in concepts.singles), 1)
    return None if task.architecture.name in ("joint", "custom") else steps_for(concepts, entries)


def fixed_cells(concepts: Concepts, context: Context, examples: int, steps: int | None) -> Array:
    """For each example and concept, the position of its value where the context gives it, and else BLANK."""
    rows = np.full((examples, len(concepts)), BLANK)
    if concepts.known:
        with located("known"):
            rows[:, concepts.known] = _known_cells(concepts, context.known, examples)
    for sequence in concepts.lengths:
        with located("lengths"):
            lengths = _lengths(context.lengths, sequence.arrays, examples)
            room = min(steps or sequence.longest, sequence.longest)
            if len(wrong := np.flatnonzero((lengths < sequence.shortest) | (lengths > room))):
                allowed = f"the task and the predictions allow {sequence.shortest} to {room}"
                raise TaskError(f"example {wrong[0]} (counted from 0) has {lengths[wrong[0]]} steps, but {allowed}")
        for members, absent in zip(sequence.members, sequence.absent, strict=True):
            own = rows[:, members]
            rows[:, members] = np.where(
                np.arange(len(members)) < lengths[:, None], np.where(own == absent, BLANK, own), absent
            )
    if len(unknown := np.argwhere(rows[:, concepts.known] == BLANK)):
        example, place = unknown[0]
        raise TaskError(
            f"known: example {example} (counted from 0) has no value for {concepts.names[concepts.known[place]]}"
        )
    return rows


def context_of(concepts: Concepts, states: Array) -> Context:
    """The context of examples whose true states are these."""
    known = {concepts.names[k]: np.array(concepts[k].values, dtype=object)[states[:, k]] for k in concepts.known}
    lengths = {sequence.arrays[0]: sequence.of(states) for sequence in concepts.lengths}
    return Context(known or None, lengths or None)


def completed(given: Predictions, concepts: Concepts, fixed: Array, steps: int | None) -> Predictions:
    """Predictions for all the concepts, which are certain wherever a cell is fixed."""
    scale = scale_of(given.are_logs)
    never, surely = (-np.inf, 0.0) if given.are_logs else (0.0, 1.0)
    backend, xp = given.backend, given.backend.xp
    if given.joint is not None:
        return Predictions(_completed_joint(given, concepts, fixed, never), concepts, scale)
    own = dict(zip(output_members(concepts, steps), given.columns, strict=True))
    columns = []
    for member, size in enumerate(concepts.sizes):
        certain = np.where(fixed[:, member, None] == np.arange(size), surely, never)
        column = backend.constant_like(certain, given.columns[0])
        if member in own:
            predicted = own[member]
            if predicted.shape[1] < size:
                predicted = xp.concatenate([predicted, xp.full_like(predicted[:, :1], never)], 1)
            column = xp.where(backend.constant(fixed[:, member, None] == BLANK), predicted, column)
        columns.append(column)
    return Predictions(columns, concepts, scale)


def _completed_joint(given: Predictions, concepts: Concepts, fixed: Array, never: float) -> Tensor:
    if concepts.lengths:
        raise TaskError("predictions: examples of different lengths need a distribution for each step, not a joint one")
    states = all_states(concepts.sizes)
    predicted = state_numbers(states[:, concepts.predicted], [concepts.sizes[m] for m in concepts.predicted])
    fits = (states[:, concepts.known] == fixed[:, None, concepts.known]).all(axis=2)
    return given.backend.xp.where(given.backend.constant(fits), given.backend.columns(given.joint, predicted), never)


def _known_cells(concepts: Concepts, known: ByExample | None, examples: int) -> Array:
    inputs = _part_of(concepts, {member: replace(concepts[member], known=False) for member in concepts.known})
    if known is None:
        raise TaskError(f"give each example's value of {listing(inputs.names)}, as known=")
    if hasattr(known, "items"):  # a dict or a data frame
        by_name = dict(known.items())
    else:
        by_name = dict(zip(inputs.names, _as_table(known, examples, len(inputs)).T, strict=False))
    columns = {}
    for name, values in by_name.items():
        members = inputs.select(name)
        for member, column in zip(members, _as_table(values, examples, len(members)).T, strict=False):
            columns[inputs.names[member]] = column.tolist()
    return inputs.encode(inputs.table(columns, optional=inputs.names), blanks=True)


def _as_table(values: ArrayLike, examples: int, widest: int) -> Array:
    table = np.array(values.tolist() if hasattr(values, "tolist") else values, dtype=object)
    table = table[:, None] if table.ndim == 1 else table
    if table.ndim != 2 or len(table) != examples or table.shape[1] > widest:
        raise TaskError(f"expected the shape ({examples}, {widest}), got {table.shape}")
    return table


def _lengths(lengths: ByExample | None, arrays: tuple[str, ...], examples: int) -> Array:
    if isinstance(lengths, Mapping):
        lengths = next((lengths[name] for name in arrays if name in lengths), None)
    if lengths is None:
        raise TaskError(f"give the number of steps of {arrays[0]} in each example, as lengths=")
    found = np.array(_as_table(lengths, examples, 1)[:, 0].tolist())
    if examples and found.dtype.kind not in "iu":
        raise TaskError("expected whole numbers")
    return found


def _part_of(concepts: Concepts, kept: Mapping[int, Concept]) -> Concepts:
    place_of = {member: place for place, member in enumerate(kept)}
    arrays = {name: tuple(place_of[m] for m in members if m in kept) for name, members in concepts.arrays.items()}
    return Concepts(tuple(kept.values()), {name: members for name, members in arrays.items() if members})
