"""SymPy's expressions, rewritten as the expressions of task files."""

from collections.abc import Sequence
from typing import Any

from fiberscope.logic.expressions.rounding import meant_value
from fiberscope.logic.expressions.syntax import refuse_long_source
from fiberscope.task.adapters.guards import with_guards
from fiberscope.task.adapters.symbols import Symbols
from fiberscope.util.errors import TaskError

# By SymPy's name for the function: the text around all its arguments, and what goes between them.
_ANY_NUMBER = {
    "Add": ("({})", " + "),
    "Mul": ("({})", " * "),
    "And": ("all([{}])", ", "),
    "Or": ("any([{}])", ", "),
    "Xor": ("xor([{}])", ", "),
    "Nand": ("(not all([{}]))", ", "),
    "Nor": ("(not any([{}]))", ", "),
    "Xnor": ("(not xor([{}]))", ", "),
    "Equivalent": ("all_equal([not {}])", ", not "),
    "Max": ("max([{}])", ", "),
    "Min": ("min([{}])", ", "),
    "Tuple": ("[{}]", ", "),
    "FiniteSet": ("[{}]", ", "),
}
_FIXED = {
    "Abs": "abs({0})",
    "Contains": "({0} in {1})",
    "Eq": "({0} == {1})",
    "Ge": "({0} >= {1})",
    "Gt": "({0} > {1})",
    "ITE": "({1} if {0} else {2})",
    "Implies": "implies({0}, {1})",
    "KroneckerDelta": "({0} == {1})",
    "Le": "({0} <= {1})",
    "Lt": "({0} < {1})",
    "Mod": "({0} % {1})",
    "Ne": "({0} != {1})",
    "Not": "(not {0})",
    "Pow": "({0} ** {1})",
    "ceiling": "(-(-{0} // 1))",
    "floor": "({0} // 1)",
    "sign": "(({0} > 0) - ({0} < 0))",
}
_RELATIONS = {"==": "Eq", "!=": "Ne", "<": "Lt", "<=": "Le", ">": "Gt", ">=": "Ge"}


def function_text(name: str, arguments: Sequence[str]) -> str:
    """A call of the SymPy function of this name. Each argument is a name, a call or in brackets, as is the result."""
    refuse_long_source(sum(map(len, arguments)))
    if name in _ANY_NUMBER and arguments:
        around, between = _ANY_NUMBER[name]
        return around.format(between.join(arguments))
    if name not in _FIXED and name not in _ANY_NUMBER:
        raise TaskError(f"{name} is not supported; the functions are {', '.join(sorted([*_ANY_NUMBER, *_FIXED]))}")
    if len(arguments) != max(sum(f"{{{place}}}" in _FIXED.get(name, "") for place in range(3)), 1):
        raise TaskError(f"{name} does not take {len(arguments)} argument{'' if len(arguments) == 1 else 's'}")
    return _FIXED[name].format(*arguments)


def sympy_text(expression: Any, symbols: Symbols) -> str:
    known: dict[Any, str] = {}

    def text(part: Any) -> str:
        if part not in known:
            known[part] = translate(part)
        return known[part]

    def translate(part: Any) -> str:
        kind = type(part).__name__
        if kind in ("BooleanTrue", "BooleanFalse"):
            return str(bool(part))
        if kind == "Float" or getattr(part, "is_Rational", False):
            number = meant_value(float(part) if kind == "Float" else part)
            return str(number) if number >= 0 and number.denominator == 1 else f"({number})"
        if kind == "Indexed" and symbols.find(str(part)) is None:
            return symbols.claim(str(part.base), part.base) + "".join(f"[{text(index)}]" for index in part.indices)
        if kind == "Str" or (kind == "Symbol" and symbols.is_value(part.name)):
            return repr(part.name)
        if kind in ("Symbol", "Indexed", "IndexedBase"):
            return symbols.claim(str(part), part)
        if kind == "Piecewise":  # where no piece applies there is no label, as after a division by zero
            return "(" + "".join(f"{text(value)} if {text(test)} else " for value, test in part.args) + "1 / 0)"
        if kind == "Sum":
            return text(_written_out(part))
        name = _RELATIONS[part.rel_op] if getattr(part, "is_Relational", False) else kind
        return function_text(name, list(map(text, getattr(part, "args", ()))))

    return with_guards(text(expression))


def _written_out(total: Any) -> Any:
    if not all(end.is_Integer for _, *ends in total.limits for end in ends):
        raise TaskError(f"the ends of {total} must be whole numbers")
    return total.doit()
