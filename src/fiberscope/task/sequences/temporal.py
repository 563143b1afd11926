"""Reads a rule that is an automaton or an LTLf formula over the steps of an array."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fiberscope.logic.automata.automaton import MAX_TRANSITIONS, Automaton, explore, refuse_size
from fiberscope.logic.expressions import operators as ops
from fiberscope.logic.expressions.algebra import apply, total
from fiberscope.logic.expressions.expression import Expr, constant, leaf
from fiberscope.logic.expressions.rounding import exact_value
from fiberscope.task.concepts import Concepts, check_keys
from fiberscope.task.values import Spellings, shown
from fiberscope.util.arrays import all_states, state_numbers, strides
from fiberscope.util.errors import TaskError, listing, located, suggestion

_EXAMPLE = "{ start = 0, accept = [1], next = [[0, 1], [1, 1]] }"


@dataclass(frozen=True, eq=False)
class TemporalRule:
    """A symbol of its automaton is one value for each of the arrays, the last changing fastest."""

    source: Mapping[str, Any]  # as a task file holds it
    arrays: tuple[str, ...]
    automaton: Automaton

    def unrolled(self, concepts: Concepts) -> Expr:
        places = zip(*(concepts.arrays[name] for name in self.arrays), strict=True)
        return self.automaton.unrolled(self._symbol(members, concepts) for members in places)

    def over(self, arrays: Sequence[str], concepts: Concepts) -> Automaton:
        """The same automaton, reading these arrays, which include its own."""
        symbols = all_states(_sizes(arrays, concepts))[:, [arrays.index(name) for name in self.arrays]]
        return Automaton(
            self.automaton.following[:, state_numbers(symbols, _sizes(self.arrays, concepts))], self.automaton.outputs
        )

    def _symbol(self, members: Sequence[int], concepts: Concepts) -> Expr:
        skip, sizes = self.automaton.symbols, _sizes(self.arrays, concepts)
        terms = [
            leaf(member, [value * stride if value < size else skip for value in range(concepts.sizes[member])])
            for member, size, stride in zip(members, sizes, map(int, strides(sizes)), strict=True)
        ]
        return apply(ops.MIN, [total(terms), constant(skip)])


def is_temporal(source: Any) -> bool:
    return isinstance(source, Mapping) and not source.keys().isdisjoint(["ltlf", "automaton", "over"])


def read_temporal(source: Mapping[str, Any], concepts: Concepts) -> TemporalRule:
    check_keys(source, ["ltlf", "automaton", "over"])
    if ("ltlf" in source) == ("automaton" in source):
        raise TaskError('give either ltlf or automaton, as in { ltlf = "F key", over = "step" }')
    with located("over"):
        arrays = _arrays(source.get("over"), concepts)
    symbols = math.prod(_sizes(arrays, concepts))
    refuse_size(1, symbols)
    plain: dict[str, Any] = {}
    if "ltlf" in source:
        with located("ltlf"):
            plain["ltlf"], automaton = source["ltlf"], _read_ltlf(source["ltlf"], _Atoms(arrays, concepts), symbols)
    else:
        with located("automaton"):
            plain["automaton"], automaton = _read_automaton(source["automaton"], symbols)
    return TemporalRule(plain | {"over": arrays[0] if len(arrays) == 1 else list(arrays)}, arrays, automaton)


def _sizes(arrays: Sequence[str], concepts: Concepts) -> list[int]:
    return [len(concepts[concepts.arrays[name][0]].real_values) for name in arrays]


def _arrays(over: Any, concepts: Concepts) -> tuple[str, ...]:
    if not concepts.arrays:
        raise TaskError('a temporal rule reads an array, such as step = { values = ["key", "door"], count = "1.." }')
    if over is None and len(concepts.arrays) == 1:
        return tuple(concepts.arrays)
    names = [over] if isinstance(over, str) else over
    if not isinstance(names, list | tuple) or not names:
        raise TaskError(f"name the array that the rule reads, one of {listing(concepts.arrays)}")
    for name in names:
        if not isinstance(name, str) or name not in concepts.arrays:
            raise TaskError(f"no array is named {name!r}. {suggestion(name, concepts.arrays)}")
    lengths = {concepts.lengths_of(name) or len(concepts.arrays[name]) for name in names}
    if len(lengths) > 1 or len(set(names)) < len(names):
        raise TaskError(f'name each array once, and only arrays of one length; count = "len({names[0]})" ties them')
    return tuple(names)


class _Atoms:
    """An atom is a value of one of the arrays, or the name of a Boolean array."""

    def __init__(self, arrays: Sequence[str], concepts: Concepts) -> None:
        self._values = {name: concepts[concepts.arrays[name][0]].real_values for name in arrays}
        self._spellings = {name: Spellings(values) for name, values in self._values.items()}
        self._columns = dict(zip(arrays, all_states(_sizes(arrays, concepts)).T, strict=True))
        self._booleans = [name for name, values in self._values.items() if set(values) == {0, 1}]
        self.names = {str(shown(value)) for values in self._values.values() for value in values} | {*self._booleans}

    def symbols(self, atom: str) -> frozenset[int]:
        found = [(name, spellings.position(atom)) for name, spellings in self._spellings.items()]
        found = [(name, position) for name, position in found if position is not None]
        found += [(name, self._values[name].index(1)) for name in self._booleans if name == atom]
        if not found:
            raise TaskError(
                f"{atom!r} is not a value of {listing(self._values)}. {suggestion(atom, sorted(self.names))}"
            )
        if len(found) > 1:
            raise TaskError(
                f"{atom!r} is a value of {listing(name for name, _ in found)}; give their values other names"
            )
        name, position = found[0]
        return frozenset(np.flatnonzero(self._columns[name] == position).tolist())


def _read_ltlf(text: Any, atoms: _Atoms, symbols: int) -> Automaton:
    from fiberscope.logic.automata.formulas import read_formula
    from fiberscope.logic.automata.progression import automaton_of

    if not isinstance(text, str):
        raise TaskError(f"expected a formula in quotes, got {text!r}")
    return automaton_of(read_formula(text, atoms.symbols, atoms.names), symbols)


def _read_automaton(source: Any, symbols: int) -> tuple[dict[str, Any], Automaton]:
    check_keys(source, ["start", "accept", "outputs", "next"])
    plain = {key: _plain(value) for key, value in source.items()}
    if "next" not in plain or ("accept" in plain) == ("outputs" in plain):
        raise TaskError(f"it needs next, and either accept or outputs, as in {_EXAMPLE}")
    table = plain["next"]
    if not isinstance(table, list) or not table:
        raise TaskError(f"next: expected a row for each state, as in {_EXAMPLE}")
    refuse_size(len(table), symbols)
    for state, row in enumerate(table):
        with located(f"next[{state}]"):
            if not isinstance(row, list) or len(row) != symbols:
                got = f"{len(row):,}" if isinstance(row, list) else repr(row)
                raise TaskError(f"expected {symbols:,} states, one for each value of a step, got {got}")
            _check_states(row, len(table))
    with located("start"):
        _check_states([start := plain.get("start", 0)], len(table))
    if "accept" in plain:
        with located("accept"):
            _check_states(plain["accept"], len(table))
        outputs = np.isin(np.arange(len(table)), plain["accept"]).astype(int).tolist()
    else:
        with located("outputs"):
            if not isinstance(plain["outputs"], list) or len(plain["outputs"]) != len(table):
                raise TaskError(f"expected a label for each of the {len(table):,} states")
            outputs = list(map(exact_value, plain["outputs"]))
    return plain, explore(start, table.__getitem__, outputs.__getitem__).minimal()


def _plain(given: Any, depth: int = 2) -> Any:
    """Arrays, tuples and sets as lists."""
    given = given.tolist() if hasattr(given, "tolist") else given
    if depth and isinstance(given, list | tuple | set | frozenset | range) and len(given) <= MAX_TRANSITIONS:
        return [_plain(item, depth - 1) for item in given]
    return given


def _check_states(given: Any, states: int) -> None:
    if not isinstance(given, list):
        raise TaskError(f"expected a list of states, got {given!r}")
    for state in given:
        if type(state) is not int or not 0 <= state < states:
            raise TaskError(f"{state!r} is not a state; the rows of next are the states 0 to {states - 1}")
