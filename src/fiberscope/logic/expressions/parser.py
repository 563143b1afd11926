"""Reads the Python subset of task files into expressions. Nothing is ever executed."""

import ast
from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from math import isfinite
from typing import NamedTuple

from fiberscope.logic.expressions import places
from fiberscope.logic.expressions import sequences as lists
from fiberscope.logic.expressions.algebra import every, minus, negation, some
from fiberscope.logic.expressions.arithmetic import chain
from fiberscope.logic.expressions.builtins import FUNCTIONS, METHODS, call, call_method, fixed_range
from fiberscope.logic.expressions.expression import FALSE, TRUE, Expr, constant
from fiberscope.logic.expressions.rounding import meant_value
from fiberscope.logic.expressions.sequences import Items, Term
from fiberscope.logic.expressions.syntax import TOO_DEEP, bracketed, shortened, syntax_tree
from fiberscope.logic.expressions.truth import Truths, refuse_as_truth
from fiberscope.util.errors import TaskError, suggestion

MAX_STEPS = 100_000_000  # of nested loops, whatever their filters let through


_ON_TRUTH_VALUES = ("all", "any", "implies", "xor")

Names = Mapping[str, Term]


class _Loop(NamedTuple):
    length: int
    guarded: Iterable[tuple[Expr, Term]]
    defined: Expr = TRUE
    is_packed: bool = True


class _PlacedError(TaskError):
    """An error that already quotes the part of the expression at fault."""


def parse(source: str, names: Names, truths: Truths | None = None) -> Term:
    """`truths` knows the concepts; without it, every name is taken for one."""
    if not source.strip():
        raise TaskError("the expression is empty")
    try:
        return _Reader(bracketed(source), truths or Truths(names)).read(syntax_tree(source), names)
    except RecursionError:
        raise TaskError(TOO_DEEP) from None


class _Reader:
    def __init__(self, text: str, truths: Truths) -> None:
        self._text = text
        self._truths = truths
        self._unrolled = 0
        self._repeats = 1  # how often the loops around it will read the present node

    def read(self, node: ast.expr, names: Names) -> Term:
        try:
            return self._read(node, names)
        except _PlacedError:
            raise
        except TaskError as error:
            line = f"line {node.lineno}, " if node.lineno > 1 else ""
            column = max(node.col_offset + (node.lineno > 1), 1)
            quoted = shortened(ast.get_source_segment(self._text, node) or "")
            raise _PlacedError(f"{line}column {column}, at {quoted!r}: {error}") from None

    def _unary(self, node: ast.UnaryOp, names: Names) -> Term:
        if isinstance(node.op, ast.Invert):
            raise TaskError("'~' is not supported; write 'not'")
        operand = self.read(node.operand, names)
        if isinstance(node.op, ast.Not):
            return negation(self._truths.condition(operand))
        return minus(lists.number(operand)) if isinstance(node.op, ast.USub) else lists.number(operand)

    def _read(self, node: ast.expr, names: Names) -> Term:
        match node:
            case ast.Constant(value=int() | str() as value):
                return constant(value)
            case ast.Constant(value=float() as value) if isfinite(value):
                return constant(meant_value(value))
            case ast.Name(id=name):
                if name not in names:
                    raise TaskError(f"no concept or definition is named {name!r}. {suggestion(name, names)}")
                return names[name]
            case ast.List(elts=items) | ast.Tuple(elts=items):
                return lists.list_of(self.read(item, names) for item in items)
            case ast.Set(elts=items):
                return places.as_set(lists.list_of(self.read(item, names) for item in items))
            case ast.ListComp() | ast.GeneratorExp() | ast.SetComp():
                return self._comprehension(node, names)
            case ast.UnaryOp():
                return self._unary(node, names)
            case ast.BinOp():
                return self._chain(node, names)
            case ast.BoolOp():
                return self._logic(node, names)
            case ast.IfExp():
                test = self._truths.condition(self.read(node.test, names))
                if test in (TRUE, FALSE):
                    return self.read(node.body if test is TRUE else node.orelse, names)
                return lists.select(test, self.read(node.body, names), self.read(node.orelse, names))
            case ast.Compare():
                return self._comparison(node, names)
            case ast.Subscript():
                return self._subscript(node, names)
            case ast.Call(func=ast.Name(id=name)):
                return self._call(name, node, names)
            case ast.Call(func=ast.Attribute(attr=name) as method, keywords=[]) if name in METHODS:
                owner, arguments = self.read(method.value, names), [self.read(part, names) for part in node.args]
                self._refuse_steps(lists.sequence(owner).size)
                return call_method(lists.sequence(owner), name, arguments)
        raise TaskError(
            "this kind of expression is not supported; use numbers, text, lists, arithmetic, comparisons, "
            "and, or, not, if-else, indexing, comprehensions and the built-in functions"
        )

    def _call(self, name: str, node: ast.Call, names: Names) -> Term:
        if name not in FUNCTIONS:
            raise TaskError(f"the function {name!r} is not supported; the functions are {', '.join(FUNCTIONS)}")
        arguments = [self.read(argument, names) for argument in node.args]
        self._refuse_steps(sum(part.size for part in arguments if isinstance(part, Items)))
        if name in _ON_TRUTH_VALUES:
            is_list = len(arguments) == 1 and isinstance(arguments[0], Items)
            for argument in lists.sequence(arguments[0]).items if is_list else arguments:
                self._truths.check(argument)
        return call(name, arguments, {keyword.arg: self.read(keyword.value, names) for keyword in node.keywords})

    def _comprehension(self, node: ast.ListComp | ast.GeneratorExp | ast.SetComp, names: Names) -> Items:
        outer = self._loop(node.generators[0].iter, names)
        pairs = [(self.read(node.elt, scope), guard) for scope, guard in self._scopes(outer, node.generators, names)]
        lazy = isinstance(node, ast.GeneratorExp)
        items = lists.list_of((item for item, _ in pairs), (guard for _, guard in pairs), lazy)
        if isinstance(node, ast.SetComp):
            return places.as_set(items)
        return replace(items, is_packed=outer.is_packed and len(node.generators) == 1 and not node.generators[0].ifs)

    def _chain(self, node: ast.expr, names: Names) -> Term:
        """A loop, because `a + b + c + ...` nests as deeply as it is long."""
        steps = []
        while isinstance(node, ast.BinOp):
            steps.append(node)
            node = node.left
        first, rest = self.read(node, names), [(step.op, self.read(step.right, names)) for step in reversed(steps)]
        for op, operand in [(rest[0][0], first), *rest]:
            if isinstance(op, ast.BitAnd | ast.BitOr):
                self._truths.check_bits(operand)
        return chain(first, rest)

    def _logic(self, node: ast.BoolOp, names: Names) -> Term:
        is_and = isinstance(node.op, ast.And)
        operands = []
        for value in node.values:
            operands.append(self.read(value, names))
            self._truths.check(operands[-1], two_valued_only=value is node.values[-1])
            if lists.condition(operands[-1]) is (FALSE if is_and else TRUE):
                break  # the rest is never reached, as in `i < 3 and x[i]`
        if all(isinstance(operand, Expr) and operand.range.boolean for operand in operands):
            return (every if is_and else some)(map(lists.scalar, operands))
        result = operands.pop()
        for operand in reversed(operands):
            test = lists.condition(operand)
            if test not in (TRUE, FALSE):
                result = lists.select(test, *((result, operand) if is_and else (operand, result)))
        return result

    def _comparison(self, node: ast.Compare, names: Names) -> Expr:
        tests: list[Expr] = []
        left_node, left = node.left, self.read(node.left, names)
        for op, right_node in zip(node.ops, node.comparators, strict=True):
            if isinstance(right_node, ast.Set) and isinstance(op, ast.In | ast.NotIn):
                right_node = ast.copy_location(ast.List(right_node.elts, ast.Load()), right_node)
            right = self.read(right_node, names)
            if isinstance(op, ast.Eq | ast.NotEq | ast.In | ast.NotIn):
                _refuse_foreign_value(left_node, left, right_node)
                _refuse_foreign_value(right_node, right, left_node)
            tests.append(_compare(op, left, right))
            if tests[-1] is FALSE:
                break
            left_node, left = right_node, right
        return every(tests)

    def _subscript(self, node: ast.Subscript, names: Names) -> Term:
        if isinstance(node.value, ast.Dict):
            pairs = zip(node.value.keys, node.value.values, strict=True)
            entries = [(self.read(key or node.value, names), self.read(value, names)) for key, value in pairs]
            found = lists.look_up(self.read(node.slice, names), entries[::-1])
            return lists.only_if(lists.list_of(part for entry in entries for part in entry).defined, found)
        items = lists.sequence(self.read(node.value, names))
        if isinstance(node.slice, ast.Constant) and type(place := node.slice.value) is int and place < lists.MAX_ITEMS:
            return places.item_at(items, place)  # most of a large formula, so worth a short cut
        if not isinstance(node.slice, ast.Slice):
            return places.index(items, lists.integer(self.read(node.slice, names)))
        parts = (node.slice.lower, node.slice.upper, node.slice.step)
        start, stop, step = (None if part is None else lists.integer(self.read(part, names)) for part in parts)
        return places.sliced(items, start, stop, step)

    def _scopes(
        self, loop: _Loop, clauses: list[ast.comprehension], names: Names, guard: Expr = TRUE
    ) -> Iterator[tuple[Names, Expr]]:
        """The names bound for each item of a comprehension, and the condition for the item to be there."""
        clause, *inner = clauses
        self._unrolled += loop.length
        lists.refuse_length(self._unrolled)
        self._refuse_steps(loop.length)
        repeats = self._repeats
        self._repeats *= loop.length
        for item_guard, item in loop.guarded:
            scope = ChainMap(_bind(clause.target, item), names)  # type: ignore[arg-type]
            kept = lists.scalar(lists.only_if(loop.defined, item_guard))
            kept = guard if kept is TRUE else every([guard, kept])
            for test in clause.ifs:
                if kept is not FALSE:
                    kept = every([kept, self._truths.condition(self.read(test, scope))])
            if kept is not FALSE and inner:
                yield from self._scopes(self._loop(inner[0].iter, scope), inner, scope, kept)
            elif kept is not FALSE:
                yield scope, kept
        self._repeats = repeats

    def _loop(self, node: ast.expr, names: Names) -> _Loop:
        """A range is not unrolled ahead, so that loops that are too large are refused before any work is done."""
        match node:
            case ast.Call(func=ast.Name(id="range"), keywords=[]):
                if (numbers := fixed_range([self.read(argument, names) for argument in node.args])) is not None:
                    return _Loop(len(numbers), ((TRUE, constant(number)) for number in numbers))
        items = places.in_order(lists.sequence(self.read(node, names)))
        return _Loop(len(items.items), items.guarded, items.defined, items.is_packed)

    def _refuse_steps(self, steps: int) -> None:
        if self._repeats * steps > MAX_STEPS:
            raise TaskError(f"these nested loops take more than the limit of {MAX_STEPS:,} steps")


def _bind(target: ast.expr, item: Term) -> dict[str, Term]:
    if isinstance(target, ast.Name):
        return {target.id: item}
    parts = lists.sequence(item).fixed()
    if not isinstance(target, ast.Tuple | ast.List) or len(target.elts) != len(parts):
        raise TaskError(f"cannot unpack a list of {len(parts)} items into these loop variables")
    return {name: term for pair in zip(target.elts, parts, strict=True) for name, term in _bind(*pair).items()}


def _refuse_foreign_value(node: ast.expr, term: Term, other: ast.expr) -> None:
    """`color == 'bleu'` is never true, and would quietly change the rule."""
    plain_index = isinstance(node, ast.Subscript) and isinstance(node.value, ast.Name)
    if not (isinstance(node, ast.Name) or plain_index) or not isinstance(term, Expr) or term.variable is None:
        return
    for literal in other.elts if isinstance(other, ast.List | ast.Tuple) else [other]:
        if not isinstance(literal, ast.Constant) or literal.value in term.values:
            continue
        if literal.value is False and all(term.values):
            refuse_as_truth(ast.unparse(node), term.values)
        if isinstance(literal.value, str) or not term.range.number:
            hint = suggestion(literal.value, (value for value in term.values if isinstance(value, str)))
            hint = hint if term.range.text else "Its values are numbers, which take no quotes."
            raise TaskError(f"{literal.value!r} is not a value of {ast.unparse(node)}. {hint}")


def _compare(op: ast.cmpop, left: Term, right: Term) -> Expr:
    match op:
        case ast.Eq() | ast.NotEq():
            test = lists.equal(left, right)
        case ast.In() | ast.NotIn():
            test = lists.contains(lists.sequence(right), left)
        case ast.Lt() | ast.LtE():
            test = places.precedes(left, right, or_equal=isinstance(op, ast.LtE))
        case ast.Gt() | ast.GtE():
            test = places.precedes(right, left, or_equal=isinstance(op, ast.GtE))
        case _:
            raise TaskError("'is' is not supported; write '=='")
    return negation(test) if isinstance(op, ast.NotEq | ast.NotIn) else test
