"""The forms of rule for which there is a method of their own. A method is imported only once its form is met."""

from collections.abc import Sequence

from fiberscope.logic.expressions import operators as ops
from fiberscope.logic.expressions.expression import Expr, postorder

_MOST_ARITHMETIC_LABELS = 16


def are_arithmetic(labels: Sequence[Expr]) -> bool:
    """For propagation. Each label costs it a pass of its own, so they must be few."""
    are_few = len(labels) <= _MOST_ARITHMETIC_LABELS
    return are_few and any(node.op in (ops.SUM, ops.PRODUCT) for node in postorder(labels))


def are_extremes(labels: Sequence[Expr]) -> bool:
    """Each row then bounds each of its cells, and propagation leaves little for a sweep to do."""
    return len(labels) <= _MOST_ARITHMETIC_LABELS and any(label.op in (ops.MAX, ops.MIN) for label in labels)


def are_modular_sums(labels: Sequence[Expr]) -> bool:
    """Whether all are sums under one modulus, of leaves and of products of two leaves."""

    def is_term(term: Expr) -> bool:
        factors = [part for part in term.operands if not part.is_constant]
        is_product = term.op is ops.PRODUCT and len(factors) == 2 and not any(part.op for part in term.operands)
        return term.op is None or (is_product and all(part.range.integer for part in term.operands))

    op = labels[0].op if labels else None
    if op is None or op.name != "sum_modulo":
        return False
    return all(label.op is op and not label.range.partial and all(map(is_term, label.operands)) for label in labels)


def only_compare(labels: Sequence[Expr]) -> bool:
    """Whether each is `<` or `<=` between leaves, or between their maxima or minima."""

    def is_side(side: Expr) -> bool:
        leaves = side.operands if side.op in (ops.MAX, ops.MIN) else (side,)
        return all(leaf.variable is not None for leaf in leaves) and not (side.range.partial or side.range.text)

    def compares(label: Expr) -> bool:
        return label.op in (ops.LESS, ops.AT_MOST) and all(map(is_side, label.operands))

    return bool(labels) and all(map(compares, labels))
