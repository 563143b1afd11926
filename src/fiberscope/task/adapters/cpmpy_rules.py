"""CPMpy's expressions, with CPMpy's meaning: division rounds to zero, and a test of an undefined value is false."""

from collections.abc import Iterator
from copy import deepcopy
from itertools import count, pairwise, product
from typing import Any

import numpy as np

from fiberscope.logic.diagrams.diagram import Diagram
from fiberscope.logic.expressions.operators import UNDEFINED, number_values
from fiberscope.logic.expressions.rounding import exact_value
from fiberscope.logic.expressions.sequences import scalar
from fiberscope.logic.expressions.syntax import refuse_long_source
from fiberscope.logic.expressions.tabulate import count_states, diagram_over
from fiberscope.task.adapters.symbols import Symbols
from fiberscope.util.errors import TaskError

# By CPMpy's name for the operation. {all} lists every argument, and {v} is a name that no concept has.
_FORMS = {
    **{sign: f"({{0}} {sign} {{1}})" for sign in ("==", "!=", "<", "<=", ">", ">=")},
    "-": "(-{0})",
    "->": "implies({0}, {1})",
    "abs": "abs({0})",
    "alldifferent": "all_different([{all}])",
    "alldifferent_except_n": "all_different([{v} for {v} in {0} if {v} not in {1}])",
    "allequal": "all_equal([{all}])",
    "allequal_except_n": "all_equal([{v} for {v} in {0} if {v} not in {1}])",
    "among": "sum({v} in {1} for {v} in {0})",
    "and": "all([{all}])",
    "boolval": "{0}",
    "count": "sum({v} == {1} for {v} in {0})",
    "div": "(abs({0}) // abs({1}) * (1 if ({0} < 0) == ({1} < 0) else -1))",
    "element": "{0}[{1}]",
    "indomain": "({0} in {1})",
    "ite": "({1} if {0} else {2})",
    "lex_less": "({0} < {1})",
    "lex_lesseq": "({0} <= {1})",
    "max": "max([{all}])",
    "min": "min([{all}])",
    "mod": "(abs({0}) % abs({1}) * (-1 if {0} < 0 else 1))",
    "mul": "({0} * {1})",
    "negative_table": "({0} not in {1})",
    "not": "(not {0})",
    "or": "any([{all}])",
    "pow": "({0} ** {1})",
    "sub": "({0} - {1})",
    "sum": "sum([{all}])",
    "table": "({0} in {1})",
    "xor": "xor([{all}])",
}
_ORDERS = {"increasing": "<=", "strictly_increasing": "<", "decreasing": ">=", "strictly_decreasing": ">"}
_WITHOUT_SIGNS = {"div": "({0} // {1})", "mod": "({0} % {1})"}


class _NoForm(Exception):
    """An operation that expressions have no short form for."""


def cpmpy_rule(source: Any, symbols: Symbols) -> str | Diagram:
    import cpmpy

    expression = cpmpy.all(list(_flat(source.constraints))) if isinstance(source, cpmpy.Model) else source
    try:
        conditions: list[str] = []
        text = _Writer(symbols).text(expression, conditions)
        return f"{text} if {' and '.join(conditions)} else 1 / 0" if conditions else text
    except _NoForm as unknown:
        return _tabulate(expression, symbols, str(unknown))


def declare(variables: Any) -> tuple[dict[str, Any], list[str]]:
    """The declaration of a concept for a variable or an array of them, and their names, row by row."""
    members = list(_flat([variables]))
    bounds = {(member.lb, member.ub) if _is_variable(member) else None for member in members}
    if len(bounds) != 1 or (ends := bounds.pop()) is None:
        raise TaskError("expected a CPMpy variable, or an array of variables with the same bounds")
    length = len(members) if isinstance(variables, np.ndarray) else None
    return {"values": f"{ends[0]}..{ends[1]}", "count": length}, [member.name for member in members]


def _flat(items: Any) -> Iterator[Any]:
    for item in items:
        yield from _flat(item) if isinstance(item, list | tuple | np.ndarray) else [item]


def _is_variable(part: Any) -> bool:
    return hasattr(part, "lb") and not hasattr(part, "_bv")


def _concept(variable: Any, symbols: Symbols) -> str:
    name = symbols.claim(variable.name, variable.name)
    # CPMpy simplifies by a variable's bounds, so its expression says nothing of values outside them.
    if not all(type(v) is int and variable.lb <= v <= variable.ub for v in scalar(symbols.terms[name]).values):
        raise TaskError(f"{name} has values outside {variable.lb}..{variable.ub}, the bounds of its CPMpy variable")
    return name


class _Writer:
    def __init__(self, symbols: Symbols) -> None:
        self._symbols = symbols
        self._loop_variable = next(name for number in count() if (name := f"v{number}") not in symbols.terms)

    def text(self, part: Any, conditions: list[str]) -> str:
        """Adds to `conditions` what must hold for the value to be defined."""
        if isinstance(part, list | tuple | np.ndarray):
            return f"[{', '.join(self.text(item, conditions) for item in part)}]"
        if isinstance(part, int | float | np.number | np.bool_):
            return str(int(part)) if part >= 0 and part == int(part) else f"({exact_value(part)})"
        if hasattr(part, "_bv"):  # the negation of a Boolean variable
            return f"(not {self.text(part._bv, conditions)})"
        if _is_variable(part):
            return _concept(part, self._symbols)
        if not hasattr(part, "is_bool"):
            raise TaskError(f"expected a CPMpy expression or model, got {part!r}")
        own = [] if part.is_bool() else conditions
        text = self._operation(part, own)
        refuse_long_source(len(text))
        return f"({' and '.join([*own, text])})" if own and own is not conditions else text

    def _operation(self, part: Any, conditions: list[str]) -> str:
        from cpmpy.expressions.utils import get_bounds

        if part.name == "wsum":
            terms = (
                f"{self.text(w, conditions)} * {self.text(x, conditions)}" for w, x in zip(*part.args, strict=True)
            )
            return f"sum([{', '.join(terms)}])"
        if part.name in _ORDERS:
            pairs = pairwise(self.text(argument, conditions) for argument in part.args)
            return f"all([{', '.join(f'{left} {_ORDERS[part.name]} {right}' for left, right in pairs)}])"
        if part.name not in _FORMS or type(part).__name__ == "DirectConstraint":
            raise _NoForm(part.name)
        arguments, form = [self.text(argument, conditions) for argument in part.args], _FORMS[part.name]
        if part.name in _WITHOUT_SIGNS:
            (least, _), (low, high) = map(get_bounds, part.args)
            form = _WITHOUT_SIGNS[part.name] if min(least, low) >= 0 else form
            if low <= 0 <= high:
                conditions.append(f"{arguments[1]} != 0")
        if part.name == "element":
            conditions.append(f"0 <= {arguments[1]} < {len(part.args[0])}")
        return form.format(*arguments, all=", ".join(arguments), v=self._loop_variable)


def _tabulate(expression: Any, symbols: Symbols, cause: str) -> Diagram:
    """CPMpy evaluates a copy of the expression on every state."""
    from cpmpy.exceptions import IncompleteFunctionError
    from cpmpy.expressions.utils import argval
    from cpmpy.transformations.get_variables import get_variables

    expression = deepcopy(expression)
    variables = get_variables(expression)
    leaves = symbols.leaves([_concept(variable, symbols) for variable in variables])
    try:
        count_states(leaves)
    except TaskError as error:
        raise TaskError(f"{cause} has to be tabulated, but {error}") from None

    def result(state: tuple[int, ...]) -> Any:
        for variable, value in zip(variables, state, strict=True):
            variable._value = bool(value) if variable.is_bool() else value
        try:
            return exact_value(argval(expression))
        except IncompleteFunctionError:
            return UNDEFINED
        except NotImplementedError:
            raise TaskError(f"CPMpy cannot evaluate {cause} without a solver") from None

    return diagram_over(leaves, *number_values(map(result, product(*(part.values for part in leaves)))))
