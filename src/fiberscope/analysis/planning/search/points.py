"""Maps of head tables in a sparse form, in which thousands can be composed and tried on rows."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple, TypeAlias

import numpy as np

from fiberscope.logic.expressions.algebra import differs
from fiberscope.logic.expressions.expression import Expr, leaf
from fiberscope.task.heads import Architecture
from fiberscope.task.relabeling import Relabeling
from fiberscope.task.slots import Slots
from fiberscope.util.arrays import Array

Sparse: TypeAlias = Mapping[int, int]  # the points that move


def is_permutation(moved: Sparse) -> bool:
    return moved.keys() == set(moved.values())


class Wire(NamedTuple):
    """The value of the slot `source` goes through `table`, and is reported in the slot `target`."""

    source: int
    target: int
    table: Array

    def moves(self) -> Expr:
        """Over slots: whether it misreads a state."""
        return differs(leaf(self.source, self.table.tolist()), leaf(self.target, range(len(self.table))))


class Points(Slots):
    """A point is one cell of one head."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__(architecture)
        self.first: list[int] = np.cumsum([0, *(head.size for head in self.heads)]).tolist()
        self.head_of = [number for number, head in enumerate(self.heads) for _ in range(head.size)]
        self.slots_of: list[list[int]] = [[] for _ in self.heads]
        for slot, head in enumerate(self.head_of_slot):
            self.slots_of[head].append(slot)
        self.components = [head.cells() for head in self.heads]

    def sparse(self, relabeling: Relabeling) -> dict[int, int]:
        moved: dict[int, int] = {}
        for source, target in enumerate(relabeling.wiring):
            head, moves = self.heads[source], relabeling.moves[source]
            table = {}
            if target != source:  # every point of a rewired head moves
                table = {cell: cell for cell in range(head.size)}
            if moves:
                cells = head.number_of(np.array(list(moves)))
                images = head.number_of(np.array(list(moves.values())))
                table.update(zip(cells.tolist(), images.tolist(), strict=True))
            moved |= {self.first[source] + cell: self.first[target] + image for cell, image in table.items()}
        return moved

    def relabeling(self, moved: Sparse) -> Relabeling:
        wiring = list(range(len(self.heads)))
        tables = [np.arange(head.size) for head in self.heads]
        for wire in self.wires(moved):
            head = self.head_of_slot[wire.source]
            wiring[head] = self.head_of_slot[wire.target]
            tables[head] = wire.table
        return Relabeling.from_tables(self.architecture, wiring, tables)

    def shown_by(self, rows: Array) -> set[int]:
        """The points that these states touch."""
        first_of_slot = np.array(self.first)[self.head_of_slot]
        return set(np.unique(self.slot_values(rows) + first_of_slot).tolist())

    def wires(self, moved: Sparse) -> list[Wire]:
        """For each slot that the map changes."""
        tables: dict[tuple[int, int], Array] = {}
        for point, image in moved.items():
            source, target = ends = self.head_of[point], self.head_of[image]
            if ends not in tables:
                tables[ends] = np.arange(self.heads[source].size)
            tables[ends][point - self.first[source]] = image - self.first[target]
        return [
            Wire(*slots, table)
            for (source, target), table in tables.items()
            for slots in zip(self.slots_of[source], self.slots_of[target], strict=True)
        ]

    def readings(self, wire: Wire) -> Iterator[tuple[int, Array]]:
        """Each concept that the wire reports, with the value that it gets for each cell of the source."""
        components = self.components[self.head_of_slot[wire.target]]
        for concept, truth in zip(self.slots[wire.target], components.T, strict=True):
            yield concept, truth[wire.table]

    def image(self, wires: list[Wire], rows: Array, values: Array) -> Array:
        """`values` are the rows' slot values."""
        image = rows.copy()
        for wire in wires:
            for concept, read in self.readings(wire):
                image[:, concept] = read[values[:, wire.source]]
        return image
