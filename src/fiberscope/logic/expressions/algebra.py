"""Constructors that keep expressions in a normal form, and the rewrites built on them.

Operands of associative operators are flattened and sorted, and whatever depends on one variable becomes one leaf.
Many symmetries of a rule then show as identity of expressions, with no diagram or solver.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import TypeAlias

from fiberscope.logic.expressions import operators as ops
from fiberscope.logic.expressions.expression import FALSE, TRUE, Expr, constant, interpret, leaf, node, postorder
from fiberscope.logic.expressions.operators import SKIPPED, UNDEFINED, Operator, Value
from fiberscope.logic.expressions.ranges import range_of_result

# For a variable: the variable that replaces it, and its own value for each value of that one.
Substitution: TypeAlias = Mapping[int, tuple[int, Sequence[int]]]

_NEUTRAL = {ops.SUM: FALSE, ops.PRODUCT: TRUE, ops.ALL: TRUE, ops.ANY: FALSE}
_ABSORBING = {ops.ALL: FALSE, ops.ANY: TRUE}
_DEEPEST_NEGATION = 60  # negation recurses


def apply(op: Operator, operands: Sequence[Expr]) -> Expr:
    if op.associative:
        return _associative(op, operands)
    left, right = operands
    if _fit_one_leaf(left, right):
        return _fuse(op, left, right)
    if op.name == "compare":
        return _compare(op, left, right)
    if op is ops.DIFFERS:
        if left is right:
            return FALSE
        if not (left.range.partial or right.range.partial):
            return _compare(ops.UNEQUAL, left, right)
    if op is ops.MODULO and right.is_constant and right.range.integer and right.range.low > 0:
        if _is_integer_sum(left):
            return _associative(ops.sum_modulo(right.values[0]), left.operands)
        if (smaller := _with_reduced_factors(left, right)) is not left:
            return apply(op, [smaller, right])
    if op is ops.WHEN and left.is_constant:
        return right if left.values[0] else constant(op.function(left.values[0], None))
    if op is ops.OTHERWISE and left.is_constant:
        return right if left.values[0] is SKIPPED else left
    return node(op, operands)


def total(terms: Iterable[Expr]) -> Expr:
    return _associative(ops.SUM, terms)


def minus(expr: Expr) -> Expr:
    return _associative(ops.PRODUCT, [constant(-1), expr])


def truth(expr: Expr) -> Expr:
    """1 where Python takes the value for true, else 0."""
    if expr.range.boolean:
        return expr
    nonzero = apply(ops.UNEQUAL, [expr, FALSE])
    if not expr.range.text:
        return nonzero
    return apply(ops.MIN, [nonzero, apply(ops.UNEQUAL, [expr, constant("")])])


@lru_cache(maxsize=1 << 14)
def negation(expr: Expr) -> Expr:
    expr = truth(expr)
    if expr.op is None:
        return _fuse(ops.EQUAL, expr, FALSE)
    if expr.op in _ABSORBING and expr.depth < _DEEPEST_NEGATION:
        return apply(ops.ANY if expr.op is ops.ALL else ops.ALL, [negation(part) for part in expr.operands])
    if expr.op in (ops.EQUAL, ops.UNEQUAL):
        return apply(ops.UNEQUAL if expr.op is ops.EQUAL else ops.EQUAL, expr.operands)
    if expr.op in (ops.LESS, ops.AT_MOST):
        return apply(ops.AT_MOST if expr.op is ops.LESS else ops.LESS, expr.operands[::-1])
    return node(ops.EQUAL, [expr, FALSE])


def choice(condition: Expr, then: Expr, otherwise: Expr) -> Expr:
    """Python's `then if condition else otherwise`: the branch not taken may be undefined."""
    if then.range.boolean and otherwise.range.boolean and not condition.range.partial:
        return some([every([condition, then]), every([negation(condition), otherwise])])
    return apply(ops.OTHERWISE, [apply(ops.WHEN, [truth(condition), then]), otherwise])


def every(conditions: Iterable[Expr]) -> Expr:
    """Python's `all`, which stops at the first false item."""
    return _short_circuit(ops.ALL, [truth(condition) for condition in conditions])


def some(conditions: Iterable[Expr]) -> Expr:
    return _short_circuit(ops.ANY, [truth(condition) for condition in conditions])


def differs(left: Expr, right: Expr) -> Expr:
    """Always defined: an undefined value differs from every defined one."""
    return apply(ops.DIFFERS, [left, right])


def is_defined(expr: Expr) -> Expr:
    """Spelt out down to the divisors and the guards, so that the rule itself need not be compiled."""
    defined: dict[Expr, Expr] = {}
    for part in postorder([expr], only=lambda part: part.range.partial):
        defined[part] = _defined_given(part, lambda operand: defined.get(operand, TRUE))
    return defined.get(expr, TRUE)


def _defined_given(expr: Expr, defined: Callable[[Expr], Expr]) -> Expr:
    name = expr.op.name if expr.op else ""
    if name in ("sum", "sum_modulo", "product", "min", "max", "distance", "compare"):
        return every(map(defined, expr.operands))
    if name in ("divide", "floor_divide", "modulo"):
        return every([*map(defined, expr.operands), differs(expr.operands[1], FALSE)])
    if expr.op is ops.OTHERWISE:
        first, otherwise = expr.operands
        if first.op is None:
            is_taken = leaf(first.variable, (int(value is not SKIPPED) for value in first.values))
            return every([defined(first), some([is_taken, defined(otherwise)])])
        test, then = first.operands[:2]
        if first.op is ops.WHEN and then.op is not ops.WHEN and SKIPPED not in then.values:
            is_taken = test if test.range.boolean else differs(test, FALSE)
            if defined(otherwise) is FALSE:  # a label under constraints
                return every([defined(test), is_taken, defined(then)])
            either = some([negation(is_taken), defined(then)]), some([is_taken, defined(otherwise)])
            return every([defined(test), *either])
    return differs(expr, constant(UNDEFINED))


def takes(expr: Expr, value: Value) -> Expr:
    """Always defined: 1 where the expression has this value."""
    if expr.op in (ops.MAX, ops.MIN) and type(value) is int and not (expr.range.partial or expr.range.text):
        # Spelt out, it no longer mentions the operands that cannot reach the value.
        pairs = [(part, constant(value)) for part in expr.operands]
        within = (apply(ops.AT_MOST, pair if expr.op is ops.MAX else pair[::-1]) for pair in pairs)
        return every([*within, some(apply(ops.EQUAL, pair) for pair in pairs)])
    return negation(differs(expr, constant(value)))


def rejects(true: Expr, read: Expr) -> Expr:
    """1 where the label `read` does not serve for `true`. Without sets of labels, where the two differ."""
    return apply(ops.REJECTS, [true, read]) if true.range.sets else differs(true, read)


def accepts(value: Value, read: Expr) -> Expr:
    if value is SKIPPED:
        return TRUE
    return negation(rejects(constant(value), read)) if isinstance(value, ops.LabelSet) else takes(read, value)


def has_values(values: Mapping[int, int], sizes: Sequence[int]) -> Expr:
    return every(
        leaf(variable, (int(own == value) for own in range(sizes[variable]))) for variable, value in values.items()
    )


def is_sum_of_leaves(expr: Expr) -> bool:
    return expr.op is ops.SUM and not expr.range.partial and not any(term.op for term in expr.operands)


def conjuncts(condition: Expr) -> tuple[Expr, ...]:
    if condition is TRUE:
        return ()
    return condition.operands if condition.op is ops.ALL else (condition,)


def substitute(exprs: Sequence[Expr], substitution: Substitution) -> list[Expr]:
    def on_leaf(expr: Expr) -> Expr:
        if expr.variable is None or expr.variable not in substitution:
            return expr
        variable, old_values = substitution[expr.variable]
        return leaf(variable, map(expr.values.__getitem__, old_values))

    return interpret(exprs, on_leaf, apply)


def stage_comparisons(expr: Expr, wider_than: int) -> Expr:
    """Rewrite comparisons of wide sums as running totals that saturate once the outcome is settled.

    `a + b == 314159265358979` then has a handful of values at each step, however many the sum has.
    """

    def on_node(op: Operator, operands: list[Expr]) -> Expr:
        ranges = [operand.range for operand in operands]
        numeric = all(r.bounded and not r.text and not r.partial for r in ranges)
        has_sum = any(operand.op is ops.SUM for operand in operands)
        if op.name == "compare" and has_sum and numeric and sum(r.span for r in ranges) > wider_than:
            return _running_comparison(op, total([operands[0], minus(operands[1])]))
        return apply(op, operands)

    if not any(part.op is ops.SUM for part in postorder([expr])):
        return expr
    return interpret([expr], lambda expr: expr, on_node)[0]


def _running_comparison(op: Operator, difference: Expr) -> Expr:
    if difference.op is not ops.SUM:
        return apply(op, [difference, FALSE])
    running, *terms = difference.operands
    rest_low, rest_high = sum(term.range.low for term in terms), sum(term.range.high for term in terms)
    for term in terms:
        rest_low, rest_high = rest_low - term.range.low, rest_high - term.range.high
        low, high = -rest_high - 1, -rest_low + 1
        # To an equality, too much is as bad as too little.
        running = apply(ops.clamped_sum(low, high, high if op in (ops.LESS, ops.AT_MOST) else low), [running, term])
    return apply(op, [running, FALSE])


def _fit_one_leaf(left: Expr, right: Expr) -> bool:
    return left.op is None and right.op is None and (left.scope | right.scope).bit_count() <= 1


def _fuse(op: Operator, left: Expr, right: Expr) -> Expr:
    if op is ops.POWER:
        range_of_result(op, [left.range, right.range])  # refuses a huge power before it is computed
    size = max(len(left.values), len(right.values))
    lefts, rights = (part.values * (size // len(part.values)) for part in (left, right))
    return leaf(right.variable if left.variable is None else left.variable, map(op.function, lefts, rights))


def _is_integer_sum(expr: Expr) -> bool:
    return expr.op is ops.SUM and expr.range.integer


def _with_reduced_factors(expr: Expr, modulus: Expr) -> Expr:
    """A product with the same remainder. Values with equal remainders then show as interchangeable."""
    if expr.op is not ops.PRODUCT or not all(part.range.integer and not part.range.text for part in expr.operands):
        return expr
    return _associative(ops.PRODUCT, [part if part.op else _fuse(ops.MODULO, part, modulus) for part in expr.operands])


def _rank(expr: Expr) -> tuple[int, int]:
    return (expr.scope & -expr.scope).bit_length(), expr.serial


def _flattened(op: Operator, operands: Iterable[Expr]) -> list[Expr]:
    """The operands of nested uses of `op` in one list, with one leaf for each variable."""
    modular = op.name == "sum_modulo"
    leaves: dict[int | None, Expr] = {}
    others = []
    pending = list(operands)
    while pending:
        part = pending.pop()
        if part.op is op or (modular and part.op is ops.SUM):
            pending.extend(part.operands)
        elif modular and (smaller := _with_reduced_factors(part, constant(op.parameters[0]))) is not part:
            pending.append(smaller)
        elif part.op is not None:
            others.append(part)
        elif part.variable in leaves:
            pending.append(_fuse(op, leaves.pop(part.variable), part))
        elif modular and (reduced := _fuse(op, part, FALSE)) is not part:
            pending.append(reduced)
        else:
            leaves[part.variable] = part
    return [*leaves.values(), *others]


def _associative(op: Operator, operands: Iterable[Expr]) -> Expr:
    modular = op.name == "sum_modulo"
    neutral = FALSE if modular else _NEUTRAL.get(op)
    parts = [part for part in _flattened(op, operands) if part is not neutral]
    if op in _ABSORBING:
        if _ABSORBING[op] in parts:
            return _ABSORBING[op]
        parts = list(dict.fromkeys(parts))
    if not parts and neutral is not None:
        return neutral
    if len(parts) == 1:
        return apply(ops.MODULO, [parts[0], constant(op.parameters[0])]) if modular else parts[0]
    if len(parts) == 2 and parts[0].is_constant != parts[1].is_constant:
        fixed, other = sorted(parts, key=_rank)
        if other.op is None:
            return _fuse(op, fixed, other)
        if op is ops.PRODUCT and other.op is ops.SUM:
            return total(_associative(op, [fixed, term]) for term in other.operands)
    # The widest terms of a sum come first: that is the good order for its diagram and for running totals.
    return node(op, sorted(parts, key=lambda part: (-part.range.span if op is ops.SUM else 0, _rank(part))))


def _compare(op: Operator, left: Expr, right: Expr) -> Expr:
    if left is right and not left.range.partial:
        return constant(op.function(0, 0))
    if op in (ops.LESS, ops.AT_MOST):
        return node(op, [left, right])
    left, right = sorted([left, right], key=lambda part: (part.is_constant, _rank(part)))
    if left.range.boolean and right in (FALSE, TRUE):
        return left if (right is TRUE) == (op is ops.EQUAL) else negation(left)
    if left.op is None and right.op is None and not (left.range.partial or right.range.partial):
        # Equality ignores what the values are called, so number them: a common renaming then changes nothing.
        codes = {value: code for code, value in enumerate(dict.fromkeys(left.values))}
        left = leaf(left.variable, map(codes.__getitem__, left.values))
        right = leaf(right.variable, (codes.get(value, -1) for value in right.values))
        if right.is_constant:
            return _fuse(op, left, right)
    return node(op, [left, right])


def _short_circuit(op: Operator, conditions: list[Expr]) -> Expr:
    if all(condition.range.boolean for condition in conditions):
        return _associative(op, conditions)
    result = _NEUTRAL[op]
    for condition in reversed(conditions):
        result = choice(condition, result, FALSE) if op is ops.ALL else choice(condition, TRUE, result)
    return result
