"""Turns a Python function into expressions, by calling it once on every combination of its arguments."""

import inspect
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from enum import Enum
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from fiberscope.logic.diagrams.diagram import Diagram, reduced
from fiberscope.logic.expressions import operators as ops
from fiberscope.logic.expressions.algebra import apply
from fiberscope.logic.expressions.expression import FALSE, TRUE, Expr, constant, leaf
from fiberscope.logic.expressions.operators import Value
from fiberscope.logic.expressions.rounding import exact_value, without_rounding
from fiberscope.logic.expressions.sequences import Items, Term, list_of, scalar
from fiberscope.logic.expressions.truth import guarded_values
from fiberscope.util.arrays import Array, renumber
from fiberscope.util.errors import TaskError, suggestion

MAX_CALLS = 1 << 22

_BY_NAME = "the function must take its arguments by name, as in `lambda digit: sum(digit)`"


def tabulate(
    function: Callable[..., Any], concepts: Mapping[str, Term], alike: Sequence[Sequence[str]] = ()
) -> Diagram:
    """The function takes concepts by name, an array as a tuple, and returns a value, a list of values or None.

    `alike` lists groups of arrays that always have one length.
    """
    names = argument_names(function, concepts)
    _refuse_calls(math.prod(_count(concepts[name]) for name in names))
    tied = [group for arrays in alike if len(group := set(arrays) & set(names)) > 1]
    results = []
    for state in product(*(_options(name, concepts[name]) for name in names)):
        arguments = dict(zip(names, state, strict=True))
        exists = not tied or all(len({len(arguments[name]) for name in group}) == 1 for group in tied)
        results.append(_result(function, arguments) if exists else ops.UNDEFINED)
    codes, distinct = ops.number_values(results)
    return _diagram(*_tree([concepts[name] for name in names]), codes, exact_labels(distinct))


def exact_labels(results: Sequence[Any]) -> list[Value]:
    """All the results of a rule (scalars, tuples or sets of them, or None), with one label for floats that are one."""
    if any(isinstance(result, frozenset) for result in results):
        results = _sets_in_order(results)
    rows = [result if isinstance(result, tuple) else (result,) for result in results]
    columns = [
        iter(without_rounding(row[place] for row in rows if place < len(row)))
        for place in range(max(map(len, rows), default=0))
    ]
    exact = [tuple(map(next, columns[: len(row)])) for row in rows]
    return [row if isinstance(result, tuple) else row[0] for result, row in zip(results, exact, strict=True)]


def _sets_in_order(results: Sequence[Any]) -> list[Any]:
    """Each set as a rising tuple. Rounding goes first, since it may make two members one."""
    members = list({member for result in results if isinstance(result, frozenset) for member in result})
    exact = dict(zip(members, without_rounding(members), strict=True))
    return [
        tuple(sorted({exact[member] for member in result}, key=ops.in_order))
        if isinstance(result, frozenset)
        else result
        for result in results
    ]


def count_states(leaves: Sequence[Expr]) -> int:
    states = math.prod(len(part.values) for part in leaves)
    _refuse_calls(states)
    return states


def _refuse_calls(states: int) -> None:
    if states > MAX_CALLS:
        raise TaskError(
            f"the rule's arguments have more than the limit of {MAX_CALLS:,} combinations; "
            "write the rule as an expression, which is never tabulated"
        )


def diagram_over(leaves: Sequence[Expr], codes: Array, values: Sequence[Value]) -> Diagram:
    """`codes` places the result of every state in `values`, the last leaf changing fastest."""
    return _diagram(*_tree(leaves), codes, values)


def _diagram(variables: list[int], layers: list[Array], codes: Array, values: Sequence[Value]) -> Diagram:
    used, codes = renumber(codes, len(values))
    merged, distinct = ops.number_values(values[code] for code in used.tolist())
    return reduced(variables, layers, merged[codes], distinct)


def _tree(terms: Sequence[Term]) -> tuple[list[int], list[Array]]:
    """The variables and layers of a tree whose ends are the states, in the order of `_options`.

    An edge that no state takes, such as a step after the end of a sequence, leads where the node's first edge does.
    """
    variables, layers, width = [], [], 1
    for term in terms:
        has_ended = np.zeros(width, dtype=bool)
        for guard, member in _members(term):
            variable = guard.variable if member.variable is None else member.variable
            if variable is None:
                continue
            values = len(_values(term, member))
            choices = np.where(has_ended, 1, values + (guard is not TRUE))
            edges = np.arange(values + (isinstance(term, Items) and term.is_packed))
            firsts = choices.cumsum() - choices
            variables.append(variable)
            layers.append(firsts[:, None] + edges * (edges < choices[:, None]))
            width = int(choices.sum())
            has_ended = np.repeat(has_ended, choices) | (np.arange(width) - np.repeat(firsts, choices) == values)
    return variables, layers


def _members(term: Term) -> list[tuple[Expr, Expr]]:
    return [(TRUE, term)] if isinstance(term, Expr) else [(guard, scalar(item)) for guard, item in term.guarded]


def _values(term: Term, member: Expr) -> tuple[Value, ...]:
    """A member of an array of varying length has a last value that stands for its absence."""
    is_padded = isinstance(term, Items) and term.is_packed and member.variable is not None
    return member.values[:-1] if is_padded else member.values


def _count(term: Term) -> int:
    count = 1
    for guard, member in reversed(_members(term)):
        count = count * len(_values(term, member)) + (guard is not TRUE)
    return count


def _options(name: str, term: Term) -> Iterable[Any]:
    """What the function can get for a concept or an array. A tuple comes after those that it begins."""
    if isinstance(term, Expr):
        return guarded_values(name, term.values)
    values = [guarded_values(f"{name}[{k}]", _values(term, member)) for k, (_, member) in enumerate(_members(term))]
    if term.is_fixed:
        return product(*values)
    rests: list[tuple[Any, ...]] = [()]
    for guard, firsts in zip(reversed(term.guards), reversed(values), strict=True):
        rests = [(first, *rest) for first in firsts for rest in rests]
        if guard is not TRUE:
            rests.append(())
    return rests


def as_term(whole: Diagram) -> Term:
    """A diagram's values may be tuples, which make a list."""
    lists = [value for value in whole.values if isinstance(value, tuple)]
    if not lists:
        return _as_expression(whole)
    if len(lists) < sum(value is not ops.UNDEFINED for value in whole.values):
        raise TaskError("the rule must give a list on every state, or on none")
    longest = max(lists, key=len)

    def column(function: Callable[[tuple[Value, ...]], Value]) -> Expr:
        return _as_expression(whole.map(lambda value: ops.UNDEFINED if value is ops.UNDEFINED else function(value)))

    items = [column(partial(_item, place, filler)) for place, filler in enumerate(longest)]
    if len(set(map(len, lists))) == 1:
        return list_of(items)
    length = column(len)
    guards = [apply(ops.LESS, [constant(place), length]) for place in range(len(longest))]
    return replace(list_of(items, guards), is_packed=True)


def _item(place: int, filler: Value, values: tuple[Value, ...]) -> Value:
    return values[place] if place < len(values) else filler


def argument_names(function: Callable[..., Any], concepts: Mapping[str, Term]) -> list[str]:
    try:
        parameters = inspect.signature(function).parameters
    except ValueError:
        raise TaskError(_BY_NAME) from None
    names = []
    for name, parameter in parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            return list(concepts)
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.POSITIONAL_ONLY):
            raise TaskError(_BY_NAME)
        if name in concepts:
            names.append(name)
        elif parameter.default is parameter.empty:
            raise TaskError(f"the function takes {name!r}, which is not a concept. {suggestion(name, concepts)}")
    return names


def _result(function: Callable[..., Any], arguments: dict[str, Any]) -> Value:
    try:
        result = function(**arguments)
    except ZeroDivisionError:
        return ops.UNDEFINED
    if result is None or type(result) is int:
        return result
    if hasattr(result, "detach"):  # a PyTorch tensor
        result = result.detach().cpu().numpy()
    if isinstance(result, set | frozenset):
        return frozenset(map(_scalar, result))
    if isinstance(result, list | tuple) or (isinstance(result, np.ndarray) and result.ndim):
        return tuple(map(_scalar, result))
    return _scalar(result)


def _scalar(result: Any) -> Any:
    """A float keeps its type, which tells how it was rounded."""
    if hasattr(result, "detach"):
        result = result.detach().cpu().numpy()
    if isinstance(result, np.ndarray) and not result.ndim:
        result = result[()]
    if isinstance(result, float | np.floating):
        if not math.isfinite(result):
            raise TaskError(f"the function returned {result}; return None for no label, or text such as '{result}'")
        return result
    if isinstance(result, int):
        return int(result)
    if isinstance(result, str):
        return str.__str__(result)
    return result.name if isinstance(result, Enum) else exact_value(result)


def _as_expression(diagram: Diagram) -> Expr:
    """A chain of table look-ups, one for each layer."""
    if not diagram.layers:
        return constant(diagram.values[0])
    expr = FALSE
    for variable, layer in zip(diagram.variables, diagram.layers, strict=True):
        table = layer.tolist()
        if variable == diagram.variables[-1]:
            table = [[diagram.values[code] for code in row] for row in table]
        expr = apply(ops.lookup(table), [expr, leaf(variable, range(layer.shape[1]))])
    return expr
