"""Turns a Python function into expressions, by calling it once on every combination of its arguments."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from fiberscope.logic.diagrams.diagram import Diagram, reduced
from fiberscope.logic.expressions import operators as ops
from fiberscope.logic.expressions.algebra import apply
from fiberscope.logic.expressions.expression import FALSE, Expr, constant, leaf
from fiberscope.logic.expressions.operators import Value
from fiberscope.logic.expressions.rounding import exact_value as exact_value
from fiberscope.logic.expressions.rounding import without_rounding
from fiberscope.logic.expressions.sequences import Items, Term, flatten, list_of
from fiberscope.logic.expressions.truth import guarded_values
from fiberscope.util.arrays import Array, renumber
from fiberscope.util.errors import TaskError, suggestion

MAX_CALLS = 1 << 22

_BY_NAME = "the function must take its arguments by name, as in `lambda digit: sum(digit)`"


def tabulate(function: Callable[..., Any], concepts: Mapping[str, Term]) -> Diagram:
    """The function takes concepts by name, an array as a tuple, and returns a value, a list of values or None."""
    names = _argument_names(function, concepts)
    leaves = [part for name in names for part in flatten(concepts[name])]
    count_states(leaves)
    results = [_result(function, dict(zip(names, state, strict=True))) for state in _states(names, concepts)]
    codes, distinct = ops.number_values(results)
    return diagram_over(leaves, codes, exact_labels(distinct))


def exact_labels(results: Sequence[Any]) -> list[Value]:
    """All the results of a rule (scalars, tuples of them, or None), with one label for floats that are one."""
    rows = [result if isinstance(result, tuple) else (result,) for result in results]
    columns = [
        iter(without_rounding(row[place] for row in rows if place < len(row)))
        for place in range(max(map(len, rows), default=0))
    ]
    exact = [tuple(map(next, columns[: len(row)])) for row in rows]
    return [row if isinstance(result, tuple) else row[0] for result, row in zip(results, exact, strict=True)]


def count_states(leaves: Sequence[Expr]) -> int:
    states = math.prod(len(part.values) for part in leaves)
    if states > MAX_CALLS:
        raise TaskError(
            f"the rule's arguments have more than the limit of {MAX_CALLS:,} combinations; "
            "write the rule as an expression, which is never tabulated"
        )
    return states


def diagram_over(leaves: Sequence[Expr], codes: Array, values: Sequence[Value]) -> Diagram:
    """`codes` places the result of every state in `values`, the last leaf changing fastest."""
    variables, layers, width = [], [], 1
    for part in leaves:
        if part.variable is not None:
            variables.append(part.variable)
            layers.append(np.arange(width * len(part.values)).reshape(width, -1))
            width *= len(part.values)
    used, codes = renumber(codes, len(values))
    merged, distinct = ops.number_values(values[code] for code in used.tolist())
    return reduced(variables, layers, merged[codes], distinct)


def as_term(whole: Diagram) -> Term:
    """A diagram's values may be tuples, which make a list."""
    shapes = {len(value) if isinstance(value, tuple) else None for value in whole.values if value is not None}
    if len(shapes) > 1:
        raise TaskError("the rule must give the same number of values on every state")
    length = next(iter(shapes), None)
    if length is None:
        return _as_expression(whole)
    return list_of(_as_expression(whole.map(lambda value, k=k: value and value[k])) for k in range(length))  # type: ignore[misc]


def _argument_names(function: Callable[..., Any], concepts: Mapping[str, Term]) -> list[str]:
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


def _states(names: list[str], concepts: Mapping[str, Term]) -> "product[tuple[Any, ...]]":
    def options(name: str, term: Term) -> Any:
        if isinstance(term, Items):
            return product(*(options(f"{name}[{place}]", item) for place, item in enumerate(term.items)))
        return guarded_values(name, term.values)

    return product(*(options(name, concepts[name]) for name in names))


def _result(function: Callable[..., Any], arguments: dict[str, Any]) -> Value:
    try:
        result = function(**arguments)
    except ZeroDivisionError:
        return ops.UNDEFINED
    if result is None or type(result) is int:
        return result
    if hasattr(result, "detach"):  # a PyTorch tensor
        result = result.detach().cpu().numpy()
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
        return result
    if isinstance(result, int):
        return int(result)
    return str.__str__(result) if isinstance(result, str) else exact_value(result)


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
