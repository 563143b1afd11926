"""Architectures: which lookup tables a model has, and where each is used."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from fiberscope.task.concepts import Concepts
from fiberscope.util.arrays import Array, all_states, state_numbers, strides
from fiberscope.util.errors import TaskError, listing, located, suggestion

NAMED = ("joint", "factorized", "shared", "objects", "permuted")

# For each architecture that assumes something, from least to most: what it assumes, and the maps that it rules out.
BETS = {
    "objects": ("one network reads each object, and sees no other", "let one object change how another is read"),
    "permuted": ("each head really sees one concept alone", "let one concept change how another is read"),
    "factorized": ("each head really sees only its own concept", "mix concepts or let them trade places"),
    "shared": (
        "each head really sees only its own concept, and one network serves a whole array",
        "mix concepts, or read the members of an array in different ways",
    ),
}
MAX_CELLS = 65_536

Slot = tuple[int, ...]


@dataclass(frozen=True)
class Head:
    """One table, used at each of its slots. It sees and predicts the concepts of a slot together."""

    slots: tuple[Slot, ...]
    shape: tuple[int, ...]

    @cached_property
    def size(self) -> int:
        return math.prod(self.shape)

    def cells(self) -> Array:
        """Every combination of values, in the order in which cells are numbered."""
        return all_states(self.shape)

    def cell(self, number: int) -> tuple[int, ...]:
        return tuple(number // stride % size for stride, size in zip(strides(self.shape), self.shape, strict=True))

    def changed_by(self, moves: Mapping[tuple[int, ...], tuple[int, ...]]) -> set[int]:
        """The concepts of the first slot whose value one of these moves changes."""
        return {member for pair in moves.items() for member, a, b in zip(self.slots[0], *pair, strict=True) if a != b}

    def number_of(self, cells: Array) -> Array:
        return state_numbers(cells, self.shape)


@dataclass(frozen=True)
class Architecture:
    name: str  # one of NAMED, or "custom"
    heads: tuple[Head, ...]
    wired: bool = False  # heads of one size may also trade places

    @property
    def is_joint(self) -> bool:
        return len(self.heads) == 1 and len(self.heads[0].slots) == 1

    def is_like(self, other: "Architecture") -> bool:
        return self.wired == other.wired and set(self.heads) == set(other.heads)

    def is_within(self, other: "Architecture") -> bool:
        """Whether the other one can express every map of this one."""
        if other.is_joint or (self.wired and not other.wired):
            return other.is_joint
        own = {slot[0]: (number, slot) for number, head in enumerate(self.heads) for slot in head.slots}
        for head in other.heads:
            # Each of its slots must split into whole slots of this one, with the same tables in the same places.
            parts = [[own[member] for member in slot if member in own] for slot in head.slots]
            layouts = [
                {(number, tuple(map(slot.index, part))) for number, part in found if set(part) <= set(slot)}
                for slot, found in zip(head.slots, parts, strict=True)
            ]
            is_covered = sum(len(places) for _, places in layouts[0]) == len(head.shape)
            if not is_covered or any(layout != layouts[0] for layout in layouts):
                return False
        return True

    def declaration(self, concepts: Concepts) -> Any:
        if self.name in NAMED:
            return self.name
        return [[[concepts.names[member] for member in slot] for slot in head.slots] for head in self.heads]


def declare_heads(declaration: Any, concepts: Concepts) -> Architecture:
    if isinstance(declaration, str):
        name = declaration.strip().casefold()
        if name not in NAMED:
            raise TaskError(f"unknown architecture {declaration!r}. {suggestion(name, NAMED)}")
        layout = _named_layout(name, concepts)
    else:
        name, layout = "custom", _listed_layout(declaration, concepts)
    heads = tuple(Head(tuple(slots), tuple(concepts.sizes[member] for member in slots[0])) for slots in layout)
    wired = name == "permuted" and len(set(concepts.sizes)) < len(concepts)
    architecture = Architecture(name, heads, wired)
    for head in heads:
        if head.size > MAX_CELLS and not architecture.is_joint:
            members = listing(concepts.names[member] for member in head.slots[0])
            raise TaskError(f"the head over {members} has more than the limit of {MAX_CELLS:,} cells")
    return architecture


def _named_layout(name: str, concepts: Concepts) -> list[list[Slot]]:
    everything = range(len(concepts))
    singles: list[list[Slot]] = [[(member,)] for member in concepts.singles]
    arrays = list(concepts.arrays.values())
    if name == "joint":
        return [[tuple(everything)]]
    if name == "shared":
        shared: list[list[Slot]] = [[(member,) for member in array] for array in arrays]
        return sorted(shared + singles)
    if name == "objects" and arrays:
        if len(set(map(len, arrays))) > 1:
            lengths = listing(f"{name} has {len(members)}" for name, members in concepts.arrays.items())
            raise TaskError(f"objects heads need arrays of one length, but {lengths}")
        return sorted([list(zip(*arrays, strict=True)), *singles])
    return [[(member,)] for member in everything]


def _listed_layout(declaration: Any, concepts: Concepts) -> list[list[Slot]]:
    if not isinstance(declaration, list | tuple):
        raise TaskError(f"expected one of {', '.join(NAMED)} or a list of heads, got {declaration!r}")
    layout = []
    for number, head in enumerate(declaration, 1):
        with located(f"head {number}"):
            if not isinstance(head, list | tuple) or not head or not all(isinstance(s, list | tuple) for s in head):
                raise TaskError('a head is a list of slots, and a slot a list of concepts: [["a", "b"], ["c", "d"]]')
            slots = [concepts.select(slot) for slot in head]
            if not all(slots):
                raise TaskError("a slot needs at least one concept")
            if len({tuple(concepts[member].values for member in slot) for slot in slots}) > 1:
                raise TaskError("its slots share one table, so they need the same values in the same order")
            layout.append(slots)
    uses = Counter(member for slots in layout for slot in slots for member in slot)
    for member, name in enumerate(concepts.names):
        if uses[member] != 1:
            raise TaskError(f"every concept needs exactly one slot, but {name} is in {uses[member]}")
    return layout
