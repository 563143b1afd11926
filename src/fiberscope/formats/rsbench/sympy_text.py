"""Rewrites a formula in SymPy's syntax, as rsbench's configs hold it, without SymPy and without running it."""

import ast
from collections.abc import Mapping

from fiberscope.logic.expressions.syntax import syntax_tree
from fiberscope.task.adapters.guards import with_guards
from fiberscope.task.adapters.sympy_rules import function_text
from fiberscope.util.errors import TaskError, suggestion

_SIGNS = {ast.Sub: "-", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**"}
_RUNS = {ast.BitAnd: "And", ast.BitOr: "Or", ast.Add: "Add", ast.Mult: "Mul"}
_RELATIONS = {ast.Lt: "Lt", ast.LtE: "Le", ast.Gt: "Gt", ast.GtE: "Ge"}


def rewritten(formula: str, symbols: Mapping[str, str], arithmetic: bool) -> str:
    """`symbols` gives the text for each symbol. In `arithmetic`, ^ is a power, as SymPy reads it."""
    if "^" in formula and not arithmetic:
        raise TaskError("rsbench's generator reads ^ as a power, not as exclusive or; write Xor(a, b), or a ** b")

    def text(node: ast.expr) -> str:
        match node:
            case ast.Name(id=name):
                if name not in symbols:
                    raise TaskError(f"{name!r} is not one of the symbols. {suggestion(name, symbols)}")
                return symbols[name]
            case ast.Constant(value=int() | float() as number):
                return repr(number)
            case ast.UnaryOp(op=ast.Invert()):
                return function_text("Not", [text(node.operand)])
            case ast.UnaryOp(op=ast.USub() | ast.UAdd()):
                return f"({'-' if isinstance(node.op, ast.USub) else '+'}{text(node.operand)})"
            case ast.BinOp() if type(node.op) in _RUNS:
                return function_text(_RUNS[type(node.op)], list(map(text, _run(node))))
            case ast.BinOp(op=ast.RShift()):
                return function_text("Implies", [text(node.left), text(node.right)])
            case ast.BinOp() if type(node.op) in _SIGNS:
                return f"({text(node.left)} {_SIGNS[type(node.op)]} {text(node.right)})"
            case ast.Compare(ops=[op], comparators=[right]) if type(op) in _RELATIONS:
                return function_text(_RELATIONS[type(op)], [text(node.left), text(right)])
            case ast.Compare(ops=[ast.Eq() | ast.NotEq()]):
                raise TaskError("to SymPy, == and != compare the formulas and not their values; write Eq or Ne")
            case ast.Call(func=ast.Name(id=name), keywords=[]):
                return function_text(name, list(map(text, node.args)))
        raise TaskError(f"{ast.unparse(node)[:60]!r} is not a SymPy formula; use And, Or, Not, Xor, Eq, Ne, & | ~")

    try:
        return with_guards(text(syntax_tree(formula.replace("^", "**"))))
    except RecursionError:
        raise TaskError("the formula is nested too deeply") from None
    except ValueError as error:  # also a number with more digits than Python will print
        raise TaskError(str(error)) from None


def _run(node: ast.BinOp) -> list[ast.expr]:
    """The operands of `a | b | c ...`, which nests as deeply as it is long."""
    operands: list[ast.expr] = []
    rest: ast.expr = node
    while isinstance(rest, ast.BinOp) and type(rest.op) is type(node.op):
        operands.append(rest.right)
        rest = rest.left
    return [rest, *reversed(operands)]
