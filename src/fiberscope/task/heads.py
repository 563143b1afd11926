"""Architectures: which lookup tables a model has, and where each is used."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress, product
from typing import Any

import numpy as np

from fiberscope.task.concepts import Concepts
from fiberscope.task.sequences.lengths import Lengths
from fiberscope.util.arrays import Array, all_states, state_numbers, strides
from fiberscope.util.errors import TaskError, listing, located, suggestion

NAMED = ("joint", "factorized", "shared", "objects", "permuted")

# For each architecture that assumes something, from least to most: what it assumes, and the maps that it rules out.
BETS = {
    "objects": ("one network reads each object, and sees no other", "let one object change how another is read"),
    "permuted": (
        "each head really sees one concept alone, though not always its own",
        "let one concept change how another is read",
    ),
    "factorized": ("each head really sees only its own concept", "mix concepts or let them trade places"),
    "shared": (
        "each head really sees only its own concept, and one network serves a whole array",
        "mix concepts, or read the members of an array in different ways",
    ),
}
MAX_CELLS = 65_536

Slot = tuple[int, ...]
Pattern = tuple[bool, ...]  # for each concept of a slot, whether it is present


@dataclass(frozen=True)
class Head:
    """One table, used at each of its slots. It sees and predicts the concepts of a slot together."""

    slots: tuple[Slot, ...]
    shape: tuple[int, ...]
    known: bool = False  # no table at all: it stands for a known input, and is always the identity
    patterns: tuple[Pattern, ...] = ()  # if it reads steps of sequences: those that examples have
    can_be_absent: Pattern = ()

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

    def pattern_of(self, cell: Sequence[int]) -> Pattern:
        pairs = zip(cell, self.shape, self.can_be_absent, strict=True)
        return tuple(not (can_be_absent and value == size - 1) for value, size, can_be_absent in pairs)

    def exists(self, cell: Sequence[int]) -> bool:
        """Whether an example can show it. None has a gap in a sequence."""
        return not self.patterns or self.pattern_of(cell) in self.patterns

    def can_read(self, cell: Sequence[int], image: Sequence[int]) -> bool:
        """A model is told its known inputs, and where each sequence ends."""
        if self.known or not self.exists(cell):
            return tuple(cell) == tuple(image)
        return not self.patterns or self.pattern_of(cell) == self.pattern_of(image)

    def choices(self, touched: Iterable[int] = ()) -> list[tuple[int, int]]:
        """The ways to fill the table but for these cells, as powers to multiply."""
        if self.patterns:
            return self.choices_by_pattern(Counter(self.pattern_of(self.cell(number)) for number in touched))
        free = 0 if self.known else self.size - sum(1 for _ in touched)
        return [(size, free) for size in self.shape]

    def choices_by_pattern(self, touched: Mapping[Pattern, int]) -> list[tuple[int, int]]:
        real_sizes = [size - can_be_absent for size, can_be_absent in zip(self.shape, self.can_be_absent, strict=True)]
        powers = []
        for pattern in self.patterns:
            sizes = list(compress(real_sizes, pattern))
            free = math.prod(sizes) - touched.get(pattern, 0)
            powers += [(size, free * times) for size, times in Counter(sizes).items()]
        return powers

    @cached_property
    def limits(self) -> dict[int, Array]:
        """For each cell of a head that reads sequences, a mask of the cells that it can be read as."""
        cells = self.cells().tolist() if self.patterns else []
        kind_of = {pattern: -1 - number for number, pattern in enumerate(self.patterns)}
        kinds = [kind_of.get(self.pattern_of(cell), number) for number, cell in enumerate(cells)]
        masks = {kind: np.equal(kinds, kind) for kind in set(kinds)}
        return {number: masks[kind] for number, kind in enumerate(kinds)}


@dataclass(frozen=True)
class Architecture:
    name: str  # one of NAMED, or "custom"
    heads: tuple[Head, ...]
    wired: bool = False  # heads of one size may also trade places
    lengths: tuple[Lengths, ...] = field(default=(), compare=False)

    @cached_property
    def has_limits(self) -> bool:
        return any(head.patterns or (self.wired and head.known) for head in self.heads)

    def limits(self, source: int, target: int) -> dict[int, Array]:
        """With one head read in the place of another: for each cell that is not free, a mask of its possible images."""
        one, other = self.heads[source], self.heads[target]
        if source != target and (one.known or other.known):
            return dict.fromkeys(range(one.size), np.zeros(other.size, dtype=bool))
        return dict(one.limits)

    @property
    def is_joint(self) -> bool:
        return len(self.heads) == 1 and len(self.heads[0].slots) == 1

    def is_like(self, other: "Architecture") -> bool:
        return self.wired == other.wired and set(self.heads) == set(other.heads)

    def is_within(self, other: "Architecture") -> bool:
        """Whether the other one can express every map of this one."""
        if other.name == "joint":
            return True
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
        read = [head for head in self.heads if not head.known]
        return [[[concepts.names[member] for member in slot] for slot in head.slots] for head in read]


def declare_heads(declaration: Any, concepts: Concepts) -> Architecture:
    if isinstance(declaration, str):
        name = declaration.strip().casefold()
        if name not in NAMED:
            raise TaskError(f"unknown architecture {declaration!r}. {suggestion(name, NAMED)}")
        layout = _named_layout(name, concepts)
    else:
        name, layout = "custom", _listed_layout(declaration, concepts)
    heads = (*(head_over(slots, concepts) for slots in layout), *(_known_head(own, concepts) for own in concepts.known))
    if name == "permuted":  # a wiring counts on each head having the number of its concept
        heads = tuple(sorted(heads, key=lambda head: head.slots))
    sizes = [concepts.sizes[member] for member in concepts.predicted]
    architecture = Architecture(name, heads, name == "permuted" and len(set(sizes)) < len(sizes), concepts.lengths)
    for head in heads:
        if head.size > MAX_CELLS and not architecture.is_joint:
            members = listing(concepts.names[member] for member in head.slots[0])
            hint = (
                ". Beside known inputs, so large a state needs other heads than joint ones" if name == "joint" else ""
            )
            raise TaskError(f"the head over {members} has more than the limit of {MAX_CELLS:,} cells{hint}")
    return architecture


def whole_states(concepts: Concepts) -> Architecture:
    """One table over whole states, known inputs included, in which any map can be written down."""
    return Architecture("joint", (head_over([tuple(range(len(concepts)))], concepts),), lengths=concepts.lengths)


def head_over(slots: Sequence[Slot], concepts: Concepts) -> Head:
    shape = tuple(concepts.sizes[member] for member in slots[0])
    can_be_absent = tuple(concepts[member].values != concepts[member].real_values for member in slots[0])
    if not any(can_be_absent):
        return Head(tuple(slots), shape)
    place_of = {
        member: (number, place)
        for number, lengths in enumerate(concepts.lengths)
        for members in lengths.members
        for place, member in enumerate(members)
    }
    patterns: set[Pattern] = set()
    for slot in slots:
        places = [place_of.get(member) for member in slot]
        ends = [{lengths.shortest} for lengths in concepts.lengths]  # the lengths that the slot tells apart
        for number, place in filter(None, places):
            ends[number].add(max(place + 1, concepts.lengths[number].shortest))
        if math.prod(map(len, ends)) > MAX_CELLS:
            raise TaskError(f"one head sees more than the limit of {MAX_CELLS:,} combinations of lengths")
        patterns |= {tuple(at is None or at[1] < end[at[0]] for at in places) for end in product(*ends)}
    return Head(tuple(slots), shape, patterns=tuple(sorted(patterns)), can_be_absent=can_be_absent)


def _known_head(member: int, concepts: Concepts) -> Head:
    return Head(((member,),), (concepts.sizes[member],), known=True)


def _named_layout(name: str, concepts: Concepts) -> list[list[Slot]]:
    singles: list[list[Slot]] = [[(member,)] for member in concepts.singles if not concepts[member].known]
    arrays = {stem: members for stem, members in concepts.arrays.items() if not concepts[members[0]].known}
    if name == "joint":
        return [[concepts.predicted]]
    if name == "shared":
        shared: list[list[Slot]] = [[(member,) for member in array] for array in arrays.values()]
        return sorted(shared + singles)
    if name == "objects" and arrays:
        counts = {stem: concepts.lengths_of(stem) or len(members) for stem, members in arrays.items()}
        if len(set(counts.values())) > 1:
            found = listing(f"{stem} has {count}" for stem, count in counts.items())
            hint = f'; count = "len({next(iter(arrays))})" ties the later ones to the first' if concepts.lengths else ""
            raise TaskError(f"objects heads need arrays of one length, but {found}{hint}")
        return sorted([list(zip(*arrays.values(), strict=True)), *singles])
    if name == "permuted" and concepts.lengths:
        raise TaskError("permuted heads exchange places, which examples of different lengths do not all have")
    return [[(member,)] for member in concepts.predicted]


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
        if concepts[member].known and uses[member]:
            raise TaskError(f"{name} is a known input, which no head reads")
        if not concepts[member].known and uses[member] != 1:
            raise TaskError(f"every concept needs exactly one slot, but {name} is in {uses[member]}")
    return layout
