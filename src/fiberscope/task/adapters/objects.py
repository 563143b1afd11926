"""Tells which library an object comes from, and hands it to that library's adapter."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fiberscope.logic.diagrams.diagram import Diagram
from fiberscope.logic.expressions.sequences import Term
from fiberscope.logic.expressions.tabulate import tabulate
from fiberscope.task.adapters.symbols import Bindings, Symbols
from fiberscope.util.errors import TaskError


def comes_from(library: str, thing: Any) -> bool:
    return any(kind.__module__.partition(".")[0] == library for kind in type(thing).__mro__)


def plain_rule(
    source: Any, concepts: Mapping[str, Term], names: Mapping[str, Term], bindings: Bindings
) -> str | Diagram:
    """A rule as the text of an expression, or tabulated. `names` has the definitions too."""
    if isinstance(source, str | Diagram):
        return source
    if isinstance(source, list | tuple | np.ndarray) and _holds_expressions(source):
        raise TaskError(
            "a list of expressions may be one label or several: join them with cpmpy.all or sympy.And, "
            "or give each a name"
        )
    if isinstance(source, int | float | list):
        if isinstance(source, list) and any(isinstance(item, str) for item in source):
            raise TaskError("put the whole list in one pair of quotes, as in \"[a, b]\" or \"['red', 'blue']\"")
        return repr(source)
    try:
        return _adapted(source, concepts, names, bindings)
    except RecursionError:
        raise TaskError("the rule is nested too deeply") from None


def _holds_expressions(items: Any) -> bool:
    items = items.flat if isinstance(items, np.ndarray) and items.dtype == object else items
    return not isinstance(items, np.ndarray) and any(comes_from("sympy", x) or comes_from("cpmpy", x) for x in items)


def _adapted(source: Any, concepts: Mapping[str, Term], names: Mapping[str, Term], bindings: Bindings) -> str | Diagram:
    from fiberscope.task.adapters.cpmpy_rules import cpmpy_rule
    from fiberscope.task.adapters.matrices import MatrixRule
    from fiberscope.task.adapters.modules import ModuleRule
    from fiberscope.task.adapters.sympy_rules import sympy_text

    if comes_from("sympy", source):
        return sympy_text(source, Symbols(names, bindings))
    if comes_from("cpmpy", source):
        return cpmpy_rule(source, Symbols(concepts, bindings))
    if isinstance(source, np.ndarray) or comes_from("torch", source):
        source = ModuleRule(source) if callable(source) else MatrixRule(source)
    if isinstance(source, MatrixRule | ModuleRule):
        return source.tabulate(Symbols(concepts, bindings))
    if callable(source):
        return tabulate(source, concepts)
    raise TaskError(f'expected an expression in quotes, as in "a + b", got {source!r}')
