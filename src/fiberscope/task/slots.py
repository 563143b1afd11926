"""An architecture's view of a state: one value for each slot, which numbers the values of the slot's concepts."""

from collections.abc import Sequence

import numpy as np

from fiberscope.logic.expressions.algebra import substitute
from fiberscope.logic.expressions.expression import Expr
from fiberscope.task.heads import Architecture
from fiberscope.util.arrays import Array


class Slots:
    def __init__(self, architecture: Architecture) -> None:
        self.architecture, self.heads = architecture, architecture.heads
        self.slots = [slot for head in self.heads for slot in head.slots]
        self.head_of_slot = [number for number, head in enumerate(self.heads) for _ in head.slots]
        self.value_counts = [self.heads[head].size for head in self.head_of_slot]

    def over_slots(self, exprs: Sequence[Expr]) -> list[Expr]:
        """Expressions over concepts, rewritten over slots."""
        substitution = {}
        for number, slot in enumerate(self.slots):
            for concept, values in zip(slot, self.heads[self.head_of_slot[number]].cells().T, strict=True):
                substitution[concept] = number, values.tolist()
        return substitute(exprs, substitution)

    def through(self, exprs: Sequence[Expr], wiring: Sequence[int], tables: Sequence[Sequence[int]]) -> list[Expr]:
        """Expressions over slots, read through a table for each head."""
        wired = self.architecture.wired  # each head then has one slot, of its own number
        return substitute(exprs, {wiring[h] if wired else s: (s, tables[h]) for s, h in enumerate(self.head_of_slot)})

    def slot_values(self, rows: Array) -> Array:
        values = np.empty((len(rows), len(self.slots)), dtype=np.int32)
        for number, slot in enumerate(self.slots):
            values[:, number] = self.heads[self.head_of_slot[number]].number_of(rows[:, slot])
        return values

    def state_of(self, slot_values: Sequence[int]) -> Array:
        state = np.zeros(sum(map(len, self.slots)), dtype=np.int32)
        for slot, head, value in zip(self.slots, self.head_of_slot, slot_values, strict=True):
            state[list(slot)] = self.heads[head].cell(value)
        return state
