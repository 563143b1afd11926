"""Counting with a general model counter, which runs beside the other attempts in a process of its own."""

from functools import partial

from fiberscope.engines.per_head.search.checker import Checker
from fiberscope.engines.per_head.search.encoding import Encoding
from fiberscope.engines.per_head.search.problem import Problem, orders_of
from fiberscope.engines.per_head.search.separation import Separation
from fiberscope.logic.solvers.formula import Formula
from fiberscope.logic.solvers.ganak import counting
from fiberscope.util import allowances
from fiberscope.util.errors import TooLarge
from fiberscope.util.turns import END_TURN, Attempt, patiently

_MOST_CLAUSES = 1_000_000
_TOO_MANY_CLAUSES = f"the rows need over {_MOST_CLAUSES:,} clauses"


def count_models(problem: Problem) -> Attempt:
    encoding = yield from patiently(partial(Encoding, problem))
    for demand in Checker(problem.cells).demands():
        fits = yield from patiently(partial(encoding.add, demand))
        if not fits or len(encoding.formula.clauses) > _MOST_CLAUSES:
            raise TooLarge(_TOO_MANY_CLAUSES)
        yield 1
    for apart in Separation(problem.cells).demands() if problem.cells.can_collide else ():
        encoding.keep_apart(apart)
        if len(encoding.formula.clauses) > _MOST_CLAUSES:
            raise TooLarge(_TOO_MANY_CLAUSES)
        yield 1
    factor = orders_of(problem.blocks) * orders_of(problem.settled_blocks)
    counted = []
    for literals, weights in zip(encoding.literals, problem.choices, strict=True):
        counted.append(list(literals.values()))
        if len(set(weights.values())) == 1:
            factor *= next(iter(weights.values()))
        else:
            counted.append(_weigh(encoding.formula, [(literals[point], weights[point]) for point in weights]))
    with counting(encoding.formula, counted) as running:
        del encoding
        while (models := running.result(allowances.POLL)) is None:
            yield END_TURN
        return factor * models


def _weigh(formula: Formula, weighted: list[tuple[int, int]]) -> list[int]:
    """New bits that spell a number below the weight of whichever literal is true."""
    bits = formula.new_variables((max(weight for _, weight in weighted) - 1).bit_length())
    for literal, weight in weighted:
        ones = [place for place in range(len(bits)) if (weight - 1) >> place & 1]
        for place in set(range(len(bits))) - set(ones):
            formula.add([-literal, -bits[place], *(-bits[one] for one in ones if one > place)])
    return bits
