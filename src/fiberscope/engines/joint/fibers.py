"""The fibers of the knowledge, split into parts that share no concept."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import islice
from random import Random

import numpy as np

from fiberscope.logic.diagrams.compiler import GENEROUS, combine_all, compile_diagram, variable_order
from fiberscope.logic.diagrams.diagram import Diagram, EntryBudget, combine
from fiberscope.logic.diagrams.neighbours import count_alike, nearest_alike
from fiberscope.logic.diagrams.paths import draw_paths, each_state, paths_from_root
from fiberscope.logic.expressions import operators as ops
from fiberscope.logic.expressions.algebra import conjuncts, every
from fiberscope.logic.expressions.expression import TRUE, Expr, scope_of
from fiberscope.task.task import Task
from fiberscope.util.arrays import Array, as_rows, bits_of, connected_components, exact_dtype, mask_of


class Fibers:
    """The labels that depend on some concepts, and on which no other concept bears.

    `diagram` sends a state to the number of its fiber. Supervised concepts split the fibers, since an image must
    agree with them. `observed` does the same where the support's condition holds, and gives SKIPPED elsewhere.
    """

    def __init__(self, task: Task, concepts: list[int], labels: list[Expr], condition: Expr) -> None:
        self.concepts, self._sizes = concepts, task.concepts.sizes
        self.supervised = sorted(set(concepts) & set(task.supervised_concepts))
        rank = variable_order([*labels, condition], first=self.supervised)
        budget = EntryBudget(GENEROUS)
        parts = [compile_diagram(label, GENEROUS, rank) for label in labels] or [Diagram((), (), (0,))]
        whole = _numbered(combine_all(ops.PAIR, parts, rank, budget))
        # Supervised values that lead to one node have the same fibers below it, so one number serves them all.
        cut = sum(variable in self.supervised for variable in whole.variables)
        top = Diagram(whole.variables[:cut], whole.layers[:cut], tuple(range(whole.width(cut))))
        split = combine(ops.PAIR, top, whole, rank, budget) if cut else whole
        self.diagram = _numbered(split)
        repeats = paths_from_root(top)[-1][[node for node, _ in split.values]] if cut else 1
        self.sizes: list[int] = self._scaled(
            paths_from_root(split)[-1] // repeats, [*split.variables, *self.supervised]
        )
        inside = compile_diagram(condition, GENEROUS, rank)
        self.observed = combine(ops.WHEN, inside, self.diagram, rank, budget) if inside.variables else self.diagram

    def observed_sizes(self) -> dict[int, int]:
        """For each fiber, the assignments to this part's concepts that are in it and meet the condition."""
        counts = self._scaled(paths_from_root(self.observed)[-1], self.observed.variables)
        return {
            fiber: count for fiber, count in zip(self.observed.values, counts, strict=True) if fiber is not ops.SKIPPED
        }

    def of(self, rows: Array) -> Array:
        return self.diagram.evaluate(rows).codes

    def representatives(self) -> Array:
        """A state for each fiber. It is 0 on the concepts of other parts."""
        rows = np.zeros((len(self.sizes), len(self._sizes)), dtype=np.int32)
        draw_paths(self.diagram, np.arange(len(rows)), rows, Random(0))
        return rows

    def members(self, fiber: int, most: int) -> Array:
        """The first states of a fiber, with 0 for the concepts of other parts."""
        sizes = [size if concept in self.concepts else 1 for concept, size in enumerate(self._sizes)]
        states = each_state(self.diagram, np.arange(len(self.sizes)) == fiber, sizes)
        return as_rows(list(islice(states, most)), len(sizes))

    def pinned(self, state: Sequence[int], annotated: Iterable[int]) -> dict[int, int]:
        return {concept: state[concept] for concept in {*annotated, *self.supervised}.intersection(self.concepts)}

    def sizes_given(self, rows: Array, pinned: Array) -> Array:
        """For each row, the states of its fiber that keep its pinned values, among them the supervised ones."""
        sizes: Array = np.array(self.sizes, dtype=exact_dtype(max(self.sizes)))[self.of(rows)]
        own = pinned[:, self.concepts]
        sizes[own.all(axis=1)] = 1
        if len(partly := np.flatnonzero(~own.all(axis=1) & (own.sum(axis=1) > len(self.supervised)))):
            sizes[partly] = count_alike(self.diagram, rows[partly], pinned[partly])
            for concept in self._ignored:
                sizes[partly[~pinned[partly, concept]]] *= self._sizes[concept]
        return np.asarray(sizes)

    def nearest_others(self, rows: Array, pinned: Array) -> tuple[Array, Array]:
        """The nearest other such state, or the row itself; and the concepts that can change alone."""
        images, lone = nearest_alike(self.diagram, rows, pinned)
        for concept in self._ignored:
            lone[:, concept] = is_free = ~pinned[:, concept]
            images[is_free] = rows[is_free]
            images[is_free, concept] = (rows[is_free, concept] + 1) % self._sizes[concept]
        return images, lone

    @cached_property
    def _ignored(self) -> list[int]:
        return [c for c in self.concepts if c not in self.diagram.level_of and self._sizes[c] > 1]

    def ways_besides(self, decided: Iterable[int]) -> int:
        return math.prod(self._sizes[concept] for concept in set(self.concepts).difference(decided))

    def _scaled(self, counts: Array, decided: Iterable[int]) -> list[int]:
        factor = self.ways_besides(decided)
        return [count * factor for count in counts.tolist()]


def split_into_fibers(task: Task, labels: Sequence[Expr], condition: Expr = TRUE) -> list[Fibers]:
    conditions = conjuncts(condition)
    scopes = _linked_scopes([*labels, *conditions], len(task.concepts))
    scopes.append((1 << len(task.concepts)) - 1 & ~scope_of([*labels, *conditions]))
    return [
        Fibers(
            task,
            bits_of(scope),
            [label for label in labels if label.scope & scope],
            every(part for part in conditions if part.scope & scope),
        )
        for scope in scopes
        if scope
    ]


def _linked_scopes(exprs: Sequence[Expr], concepts: int) -> list[int]:
    """The sets of concepts that chains of these expressions link, as bits, in the order of their last expressions."""
    read = [expr.variables for expr in exprs if expr.scope]
    links = np.array([(own[0], concept) for own in read for concept in own], dtype=int).reshape(-1, 2)
    component = connected_components(concepts, links[:, 0], links[:, 1])
    last_first = dict.fromkeys(int(component[own[0]]) for own in reversed(read))
    return [mask_of(component == least) for least in reversed(last_first)]


def _numbered(diagram: Diagram) -> Diagram:
    return Diagram(diagram.variables, diagram.layers, tuple(range(len(diagram.values))))


def one_hot(codes: Sequence[object], chosen: Sequence[int]) -> Array:
    """For each code, which of the chosen fibers it is."""
    numbers = np.array([code if isinstance(code, int) else -1 for code in codes])
    return np.asarray(numbers[:, None] == np.array(chosen, dtype=int))
