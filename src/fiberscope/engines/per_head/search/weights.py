"""How many concrete values a cell can take within a class, given the annotated states."""

from collections.abc import Hashable, Sequence

import numpy as np

from fiberscope.engines.per_head.search.space import Space
from fiberscope.task.data import Annotation
from fiberscope.util.arrays import Array, as_rows
from fiberscope.util.clock import check_time


class Weights:
    def __init__(self, space: Space, annotations: Sequence[Annotation]) -> None:
        self._space = space
        self.has_pins = bool(annotations) or space.architecture.has_limits
        concepts = sum(map(len, space.slots))
        self._states = as_rows([entry.state for entry in annotations], concepts)
        self._cells = space.slot_values(self._states)
        self._annotated = np.zeros(self._states.shape, dtype=bool)
        for row, entry in zip(self._annotated, annotations, strict=True):
            row[list(entry.concepts)] = True
        self._slots_of: list[list[int]] = [[] for _ in space.heads]
        for slot, head in enumerate(space.head_of_slot):
            self._slots_of[head].append(slot)
        self._pins: dict[tuple[int, int], dict[int, Array]] = {}

    def rivals(self, head: int) -> list[int]:
        """The heads that the architecture lets this one trade places with, itself included."""
        heads = self._space.heads
        if not self._space.architecture.wired:
            return [head]
        return [other for other in range(len(heads)) if heads[other].shape == heads[head].shape]

    def pins(self, source: int, target: int) -> dict[int, Array]:
        """With `source` read in the place of `target`: for each constrained cell, a mask of its allowed images."""
        if not self.has_pins:
            return {}
        if (source, target) not in self._pins:
            check_time()
            head = self._space.heads[target]
            masks = self._space.architecture.limits(source, target)
            components = head.cells().T
            for slot, concepts in zip(self._slots_of[source], head.slots, strict=True):
                for concept, component in zip(concepts, components, strict=True):
                    rows = self._annotated[:, concept]
                    pairs = zip(self._cells[rows, slot].tolist(), self._states[rows, concept].tolist(), strict=True)
                    for cell, value in set(pairs):
                        masks[cell] = masks.get(cell, True) & (component == value)
            self._pins[source, target] = masks
        return self._pins[source, target]

    def images(self, source: int, cell: int, point: int) -> list[int]:
        """The values in a class that a cell may take."""
        members = self._space.members[point]
        mask = self.pins(source, self._space.head_of_point[point]).get(cell)
        return members if mask is None else [value for value in members if mask[value]]

    def may_stay(self, source: int, cell: int, point: int) -> bool:
        """Whether the cell's own value is among its `images`."""
        target = self._space.head_of_point[point]
        mask = self.pins(source, target).get(cell)
        return self._space.point_of(target, cell) == point and (mask is None or bool(mask[cell]))

    def of_cells(self, source: int, cells: Sequence[int], target: int) -> list[int]:
        """For each class of `target`, the number of ways to send all these cells into it."""
        pins, sizes = self.pins(source, target), self._space.class_sizes[target]
        pinned = [pins[cell] for cell in cells if cell in pins]
        ways = [size ** (len(cells) - len(pinned)) for size in sizes.tolist()]
        for mask in pinned:
            ways = [before * now for before, now in zip(ways, self._per_class(target, mask), strict=True)]
        return ways

    def colours(self) -> list[Hashable]:
        """A colour for each point. A symmetry that keeps the colours keeps the weight of every map."""
        space = self._space
        colours: list[Hashable] = [None] * len(space.heads)
        for target, sizes in enumerate(space.class_sizes):
            sources = self.rivals(target) if self.has_pins else []
            pins = [(source, *pin) for source in sources for pin in sorted(self.pins(source, target).items())]
            colours[target] = tuple(pin[:2] for pin in pins)
            colours += zip(sizes.tolist(), *(self._per_class(target, mask) for _, _, mask in pins), strict=True)
        return colours

    def _per_class(self, head: int, mask: Array) -> list[int]:
        return list(
            np.bincount(self._space.class_of[head][mask], minlength=len(self._space.class_sizes[head])).tolist()
        )
