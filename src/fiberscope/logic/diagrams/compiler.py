"""From expressions to decision diagrams: choose a variable order, then combine bottom up."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from weakref import WeakKeyDictionary

import numpy as np

from fiberscope.logic.diagrams.diagram import Diagram, EntryBudget, combine
from fiberscope.logic.expressions import operators as ops
from fiberscope.logic.expressions.algebra import stage_comparisons
from fiberscope.logic.expressions.expression import Expr, interpret, postorder, scope_of
from fiberscope.logic.expressions.operators import Operator
from fiberscope.util.arrays import Array, bits_of
from fiberscope.util.clock import check_time
from fiberscope.util.errors import NO_DIAGRAM, SMALLER_RULES, TooLarge

# Table entries that a compilation may touch: a little where clauses can stand in, more where nothing can.
MODEST, GENEROUS = 1_500_000, 30_000_000

_WIDE_SUM = 2048
_MANY_VARIABLES = 24
_FEW_TESTS = 7

# A plan analyses the same rules many times. An entry lasts as long as its expression.
compiled: WeakKeyDictionary[Expr, Diagram | None] = WeakKeyDictionary()


def compile_diagram(expr: Expr, entries: int = MODEST, rank: Mapping[int, int] | None = None) -> Diagram:
    """Raises TooLarge when the diagram does not fit."""
    if rank is not None or entries != MODEST:
        return _compile(expr, EntryBudget(entries), variable_order([expr]) if rank is None else rank)
    if expr not in compiled:
        try:
            compiled[expr] = _compile(expr, EntryBudget(entries), variable_order([expr]))
        except TooLarge:
            compiled[expr] = None
    if (diagram := compiled[expr]) is None:
        raise TooLarge(NO_DIAGRAM, SMALLER_RULES)
    return diagram


def _compile(expr: Expr, budget: EntryBudget, order: Mapping[int, int]) -> Diagram:
    def on_leaf(leaf: Expr) -> Diagram:
        codes, values = ops.number_values(leaf.values)
        return Diagram((), (), values) if leaf.variable is None else Diagram((leaf.variable,), (codes[None],), values)

    pairs: dict[object, tuple[list[int], Diagram]] = {}

    def on_pair(op: Operator, left: Diagram, right: Diagram) -> Diagram:
        """Rules repeat one test on many pairs of variables, and its diagram differs only in their names."""
        variables = left.variables + right.variables
        is_rising = order[variables[0]] < order[variables[1]]
        key = (op, is_rising, left.values, right.values, left.layers[0].tobytes(), right.layers[0].tobytes())
        if key not in pairs:
            first = combine(op, left, right, order, budget)
            pairs[key] = list(map(variables.index, first.variables)), first
        places, first = pairs[key]
        return Diagram(tuple(variables[place] for place in places), first.layers, first.values)

    def on_node(op: Operator, operands: list[Diagram]) -> Diagram:
        if op.associative:
            return combine_all(op, operands, order, budget)
        left, right = operands
        if op.name == "compare" and len(left.layers) == len(right.layers) == 1 and left.variables != right.variables:
            return on_pair(op, left, right)
        return combine(op, left, right, order, budget)

    return interpret([stage_comparisons(expr, _WIDE_SUM)], on_leaf, on_node)[0]


def combine_all(op: Operator, diagrams: Sequence[Diagram], rank: Mapping[int, int], budget: EntryBudget) -> Diagram:
    """Fold an associative operator: one by one where scopes follow each other, else as a balanced tree."""

    def span(diagram: Diagram) -> tuple[int, int]:
        return (rank[diagram.variables[0]], rank[diagram.variables[-1]]) if diagram.variables else (-1, -1)

    def merge(left: Diagram, right: Diagram) -> Diagram:
        return combine(op, left, right, rank, budget)

    are_tests = all(len(diagram.layers) == 1 and set(diagram.values) == {0, 1} for diagram in diagrams)
    if op in (ops.ALL, ops.ANY) and are_tests and len(set(map(span, diagrams))) == len(diagrams) > _FEW_TESTS:
        budget.spend(2 * sum(diagram.size for diagram in diagrams))
        return _chain(sorted(diagrams, key=span), decisive=int(op is ops.ANY))
    runs: list[Diagram] = []
    for diagram in sorted(diagrams, key=span):
        follows = runs and span(runs[-1])[1] < span(diagram)[0]
        runs.append(merge(runs.pop(), diagram) if follows else diagram)

    def merged(some: list[Diagram]) -> Diagram:
        """Depth first, so that a diagram that does not fit fails before most of the small work is done."""
        if len(some) == 1:
            return some[0]
        half = 1 << (len(some) - 1).bit_length() - 1
        return merge(merged(some[:half]), merged(some[half:]))

    return merged(runs)


def _chain(tests: Sequence[Diagram], decisive: int) -> Diagram:
    """Tests of one variable each, of which the first with the `decisive` value decides. Node 1 says that one has."""
    layers: list[Array] = []
    for test in tests:
        decides = (test.layers[0][0] == test.values.index(decisive)).astype(np.intp)
        layers.append(np.array([decides, np.ones_like(decides)]) if layers else decides[None])
    return Diagram(tuple(test.variables[0] for test in tests), tuple(layers), (1 - decisive, decisive))


def variable_order(exprs: Sequence[Expr], first: Sequence[int] = ()) -> dict[int, int]:
    """A rank for each variable that keeps those of a subexpression close together."""
    nodes = list(postorder([stage_comparisons(expr, _WIDE_SUM) for expr in exprs]))
    as_written = list(dict.fromkeys(node.variable for node in nodes if node.variable is not None))
    everything = scope_of(nodes)
    groups = [bits_of(scope) for scope in {node.scope for node in nodes} if 1 < scope.bit_count() <= 16]
    orders = [as_written, closing_order(as_written, groups)] if len(as_written) > 2 else [as_written]
    if len(as_written) > _MANY_VARIABLES:
        orders.append(_depth_first_order(as_written, groups))
    order = min(orders, key=lambda order: _crossings(order, groups))
    cancelled = bits_of(scope_of(exprs) & ~everything)
    return {variable: rank for rank, variable in enumerate(dict.fromkeys([*first, *order, *cancelled]))}


def closing_order(variables: Sequence[int], groups: Sequence[Sequence[int]]) -> list[int]:
    """Order variables greedily, so that a group, once begun, is soon complete. Ties keep the given order."""
    position = {variable: index for index, variable in enumerate(variables)}
    members = [np.array([position[variable] for variable in group]) for group in groups]
    groups_of = defaultdict(list)
    for index, group in enumerate(members):
        for member in group.tolist():
            groups_of[member].append(index)
    missing = [len(group) for group in groups]
    urgency = np.array([1e-3 * len(groups_of[index]) for index in range(len(variables))])
    order = []
    for _ in variables:
        check_time()
        chosen = int(urgency.argmax())
        order.append(variables[chosen])
        urgency[chosen] = -np.inf
        for index in groups_of[chosen]:
            missing[index] -= 1
            urgency[members[index]] += 1 / max(missing[index], 1) ** 2
    return order


def _depth_first_order(variables: Sequence[int], groups: Sequence[Sequence[int]]) -> list[int]:
    """Follows the groups as edges of a graph. On a tree, such as a class hierarchy, few are then open at once."""
    neighbours: dict[int, set[int]] = defaultdict(set)
    for group in groups:
        for variable in group:
            neighbours[variable].update(group)
    order: dict[int, None] = {}
    waiting = list(reversed(variables))
    while waiting:
        if (variable := waiting.pop()) not in order:
            order[variable] = None
            waiting += sorted(neighbours[variable], key=lambda other: (-len(neighbours[other]), -other))
    return list(order)


def _crossings(order: Sequence[int], groups: Sequence[Sequence[int]]) -> int:
    rank = {variable: index for index, variable in enumerate(order)}
    return sum(max(ranks) - min(ranks) for ranks in ([rank[variable] for variable in group] for group in groups))
