"""Named concepts with finitely many values, alone or in arrays."""

import keyword
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from fiberscope.logic.expressions.algebra import every
from fiberscope.logic.expressions.expression import Expr, leaf
from fiberscope.logic.expressions.operators import Value
from fiberscope.logic.expressions.rounding import exact_value, meant_value
from fiberscope.logic.expressions.sequences import Items, Term, list_of
from fiberscope.task.adapters.objects import comes_from
from fiberscope.task.adapters.symbols import Categorical
from fiberscope.task.encoding import BLANK as BLANK
from fiberscope.task.encoding import encode
from fiberscope.task.sequences.lengths import ABSENT, Lengths, read_count
from fiberscope.task.tables.table import Table
from fiberscope.task.values import shown
from fiberscope.util.arrays import Array
from fiberscope.util.errors import TaskError, located, suggestion

MAX_CONCEPTS = 5_000
MAX_VALUES = 5_000


@dataclass(frozen=True)
class Concept:
    name: str
    values: tuple[Value, ...]  # in an array of varying length, the last is ABSENT
    known: bool = False  # it is given with each example, and no head reads it

    @property
    def real_values(self) -> tuple[Value, ...]:
        """The values that an example can show and a model can predict."""
        return self.values[:-1] if self.values[-1] is ABSENT else self.values


@dataclass(frozen=True)
class Concepts:
    """The concepts in row order. Engines refer to a concept, and to each of its values, by position."""

    members: tuple[Concept, ...]
    arrays: Mapping[str, tuple[int, ...]]
    aliases: Mapping[str, str] = field(default_factory=dict, compare=False)  # by the name of a CPMpy variable
    lengths: tuple[Lengths, ...] = ()  # of the arrays whose length varies
    categorical: frozenset[int] = field(default=frozenset(), compare=False)  # one-hot to a module, even if two-valued

    def __len__(self) -> int:
        return len(self.members)

    def __iter__(self) -> Iterator[Concept]:
        return iter(self.members)

    def __getitem__(self, position: int) -> Concept:
        return self.members[position]

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(concept.name for concept in self.members)

    @cached_property
    def sizes(self) -> tuple[int, ...]:
        return tuple(len(concept.values) for concept in self.members)

    @cached_property
    def singles(self) -> list[int]:
        """The concepts that are in no array."""
        return [position for position, name in enumerate(self.names) if "[" not in name]

    @cached_property
    def known(self) -> tuple[int, ...]:
        return tuple(position for position, concept in enumerate(self.members) if concept.known)

    @cached_property
    def predicted(self) -> tuple[int, ...]:
        """The concepts that the model reads from its input."""
        return tuple(position for position, concept in enumerate(self.members) if not concept.known)

    @property
    def has_any_length(self) -> bool:
        return any(lengths.is_unlimited for lengths in self.lengths)

    @cached_property
    def state_count(self) -> int:
        """The states that exist. For sequences of any length, those that have places."""
        varying = {member for lengths in self.lengths for members in lengths.members for member in members}
        count = math.prod(size for member, size in enumerate(self.sizes) if member not in varying)
        for lengths in self.lengths:
            count *= sum(math.prod(lengths.absent) ** steps for steps in range(lengths.shortest, lengths.longest + 1))
        return count

    @cached_property
    def well_formed(self) -> Expr:
        """Holds on the rows that are states: no sequence is too short, or has a gap."""
        return every(lengths.well_formed for lengths in self.lengths)

    def lengths_of(self, array: str) -> Lengths | None:
        return next((lengths for lengths in self.lengths if array in lengths.arrays), None)

    def is_present(self, rows: Array) -> Array:
        """A mask of the cells that are not after the end of a sequence."""
        return np.asarray(rows != np.array([len(concept.real_values) for concept in self.members]))

    def is_predicted(self, rows: Array) -> Array:
        """A mask of the cells that a model fills in: those that are present, and not known."""
        return np.asarray(self.is_present(rows) & ~np.array([concept.known for concept in self.members]))

    def leaves(self) -> list[Expr]:
        """An absent member has its first value, which the guards of its array hide."""
        return [
            leaf(position, (concept.values[0] if value is ABSENT else value for value in concept.values))
            for position, concept in enumerate(self.members)
        ]

    def terms(self) -> dict[str, Term]:
        """What each name stands for in an expression, in the order of a row."""
        leaves = self.leaves()
        arrays = {name: list_of(leaves[member] for member in members) for name, members in self.arrays.items()}
        for lengths in self.lengths:
            for number, name in enumerate(lengths.arrays):
                arrays[name] = Items(arrays[name].items, tuple(lengths.present(number)), is_packed=True)
        stems = (name.partition("[")[0] for name in self.names)
        return {stem: arrays.get(stem, member) for stem, member in zip(stems, leaves, strict=True)}

    def declarations(self) -> dict[str, dict[str, Any]]:
        """What `declare_concepts` turns into these concepts."""
        declared: dict[str, dict[str, Any]] = {}
        for concept in self.members:
            name = concept.name.partition("[")[0]
            if name in declared:
                continue
            declared[name] = {"values": concept.real_values}
            if lengths := self.lengths_of(name):
                first = lengths.arrays[0]
                declared[name]["count"] = lengths.declaration if name == first else f"len({first})"
            elif name in self.arrays:
                declared[name]["count"] = len(self.arrays[name])
            if concept.known:
                declared[name]["known"] = True
        return declared

    def select(self, names: Any) -> tuple[int, ...]:
        """The positions of the named concepts; the name of an array stands for its members."""
        names = [names] if isinstance(names, str) else names
        if not isinstance(names, Iterable) or isinstance(names, Mapping):
            raise TaskError(f"expected a list of concept names, got {names!r}")
        positions: list[int] = []
        for name in names:
            if not isinstance(name, str) or name not in self._positions:
                raise TaskError(f"no concept is named {name!r}. {suggestion(name, self._positions)}")
            positions += self._positions[name]
        return tuple(positions)

    def table(self, source: Any, optional: Sequence[str] = ()) -> Table:
        """The columns of these concepts, from any form of table."""
        from fiberscope.task.tables.sources import as_table

        sequences = [name for lengths in self.lengths for name in lengths.arrays]
        return as_table(source, self.names, optional, sequences=sequences)

    def encode(self, table: Table, blanks: bool = False, open_ends: bool = False) -> Array:
        """The table as positions of values. With `blanks`, an empty cell or an absent column is BLANK.

        The empty cells after the last value of a sequence are ABSENT; with `open_ends`, they are BLANK too.
        """
        return encode(self, table, blanks, open_ends)

    def encode_rows(self, source: Any) -> Array:
        return self.encode(self.table(source))

    def values_of(self, positions: Sequence[int], members: Sequence[int] | None = None) -> tuple[Any, ...]:
        """The values of a state, or of some members, as results show them. An absent member has None."""
        concepts = self.members if members is None else [self.members[member] for member in members]
        return tuple(shown(concept.values[position]) for concept, position in zip(concepts, positions, strict=True))

    def describe(self, state: Sequence[int]) -> dict[str, Any]:
        """The value of each concept that the state has."""
        pairs = zip(self.names, self.values_of(state), strict=True)
        return {name: value for name, value in pairs if value is not ABSENT}

    @cached_property
    def _positions(self) -> dict[str, tuple[int, ...]]:
        return {**self.arrays, **{name: (position,) for position, name in enumerate(self.names)}}


def declare_concepts(declarations: Any, places: Mapping[str, int] | None = None) -> Concepts:
    """`places` gives, for an array of any length, the number of places to make; by default just enough to vary."""
    if comes_from("torch_concepts", declarations):
        from fiberscope.task.adapters.annotations import concepts_from_annotations

        declarations = concepts_from_annotations(declarations)
    if not isinstance(declarations, Mapping) or not declarations:
        raise TaskError('[concepts]: declare at least one concept, as in digit = "0..9"')
    members: list[Concept] = []
    arrays: dict[str, tuple[int, ...]] = {}
    aliases: dict[str, int] = {}
    categorical: set[str] = set()
    varying: dict[str, Lengths] = {}  # by the name of the first array
    for name, declaration in declarations.items():
        with located(f"[concepts] {name}"):
            check_name(name)
            if comes_from("cpmpy", declaration):
                from fiberscope.task.adapters.cpmpy_rules import declare

                declaration, variables = declare(declaration)
                aliases |= {variable: len(members) + place for place, variable in enumerate(variables)}
            values, count, known = _unpack(declaration)
            if isinstance(declaration["values"] if isinstance(declaration, Mapping) else declaration, Categorical):
                categorical.add(name)
            if count is None:
                _refuse_many(len(members) + 1)
                members.append(Concept(name, values, known))
                continue
            tie = _tie(count, arrays)
            shortest, longest = (len(arrays[tie]),) * 2 if tie else read_count(count)
            width = longest or max(shortest + 1, (places or {}).get(name, 0))
            _refuse_many(len(members) + width)
            arrays[name] = tuple(range(len(members), len(members) + width))
            lengths = next((lengths for lengths in varying.values() if tie in lengths.arrays), None)
            if shortest != longest:
                lengths = Lengths((), (), (), shortest, is_unlimited=longest is None)
            if lengths:
                lengths = lengths.with_array(name, arrays[name], len(values))
                varying[lengths.arrays[0]], values = lengths, (*values, ABSENT)
            members += [Concept(f"{name}[{place}]", values, known) for place in range(width)]
    if all(concept.known for concept in members):
        raise TaskError("[concepts]: every concept is known, so the model has nothing to read")
    names = {alias: members[position].name for alias, position in aliases.items()}
    one_hot = (position for position, concept in enumerate(members) if concept.name.partition("[")[0] in categorical)
    return Concepts(tuple(members), arrays, names, tuple(varying.values()), frozenset(one_hot))


def _refuse_many(concepts: int) -> None:
    if concepts > MAX_CONCEPTS:
        raise TaskError(f"a task may have at most {MAX_CONCEPTS:,} concepts")


def _tie(count: Any, arrays: Mapping[str, tuple[int, ...]]) -> str | None:
    """The earlier array in `count = "len(shape)"`."""
    if not (isinstance(count, str) and (tied := re.fullmatch(r"\s*len\(\s*(\w+)\s*\)\s*", count))):
        return None
    if tied[1] not in arrays:
        raise TaskError(f"count: no array above this one is named {tied[1]!r}")
    return tied[1]


def check_name(name: Any) -> None:
    if not isinstance(name, str) or not name.isidentifier() or keyword.iskeyword(name):
        raise TaskError("a name needs letters, digits and underscores only, no digit first, and no Python keyword")


def check_keys(given: Any, allowed: Sequence[str]) -> None:
    if not isinstance(given, Mapping):
        raise TaskError(f"expected a table with the keys {', '.join(allowed)}, got {given!r}")
    for key in given:
        if key not in allowed:
            raise TaskError(f"unknown key {key!r}. {suggestion(key, allowed)}")


def _unpack(declaration: Any) -> tuple[tuple[Value, ...], Any, bool]:
    """The values, the count if it is an array, and whether it is known."""
    if not isinstance(declaration, Mapping):
        return _domain(declaration), None, False
    check_keys(declaration, ["values", "count", "known"])
    if "values" not in declaration:
        raise TaskError('the key "values" is missing, as in { values = "0..9", count = 2 }')
    if not isinstance(known := declaration.get("known", False), bool):
        raise TaskError(f"known: expected true or false, got {known!r}")
    return _domain(declaration["values"]), declaration.get("count"), known


def _domain(declaration: Any) -> tuple[Value, ...]:
    if declaration is bool or (isinstance(declaration, str) and declaration.strip().casefold() == "bool"):
        return (0, 1)
    if isinstance(declaration, str) and (
        ends := re.fullmatch(r"\s*(-?\d{1,18})\s*\.\.\s*(-?\d{1,18})\s*", declaration)
    ):
        declaration = range(int(ends[1]), int(ends[2]) + 1)
    if not isinstance(declaration, list | tuple | range | np.ndarray):
        raise TaskError(f'expected "bool", a range such as "0..9" or a list of values, got {declaration!r}')
    if isinstance(declaration, np.ndarray) and declaration.ndim != 1:
        raise TaskError(f"expected a list of values, got an array of shape {declaration.shape}")
    if isinstance(declaration, range):
        declaration = declaration[: 2**62]  # or Python cannot tell its length
    if len(declaration) == 0:
        raise TaskError("it has no values")
    if len(declaration) > MAX_VALUES:
        raise TaskError(f"it has {len(declaration):,} values, more than the limit of {MAX_VALUES:,}")
    values = tuple(map(meant_value, declaration))
    if len(set(values)) < len(values):  # listed apart, so meant apart
        values = tuple(map(exact_value, declaration))
    for value, times in Counter(values).items():
        if times > 1:
            raise TaskError(f"the value {shown(value)!r} is listed twice")
    return values
