"""Good states to annotate among more than can be listed, by hill climbing one slot at a time."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fiberscope.analysis.planning.search.points import Points, Wire
from fiberscope.logic.expressions.evaluate import holds
from fiberscope.logic.expressions.expression import Expr
from fiberscope.logic.region import Region
from fiberscope.task.support import Support
from fiberscope.util.arrays import Array
from fiberscope.util.clock import check_time

_STARTING_POINTS = 16


class _SlotWires(NamedTuple):
    """The wires that start or end at one slot, in the order of their shortcuts."""

    slot: int
    shortcuts: Array
    sources: Array
    targets: Array
    tables: Array

    def only(self, kept: Array) -> "_SlotWires":
        return _SlotWires(self.slot, self.shortcuts[kept], self.sources[kept], self.targets[kept], self.tables[kept])

    def misread(self, state: Array) -> Array:
        """For each wire and each value that the slot could have: whether the wire misreads the state."""
        values = np.arange(self.tables.shape[1], dtype=self.tables.dtype)
        if (self.sources == self.targets).all():
            return np.asarray(self.tables != values)
        read = np.where(self.sources[:, None] == self.slot, values, state[self.sources, None])
        true = np.where(self.targets[:, None] == self.slot, values, state[self.targets, None])
        return np.asarray(np.take_along_axis(self.tables, read, axis=1) != true)

    def faults(self, state: Array) -> tuple[Array, Array]:
        """The shortcuts with a wire here, and for each value of the slot how many of those wires misread the state."""
        shortcuts, starts = np.unique(self.shortcuts, return_index=True)
        by_wire = self.misread(state).view(np.int8)
        if len(shortcuts) == len(by_wire):
            return shortcuts, by_wire
        return shortcuts, np.add.reduceat(by_wire, starts, dtype=np.int8)


def tailored_states(points: Points, support: Support, shortcuts: Sequence[list[Wire]]) -> Array:
    """Observed states, each made to be misread by many of the shortcuts that spare the earlier ones."""
    by_slot = _by_slot(shortcuts)
    (condition,) = points.over_slots([support.condition])
    starts = Region(condition, points.value_counts).sample(_STARTING_POINTS)
    survives = np.ones(len(shortcuts), dtype=bool)
    states: list[Array] = []
    while survives.any():
        by_slot = [wires.only(kept) for wires in by_slot if (kept := survives[wires.shortcuts]).any()]
        state = starts[len(states) % len(starts)].copy()
        misreads = _climb(state, by_slot, len(shortcuts), condition)
        if not misreads.any():
            break
        survives &= ~misreads
        states.append(points.state_of(state.tolist()))
    return np.array(states, dtype=np.int32).reshape(-1, len(support.region.sizes))


def _by_slot(shortcuts: Sequence[list[Wire]]) -> list[_SlotWires]:
    entries = defaultdict(list)
    for number, wires in enumerate(shortcuts):
        for wire in wires:
            for slot in {wire.source, wire.target}:
                entries[slot].append((number, *wire))
    found = []
    for slot, own in entries.items():
        numbers, sources, targets, tables = map(np.array, zip(*own, strict=True))
        found.append(_SlotWires(slot, numbers, sources, targets, tables.astype(np.uint16)))
    return found


def _climb(state: Array, by_slot: list[_SlotWires], shortcut_count: int, condition: Expr) -> Array:
    """Changes the state, a value for each slot, and returns a mask of the shortcuts that misread it."""
    faults = np.zeros(shortcut_count, dtype=np.int64)  # for each shortcut, its wires that misread the state
    for wires in by_slot:
        is_wrong = wires.misread(state)[:, state[wires.slot]]
        np.add.at(faults, wires.shortcuts, is_wrong & (wires.sources == wires.slot))  # each wire counts once
    improved = True
    while improved:
        improved = False
        for wires in by_slot:
            check_time()
            slot = wires.slot
            shortcuts, faults_here = wires.faults(state)
            faults_elsewhere = faults[shortcuts] - faults_here[:, state[slot]]
            gains = np.count_nonzero(faults_here[faults_elsewhere == 0], axis=0)
            if condition.scope >> slot & 1:
                variants = np.tile(state, (len(gains), 1))
                variants[:, slot] = np.arange(len(gains))
                gains[~holds(condition, variants)] = -1
            if gains.max() > gains[state[slot]]:
                state[slot] = gains.argmax()
                faults[shortcuts] = faults_elsewhere + faults_here[:, state[slot]]
                improved = True
    return faults > 0
