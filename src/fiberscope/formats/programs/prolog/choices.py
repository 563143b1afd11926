"""The probabilistic facts and disjunctions of a ground program, as random choices with exact probabilities."""

import operator
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from problog.logic import Constant, Term, unquote

from fiberscope.formats.programs.prolog.program import UNWRITTEN
from fiberscope.formats.programs.prolog.terms import is_number, merged_floats, problog_errors, value_of
from fiberscope.formats.programs.variables import RandomChoice
from fiberscope.util.errors import TaskError, located

_EXACT = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_SLACK = Fraction(1, 10**6)  # by which probabilities that were rounded for print may exceed 1


def choice_of(atoms: Sequence[Any]) -> RandomChoice:
    """Of the atoms of one disjunction. The last outcome is that none of them holds, if that can happen."""
    text = str(_fact(atoms[0]))
    with located(text), problog_errors():
        chances = [_probability(atom.probability) for atom in atoms]
        if min(chances) < 0 or sum(chances) > 1 + _SLACK:
            raise TaskError("probabilities must be at least 0, and add up to at most 1")
    total = sum(chances, Fraction())
    outcomes = [*chances, 1 - total] if total < 1 else [chance / total for chance in chances]
    return RandomChoice(text, tuple(outcomes), any(_is_learned(atom.probability) for atom in atoms))


def _fact(atom: Any) -> Any:
    """ProbLog names a part of a disjunction choice(group, number, fact, ...)."""
    return atom.name if atom.group is None else atom.name.args[2]


def _is_learned(term: Any) -> bool:
    return isinstance(term, Term) and term.functor == "t" and term.arity > 0


def _probability(term: Any) -> Fraction:
    if term == UNWRITTEN:
        raise TaskError("t(_) leaves its probability open; write the true one, as in t(0.3)")
    if _is_learned(term):
        return _probability(term.args[0])
    if term.arity == 2 and unquote(term.functor) in _EXACT:
        return Fraction(_EXACT[unquote(term.functor)](*map(_probability, term.args)))
    number = term if is_number(term) else Constant(float(term))
    rounded = value_of(number, merged_floats([number]))  # 0.333333333333333 is a third
    return Fraction(rounded or value_of(number))
