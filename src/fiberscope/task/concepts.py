"""Named concepts with finitely many values, alone or in arrays."""

import keyword
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from fiberscope.logic.expressions.expression import Expr, leaf
from fiberscope.logic.expressions.operators import Value
from fiberscope.logic.expressions.rounding import exact_value
from fiberscope.logic.expressions.sequences import Term, list_of
from fiberscope.task.adapters.objects import comes_from
from fiberscope.task.tables.sources import as_table
from fiberscope.task.tables.spelling import declaring_missing, may_mark_missing
from fiberscope.task.tables.table import Table
from fiberscope.task.values import Spellings, is_blank, shown
from fiberscope.util.arrays import Array
from fiberscope.util.errors import TaskError, listing, located, suggestion

MAX_CONCEPTS = 5_000
MAX_VALUES = 5_000

BLANK = -1


@dataclass(frozen=True)
class Concept:
    name: str
    values: tuple[Value, ...]


@dataclass(frozen=True)
class Concepts:
    """The concepts in row order. Engines refer to a concept, and to each of its values, by position."""

    members: tuple[Concept, ...]
    arrays: Mapping[str, tuple[int, ...]]
    aliases: Mapping[str, str] = field(default_factory=dict, compare=False)  # by the name of a CPMpy variable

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

    def leaves(self) -> list[Expr]:
        return [leaf(position, concept.values) for position, concept in enumerate(self.members)]

    def terms(self) -> dict[str, Term]:
        """What each name stands for in an expression, in the order of a row."""
        leaves = self.leaves()
        arrays = {name: list_of(leaves[member] for member in members) for name, members in self.arrays.items()}
        stems = (name.partition("[")[0] for name in self.names)
        return {stem: arrays.get(stem, member) for stem, member in zip(stems, leaves, strict=True)}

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

    def encode(self, table: Table, blanks: bool = False) -> Array:
        """The table as positions of values. With `blanks`, an empty cell or an absent column is BLANK."""
        columns = np.full((len(self), table.length), BLANK, dtype=np.int16)
        spellings = {values: Spellings(values) for values in {concept.values for concept in self.members}}
        for position, concept in enumerate(self.members):
            if concept.name in table.columns:
                columns[position] = _encode_column(table, concept, spellings[concept.values], blanks)
        rows = columns.T.astype(np.int32, order="C")
        rows.flags.writeable = False
        return rows

    def encode_rows(self, source: Any) -> Array:
        return self.encode(as_table(source, self.names))

    def values_of(self, positions: Sequence[int], members: Sequence[int] | None = None) -> tuple[Any, ...]:
        """The values of a state, or of some members, as results show them."""
        concepts = self.members if members is None else [self.members[member] for member in members]
        return tuple(shown(concept.values[position]) for concept, position in zip(concepts, positions, strict=True))

    def describe(self, state: Sequence[int]) -> dict[str, Any]:
        return dict(zip(self.names, self.values_of(state), strict=True))

    @cached_property
    def _positions(self) -> dict[str, tuple[int, ...]]:
        return {**self.arrays, **{name: (position,) for position, name in enumerate(self.names)}}


def _encode_column(table: Table, concept: Concept, spellings: Spellings, blanks: bool) -> Array:
    def code_of(cell: Any) -> int:
        if is_blank(cell) and not (isinstance(cell, str) and cell in concept.values):
            if cell is None and marks_in_use:
                raise TaskError(f"{marks_in_use[0]!r} is declared as missing, but is also a value of {concept.name}")
            if blanks:
                return BLANK
            hint = "" if table.missing else f". To leave such rows out, pass {declaring_missing('')}"
            raise TaskError(f"the cell is empty, but a row of data needs a value for every concept{hint}")
        position = spellings.position(cell)
        if position is None:
            values = listing((repr(shown(value)) for value in concept.values), 12)
            hint = f". If it means that there is none, pass {declaring_missing(cell)}" * may_mark_missing(cell)
            raise TaskError(f"{cell!r} is not a value of {concept.name}, which takes {values}{hint}")
        return position

    marks_in_use = [mark for mark in table.missing if not is_blank(mark) and spellings.position(mark) is not None]
    return table.decode(concept.name, code_of)


def declare_concepts(declarations: Any) -> Concepts:
    if comes_from("torch_concepts", declarations):
        from fiberscope.task.adapters.annotations import concepts_from_annotations

        declarations = concepts_from_annotations(declarations)
    if not isinstance(declarations, Mapping) or not declarations:
        raise TaskError('[concepts]: declare at least one concept, as in digit = "0..9"')
    members: list[Concept] = []
    arrays = {}
    aliases: dict[str, int] = {}
    for name, declaration in declarations.items():
        with located(f"[concepts] {name}"):
            check_name(name)
            if comes_from("cpmpy", declaration):
                from fiberscope.task.adapters.cpmpy_rules import declare

                declaration, variables = declare(declaration)
                aliases |= {variable: len(members) + place for place, variable in enumerate(variables)}
            values, count = _unpack(declaration)
            if len(members) + (count or 1) > MAX_CONCEPTS:
                raise TaskError(f"a task may have at most {MAX_CONCEPTS:,} concepts")
            if count is None:
                members.append(Concept(name, values))
            else:
                arrays[name] = tuple(range(len(members), len(members) + count))
                members += [Concept(f"{name}[{place}]", values) for place in range(count)]
    return Concepts(tuple(members), arrays, {alias: members[position].name for alias, position in aliases.items()})


def check_name(name: Any) -> None:
    if not isinstance(name, str) or not name.isidentifier() or keyword.iskeyword(name):
        raise TaskError("a name needs letters, digits and underscores only, no digit first, and no Python keyword")


def check_keys(given: Any, allowed: Sequence[str]) -> None:
    if not isinstance(given, Mapping):
        raise TaskError(f"expected a table with the keys {', '.join(allowed)}, got {given!r}")
    for key in given:
        if key not in allowed:
            raise TaskError(f"unknown key {key!r}. {suggestion(key, allowed)}")


def _unpack(declaration: Any) -> tuple[tuple[Value, ...], int | None]:
    if not isinstance(declaration, Mapping):
        return _domain(declaration), None
    check_keys(declaration, ["values", "count"])
    if "values" not in declaration:
        raise TaskError('the key "values" is missing, as in { values = "0..9", count = 2 }')
    count = declaration.get("count")
    if count is not None and (not isinstance(count, int | np.integer) or isinstance(count, bool) or count < 1):
        raise TaskError(f"count must be a whole number of at least 1, got {count!r}")
    return _domain(declaration["values"]), None if count is None else int(count)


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
    values = tuple(map(exact_value, declaration))
    for value, times in Counter(values).items():
        if times > 1:
            raise TaskError(f"the value {shown(value)!r} is listed twice")
    return values
