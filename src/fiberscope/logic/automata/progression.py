"""Turns an LTLf formula into its minimal automaton, by formula progression.

A state is what the rest of the trace still owes: alternatives, each a set of duties. A duty is a formula that must hold
at the next step. A strong one also needs that step to exist, so a trace may end where some alternative has none.
"""

from collections.abc import Callable, Iterable
from functools import reduce
from typing import NamedTuple, TypeAlias

import numpy as np

from fiberscope.logic.automata.automaton import Automaton, explore, product
from fiberscope.logic.automata.formulas import Formula
from fiberscope.logic.expressions.operators import Value
from fiberscope.util.arrays import group_rows
from fiberscope.util.errors import TaskError

MAX_COMPARISONS = 10_000_000  # of alternatives; a few seconds

_CONNECTIVES: dict[str, Callable[[tuple[Value, ...]], Value]] = {
    "&": lambda pair: pair[0] & pair[1],
    "|": lambda pair: pair[0] | pair[1],
    "->": lambda pair: int(pair[0] <= pair[1]),
    "<->": lambda pair: int(pair[0] == pair[1]),
}


class _Duty(NamedTuple):
    formula: Formula
    holds: bool  # or else it must fail
    is_strong: bool


Owed: TypeAlias = frozenset[frozenset[_Duty]]

_NOTHING: Owed = frozenset([frozenset()])
_IMPOSSIBLE: Owed = frozenset()
_TRUE = Formula("true")


def automaton_of(formula: Formula, symbols: int) -> Automaton:
    """Its output is 1 after a trace that satisfies the formula. Traces have at least one step."""
    return _Progression().automaton(formula, symbols)


class _Progression:
    def __init__(self) -> None:
        self._after: dict[tuple[Formula, bool, int], Owed] = {}
        self._comparisons = 0

    def automaton(self, formula: Formula, symbols: int) -> Automaton:
        """The outer connectives become products, each minimised, which keeps a long list of rules small."""
        if formula.operator in _CONNECTIVES:
            parts = (self.automaton(operand, symbols) for operand in formula.operands)
            return reduce(lambda left, right: product([left, right], _CONNECTIVES[formula.operator]).minimal(), parts)
        # Symbols that no atom tells apart lead to the same states.
        truths = [np.isin(np.arange(symbols), list(atom)) for atom in {frozenset[int](), *_atoms(formula)}]
        first, kind = group_rows(np.column_stack(truths).astype(np.intp))
        by_kind = explore(
            _owing(formula, True, True),
            lambda owed: [self._step(owed, symbol) for symbol in first.tolist()],
            lambda owed: int(any(not any(duty.is_strong for duty in duties) for duties in owed)),
        ).minimal()
        return Automaton(by_kind.following[:, kind], by_kind.outputs)

    def _step(self, owed: Owed, symbol: int) -> Owed:
        return self._any(self._all(self._owed(duty.formula, duty.holds, symbol) for duty in duties) for duties in owed)

    def _owed(self, formula: Formula, holds: bool, symbol: int) -> Owed:
        """What the rest of the trace owes, if the formula is to hold (or fail) at a step that shows this symbol."""
        key = formula, holds, symbol
        if key not in self._after:
            self._after[key] = self._expand(formula, holds, symbol)
        return self._after[key]

    def _expand(self, formula: Formula, holds: bool, symbol: int) -> Owed:
        def now(place: int, positive: bool = True) -> Owed:
            return self._owed(formula.operands[place], holds == positive, symbol)

        def later(what: Formula, is_strong: bool) -> Owed:
            return _owing(what, holds, is_strong == holds)

        # Negation is pushed inwards by De Morgan's laws. It also makes a strong duty weak, and a weak one strong.
        both, either = (self._all, self._any) if holds else (self._any, self._all)
        match formula.operator:
            case "atom" | "true" | "false":
                is_true = formula.operator == "true" or symbol in formula.symbols
                return _NOTHING if is_true == holds else _IMPOSSIBLE
            case "last":
                return _owing(_TRUE, not holds, not holds)
            case "!":
                return now(0, positive=False)
            case "&":
                return both(map(now, range(len(formula.operands))))
            case "|":
                return either(map(now, range(len(formula.operands))))
            case "->":
                return either([now(0, positive=False), now(1)])
            case "<->":
                return either([both([now(0), now(1)]), both([now(0, positive=False), now(1, positive=False)])])
            case "X" | "WX":
                return later(formula.operands[0], is_strong=formula.operator == "X")
            case "F":
                return either([now(0), later(formula, is_strong=True)])
            case "G":
                return both([now(0), later(formula, is_strong=False)])
            case "U" | "W":
                return either([now(1), both([now(0), later(formula, is_strong=formula.operator == "U")])])
            case _:  # R
                return both([now(1), either([now(0), later(formula, is_strong=False)])])

    def _any(self, options: Iterable[Owed]) -> Owed:
        return self._simplest({duties for owed in options for duties in owed})

    def _all(self, parts: Iterable[Owed]) -> Owed:
        result = _NOTHING
        for owed in parts:
            self._spend(len(result) * len(owed))
            if owed is not _NOTHING:
                result = self._simplest({mine | theirs for mine in result for theirs in owed})
        return result

    def _simplest(self, alternatives: set[frozenset[_Duty]]) -> Owed:
        """Without the alternatives that ask more than another does."""
        self._spend(len(alternatives) ** 2 + 5)
        return frozenset(duties for duties in alternatives if not any(other < duties for other in alternatives))

    def _spend(self, comparisons: int) -> None:
        self._comparisons += comparisons
        if self._comparisons > MAX_COMPARISONS:
            raise TaskError(
                f"turning the formula into an automaton takes more than the limit of {MAX_COMPARISONS:,} steps; "
                "split it into several labels"
            )


def _owing(formula: Formula, holds: bool, is_strong: bool) -> Owed:
    return frozenset([frozenset([_Duty(formula, holds, is_strong)])])


def _atoms(formula: Formula) -> Iterable[frozenset[int]]:
    yield formula.symbols
    for operand in formula.operands:
        yield from _atoms(operand)
