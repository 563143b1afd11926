"""A sweep over whole tables, for concepts with few values: a state is the set of rows at each node, as bit masks.

It fills the predicted concepts in the order of the diagrams, choosing for each a true concept and a table.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np

from fiberscope.engines.per_head.counting.sweep import Extension, SweepPlan, sweep
from fiberscope.engines.per_head.search.problem import Problem, orders_of
from fiberscope.logic.diagrams.compiler import compile_diagram, variable_order
from fiberscope.logic.diagrams.diagram import Diagram
from fiberscope.logic.diagrams.paths import reaches
from fiberscope.util.arrays import Array, exact_dtype, words_of
from fiberscope.util.errors import OutOfReach, TooLarge
from fiberscope.util.turns import Attempt, Steps, patiently

_MOST_TABLES = 5000
_MOST_WORDS = 4096
_WORD = 64


@dataclass
class _Tables:
    """The ways to fill one predicted concept."""

    rows: Array  # (table, class, word): the rows that a table sends to a class
    sources: Array  # the bit of the true concept that a table uses up, or 0
    weights: Array
    pool: int  # the true concepts among which constant tables are shared out at the end, as bits
    filled: int  # how many concepts of that pool are filled before this one


@dataclass
class _Part:
    """What one step does to one label: its nodes' positions before and after, and the edges between them."""

    before: slice
    after: slice
    layer: Array | None
    doomed: Array | None  # (node, class, word): the rows whose label cannot be reached that way


@dataclass
class _TableStage:
    """A state is a word of used true concepts, then the rows at each node."""

    tables: _Tables
    parts: list[_Part]
    bytes_per_state: int

    def expand(self, states: Array) -> Extension:
        tables = self.tables
        classes, words = tables.rows.shape[1:]
        used, at = states[:, 0], states[:, 1:].reshape(len(states), self.parts[-1].before.stop, words)
        forbidden = np.zeros((len(states), classes, words), dtype=np.uint64)
        for part in self.parts:
            for node, doomed in enumerate(() if part.doomed is None else part.doomed, part.before.start):
                if doomed.any():
                    forbidden |= at[:, node, None] & doomed
        clash: Array = used[:, None] & tables.sources
        for value, word in np.argwhere(forbidden.any(axis=0)):
            clash |= forbidden[:, value, word, None] & tables.rows[:, value, word]
        parents, chosen = (clash == 0).nonzero()
        at, sent = at[parents], tables.rows[chosen]
        after = np.zeros((len(parents), self.parts[-1].after.stop, words), dtype=np.uint64)
        for part in self.parts:
            if part.layer is None:
                after[:, part.after] = at[:, part.before]
            elif part.after.stop > part.after.start:
                for (node, value), child in np.ndenumerate(part.layer):
                    after[:, part.after.start + child] |= at[:, part.before.start + node] & sent[:, value]
        weights = tables.weights[chosen]
        if tables.pool:
            # The k-th constant table multiplies by k: together, the orders of the true concepts that are left over.
            constants = tables.filled + 1 - np.bitwise_count(used & np.uint64(tables.pool)).astype(int)
            weights = weights * np.where(tables.sources[chosen] == 0, constants[parents], 1)
        flat = after.reshape(len(parents), after.shape[1] * words)
        return Extension(np.column_stack([used[parents] | tables.sources[chosen], flat]), parents, chosen, weights)


def count_by_tables(problem: Problem) -> Attempt:
    plan = yield from plan_tables(problem)
    return plan.factor * (yield from sweep(plan.steps, plan.start))


def plan_tables(problem: Problem, most_rows: int | None = None) -> Steps[SweepPlan]:
    """With `most_rows`, the other rows demand nothing, which gives an upper bound."""
    space, rows = problem.space, problem.cells.rows[:most_rows]
    words = -(-len(rows) // _WORD)
    if len(space.slots) > problem.heads or None in space.diagrams or not space.labels or problem.cells.can_collide:
        raise OutOfReach(
            "it needs one slot for each head, a decision diagram for each label, and no states to keep apart"
        )
    if (problem.is_wired and problem.heads > _WORD) or max(words, problem.heads // 8) * len(space.labels) > _MOST_WORDS:
        raise TooLarge("there are too many heads, rows or labels for its bit masks")
    rank = yield from patiently(partial(variable_order, space.labels))
    order = list(dict.fromkeys([*rank, *range(problem.heads)]))
    tables = []
    for position, target in enumerate(order):
        tables.append(_tables(problem, rows, target, order[:position]))
        yield 1
    classes = space.class_of_point[problem.identity][problem.cells.row_variables(rows)]
    diagrams, reachable = [], []
    for label in space.labels:
        diagram = yield from patiently(partial(compile_diagram, label, rank=rank))
        if words * max(map(diagram.width, range(len(diagram.layers) + 1))) > _MOST_WORDS:
            raise TooLarge("a decision diagram is too wide for its bit masks")
        diagrams.append(diagram)
        reachable.append(reaches(diagram, words_of(diagram.evaluate(classes).accepted(diagram.values).T)))
    start = np.concatenate([np.zeros(1, np.uint64), *(masks[0][0] for masks in reachable if len(masks) > 1)])
    return SweepPlan(_steps(order, tables, diagrams, reachable), start[None], orders_of(problem.settled_blocks))


def _tables(problem: Problem, observed: Array, target: int, filled: Sequence[int]) -> _Tables:
    space, cells = problem.space, problem.cells
    points = space.points_of(target)
    sources = [head for head in range(problem.heads) if target in problem.choices[head]]
    pooled = len(sources) > 1 and _constants_are_alike(problem, sources)
    rows: list[Array] = []
    bits, weights = [], []
    for source in sources:
        options = [[p for p in points if p in problem.choices[variable]] for variable in cells.variables_of(source)]
        if len(rows) + math.prod(map(len, options)) > _MOST_TABLES:
            raise TooLarge(f"a head has over {_MOST_TABLES:,} tables")
        rows_of_cell = words_of(observed[:, source] == np.arange(len(options))[:, None])
        for table in product(*options):
            is_pooled = pooled and len(set(table)) == 1
            if is_pooled and source != sources[0]:
                continue
            sent = np.zeros((len(points), rows_of_cell.shape[1]), dtype=np.uint64)
            np.bitwise_or.at(sent, space.class_of_point[list(table)], rows_of_cell)
            rows.append(sent)
            bits.append(1 << source if problem.is_wired and not is_pooled else 0)
            weights.append(
                math.prod(problem.choices[v][p] for v, p in zip(cells.variables_of(source), table, strict=True))
            )
    return _Tables(
        rows=np.array(rows),
        sources=np.array(bits, dtype=np.uint64),
        weights=np.array(weights, dtype=exact_dtype(max(weights) * _WORD)),
        pool=sum(1 << source for source in sources) if pooled else 0,
        filled=len(set(filled) & set(sources)),
    )


def _constants_are_alike(problem: Problem, sources: list[int]) -> bool:
    """Whether it makes no difference which of these true concepts a constant table is given."""
    points = [point for head in sources for point in problem.space.points_of(head)]

    def constant_weights(source: int) -> tuple[int, ...]:
        choices = [problem.choices[variable] for variable in problem.cells.variables_of(source)]
        return tuple(math.prod(ways.get(point, 0) for ways in choices) for point in points)

    members = set(sources)
    closed = all(
        set(targets) == members if head in members else members.isdisjoint(targets)
        for head, targets in enumerate(problem.choices[: problem.heads])
    )
    return closed and len(set(map(constant_weights, sources))) == 1


def _steps(
    order: list[int], tables: list[_Tables], diagrams: list[Diagram], reachable: list[list[Array]]
) -> list[_TableStage]:
    levels = [0] * len(diagrams)

    def places() -> list[slice]:
        widths = [d.width(level) if level < len(d.layers) else 0 for d, level in zip(diagrams, levels, strict=True)]
        return [slice(end - width, end) for width, end in zip(widths, np.cumsum(widths).tolist(), strict=True)]

    steps = []
    for target, options in zip(order, tables, strict=True):
        before = places()
        edges: list[tuple[Array | None, Array | None]] = []
        for number, diagram in enumerate(diagrams):
            layer = diagram.layers[levels[number]] if target in diagram.level_of else None
            levels[number] += layer is not None
            edges.append((layer, None if layer is None else ~reachable[number][levels[number]][layer]))
        after = places()
        parts = [_Part(old, new, *edge) for old, new, edge in zip(before, after, edges, strict=True)]
        count, classes, words = options.rows.shape
        steps.append(
            _TableStage(options, parts, 8 * count * (4 + words * (classes + max(before[-1].stop, after[-1].stop))))
        )
    return steps
