"""A map from true states to predicted states."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Literal, TypeAlias

import numpy as np

from fiberscope.logic.expressions.evaluate import holds
from fiberscope.task.concepts import Concepts
from fiberscope.task.heads import Architecture, declare_heads, whole_states
from fiberscope.task.maps.fitting import fit, probes
from fiberscope.task.maps.naming import name_map
from fiberscope.task.maps.notation import read_map, rewired_names, write_map
from fiberscope.task.relabeling import Relabeling
from fiberscope.task.task import Task
from fiberscope.util.arrays import Array, all_states
from fiberscope.util.errors import TaskError, located
from fiberscope.util.phrases import state_text

Shown: TypeAlias = int | str  # the value of a concept
Row: TypeAlias = tuple[Shown, ...]
MapSource: TypeAlias = "Map | str | Mapping[Row, Sequence[Shown]] | Callable[[Row], Sequence[Shown]]"

MOST_TABULATED = 1 << 16


@dataclass(frozen=True)
class TableChange:
    """The cells of one head that are not mapped to themselves. It is used at each of `slots`."""

    slots: tuple[tuple[str, ...], ...]
    moves: tuple[tuple[tuple[Shown, ...], tuple[Shown, ...]], ...]


class Map:
    """A map that a task's architecture can express. Whatever it does not mention is read correctly.

    `source` is text such as `"digit: 2<->3"` or `"x[0]<->x[1]"`, a dict from states to states, or a function of a
    state. Call a map on a state; `a * b` applies `b` first.
    """

    concepts: Concepts
    relabeling: Relabeling

    def __init__(self, task: Task, source: MapSource = "") -> None:
        self.concepts = task.concepts
        self.relabeling = _conform(_read(source, task.concepts), task.architecture, task.concepts)

    @staticmethod
    def of(concepts: Concepts, relabeling: Relabeling) -> "Map":
        made = object.__new__(Map)
        made.concepts, made.relabeling = concepts, relabeling
        return made

    @cached_property
    def name(self) -> str:
        return name_map(self.by_concept or self.relabeling, self.concepts)

    @property
    def notation(self) -> str:
        """Text that `Map` and `--test` read back."""
        return write_map(self.relabeling, self.concepts)

    @property
    def kind(self) -> Literal["identity", "permutation", "collapse"]:
        """A permutation can be undone. A collapse reads two values as one."""
        if not self.size:
            return "identity"
        return "permutation" if self.relabeling.is_permutation else "collapse"

    @property
    def size(self) -> int:
        """The cells that it changes, and the concepts that it reports in another place."""
        return self.relabeling.size

    @property
    def wiring(self) -> dict[str, str]:
        return rewired_names(self.relabeling, self.concepts)

    @property
    def tables(self) -> tuple[TableChange, ...]:
        values_of = self.concepts.values_of
        return tuple(
            TableChange(
                slots=tuple(tuple(self.concepts.names[member] for member in slot) for slot in head.slots),
                moves=tuple(
                    (values_of(a, head.slots[0]), values_of(b, head.slots[0])) for a, b in sorted(moves.items())
                ),
            )
            for head, moves in zip(self.relabeling.architecture.heads, self.relabeling.moves, strict=True)
            if moves
        )

    @cached_property
    def by_concept(self) -> Relabeling | None:
        """The same map with one table for each concept, if it has such a form."""
        form, states = self.relabeling.architecture, math.prod(self.concepts.sizes)
        if all(len(head.shape) == 1 for head in form.heads):
            return self.relabeling
        if self.concepts.lengths:
            return None
        # Such a form moves at least one state in every few.
        if form.is_joint and (states > MOST_TABULATED or 0 < self.size * max(self.concepts.sizes) < states):
            return None
        candidate, misfit = fit(
            self.relabeling.apply, declare_heads("permuted", self.concepts), _probes(self.relabeling)
        )
        return candidate if misfit is None else None

    def inverse(self) -> "Map":
        if not self.relabeling.is_permutation:
            raise TaskError(f"the map '{self.name}' is a collapse, so it has no inverse")
        return Map.of(self.concepts, self.relabeling.inverse())

    def __call__(self, state: Sequence[Shown | float | Sequence[Shown]]) -> tuple[Shown, ...]:
        return _as_given(self.relabeling.apply(self.concepts.encode_rows([state]))[0].tolist(), self.concepts)

    def __mul__(self, first: "Map") -> "Map":
        if not isinstance(first, Map):
            return NotImplemented
        if self.concepts != first.concepts or self.relabeling.architecture.heads != first.relabeling.architecture.heads:
            raise TaskError("only maps over the same concepts and heads can be composed")
        return Map.of(self.concepts, self.relabeling.after(first.relabeling))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Map) and self.concepts == other.concepts and self.notation == other.notation

    def __hash__(self) -> int:
        return hash(self.notation)

    def __repr__(self) -> str:
        return f"<Map {self.name}>"


def _as_given(state: Sequence[int], concepts: Concepts) -> tuple[Any, ...]:
    """The values of a state. Where one sequence is all that varies, it is as long as it is; else None pads each."""
    values = concepts.values_of(state)
    is_plain = sum(len(lengths.arrays) for lengths in concepts.lengths) == 1
    return tuple(value for value in values if value is not None) if is_plain else values


def _refuse_changed_givens(relabeling: Relabeling, concepts: Concepts) -> None:
    heads = relabeling.architecture.heads
    for head, moves, target in zip(heads, relabeling.moves, relabeling.wiring, strict=True):
        changed = head.changed_by(moves) | ({*head.slots[0]} if heads[target] is not head else set())
        if known := [concepts.names[member] for member in sorted(changed) if concepts[member].known]:
            raise TaskError(f"the map changes {known[0]}, which is a known input: no head reads it")
        if not all(head.can_read(cell, image) for cell, image in moves.items()):
            raise TaskError("the map changes the length of an example, which the model is told")


def _read(source: MapSource, concepts: Concepts) -> Relabeling:
    if isinstance(source, Map):
        if source.concepts != concepts:
            raise TaskError("the map is over other concepts than the task")
        return source.relabeling
    if isinstance(source, str):
        return read_map(source, concepts)
    if callable(source):
        if math.prod(concepts.sizes) > MOST_TABULATED:
            raise TaskError(f"a function is called on every state, {MOST_TABULATED:,} at most; write the map as text")
        rows = all_states(concepts.sizes)
        listed = [_as_given(row, concepts) for row in rows[holds(concepts.well_formed, rows)].tolist()]
        source = {state: source(state) for state in listed}
    if not isinstance(source, Mapping):
        raise TaskError(f"expected a map as text, a dict of states or a function, got {source!r}")
    with located("the map"):
        states, images = (concepts.encode_rows(list(side)).tolist() for side in (source, source.values()))
    return Relabeling.of_states(whole_states(concepts), zip(states, images, strict=True))


def _probes(relabeling: Relabeling) -> Array:
    """States that show all that a relabeling does."""
    width = sum(len(slot) for head in relabeling.architecture.heads for slot in head.slots)
    return np.concatenate([rows for slots in probes(relabeling.architecture, width) for rows in slots])


def _conform(given: Relabeling, architecture: Architecture, concepts: Concepts) -> Relabeling:
    form = given.architecture
    _refuse_changed_givens(given, concepts)
    if form.heads == architecture.heads and (architecture.wired or not given.is_rewired):
        return Relabeling(architecture, given.moves, given.wiring)
    if not given.size:
        return Relabeling.identity(architecture)
    if architecture.is_joint and architecture.heads[0].size > MOST_TABULATED:
        return replace(
            given, architecture=replace(form, lengths=concepts.lengths)
        )  # joint heads express any map, and this one is too large to write out by state
    if any(head.size > MOST_TABULATED for head in form.heads):
        raise TaskError(f"with this many states, write a map for {architecture.name} heads by concept, not by state")
    candidate, misfit = fit(given.apply, architecture, _probes(given), partial(holds, concepts.well_formed))
    if misfit is not None:
        true, image = (state_text(concepts.describe(row.tolist())) for row in (misfit, given.apply(misfit[None])[0]))
        raise TaskError(
            f"{architecture.name} heads cannot express this map: no tables read {true} as {image} "
            "and also agree with the rest of it"
        )
    return candidate
