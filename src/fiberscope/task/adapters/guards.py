"""Lets one operand of SymPy's And, Or or Implies guard another, as in And(Ne(y, 0), x / y > 1).

SymPy sorts their operands, so no order says which is the guard. The logic is therefore Kleene's: an And is false if
any operand is false, an Or is true if any is true, and only otherwise does an undefined operand leave them undefined.
"""

import ast
import re

from fiberscope.logic.expressions.syntax import refuse_long_source, syntax_tree

_POSITIVE = re.compile(r"[1-9]\d*")


def with_guards(text: str) -> str:
    """Writes out the meaning of each `all`, `any` and `implies`, which stand for SymPy's connectives."""
    if not re.search(r"\b(all|any|implies)\(", text) or not re.search(r"[/%]|\*\*|\w\[\D", text):
        return text
    tree = syntax_tree(text)
    if not any(map(_own_condition, ast.walk(tree))):
        return text
    return ast.unparse(_Rewriter().visit(tree))


def _own_condition(node: ast.AST) -> str:
    """What must hold for an operation to be defined on defined operands."""
    match node:
        case ast.BinOp(op=ast.Div() | ast.FloorDiv() | ast.Mod()) if not _POSITIVE.fullmatch(ast.unparse(node.right)):
            return f"{_text(node.right)} != 0"
        case ast.BinOp(op=ast.Pow()) if not _POSITIVE.fullmatch(ast.unparse(node.right)):
            return f"({_text(node.left)} != 0 or {_text(node.right)} >= 0)"
        case ast.Subscript() if not isinstance(node.slice, ast.Constant):
            return f"-len({_text(node.value)}) <= {_text(node.slice)} < len({_text(node.value)})"
    return ""


def _text(node: ast.AST) -> str:
    return f"({ast.unparse(node)})"


def _joined(conditions: list[str]) -> str:
    return f"({' and '.join(conditions) or 'True'})"


class _Rewriter(ast.NodeTransformer):
    def __init__(self) -> None:
        # For each node, conditions that make it defined. Each is itself defined where those before it hold.
        self._needs: dict[ast.AST, list[str]] = {}

    def visit(self, node: ast.AST) -> ast.AST:
        self.generic_visit(node)
        needs = [condition for child in ast.iter_child_nodes(node) for condition in self._needs[child]]
        match node:
            case ast.Call(func=ast.Name(id="all" | "any" as name), args=[ast.List(elts=operands)]) if needs:
                node, needs = self._connective(node, [(operand, name == "any") for operand in operands], needs)
            case ast.Call(func=ast.Name(id="implies"), args=[premise, conclusion]) if needs:
                node, needs = self._connective(node, [(premise, False), (conclusion, True)], needs)
            case ast.IfExp() if self._needs[node.body] or self._needs[node.orelse]:
                body, other = _joined(self._needs[node.body]), _joined(self._needs[node.orelse])
                needs = [*self._needs[node.test], f"({body} if {_text(node.test)} else {other})"]
            case _ if own := _own_condition(node):
                needs.append(own)
        self._needs[node] = list(dict.fromkeys(needs))
        return node

    def _connective(
        self, node: ast.AST, deciding: list[tuple[ast.expr, bool]], needs: list[str]
    ) -> tuple[ast.AST, list[str]]:
        """`deciding` has each operand with the truth value by which it alone decides the result."""
        ways = [
            _joined([*self._needs[operand], f"{'not ' * (not value)}{_text(operand)}"]) for operand, value in deciding
        ]
        decided, result = f"any([{', '.join(ways)}])", deciding[-1][1]
        text = f"{result} if {decided} else {_text(node)}"
        refuse_long_source(len(text))
        return syntax_tree(text), [f"({decided} or {_joined(needs)})"]
