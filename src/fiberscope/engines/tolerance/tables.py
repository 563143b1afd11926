"""The engine for head tables that may get a share of the data wrong."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from fiberscope.engines.answers import Sampler
from fiberscope.engines.engine import Engine, Witness
from fiberscope.engines.per_head.search.cells import touched_cells
from fiberscope.engines.per_head.search.problem import Problem
from fiberscope.engines.per_head.search.space import Space
from fiberscope.engines.per_head.search.weights import Weights
from fiberscope.engines.per_head.table_maps import collapses, from_solution, record_confusions
from fiberscope.engines.tolerance.search import Found, NearSearch
from fiberscope.logic.expressions.evaluate import Column, evaluate
from fiberscope.results.numbers import Count, Product
from fiberscope.task.data import Annotation
from fiberscope.task.relabeling import Relabeling
from fiberscope.task.support import Support
from fiberscope.task.task import Task
from fiberscope.task.weighting import Weighting
from fiberscope.util import allowances
from fiberscope.util.arrays import Array
from fiberscope.util.clock import best_effort, check_time
from fiberscope.util.errors import GIVE_ROWS, UNLISTED, TooLarge

_MOST_KEPT = 20_000_000  # entries of solutions
_MOST_UNPRUNED = 300_000
_NO_METHOD = "with a tolerance, no method covers a large joint head that must keep states apart"


class NearTables:
    """The tables that agree with the concept labels, searched by the rows that they get wrong."""

    def __init__(self, task: Task, support: Support) -> None:
        if not support.is_listed:
            raise TooLarge(UNLISTED, GIVE_ROWS)
        self.task = task
        self.space = Space(task.fixed_labels, task.architecture, merge=not task.distinguished)
        self.cells = touched_cells(self.space, support, one_to_one=False)
        supervised = task.supervised_concepts
        pins = [Annotation(state, supervised, "") for state in support.states()] if supervised else []
        self.weights = Weights(self.space, [*support.annotations, *pins])
        self.problem = Problem(self.cells, self.weights, None, blocks=[])

    def search(self, rows: Array, weights: Array, expected: Sequence[Column]) -> NearSearch:
        """`rows` are positions in the support."""
        return NearSearch(self.problem, self.cells.row_variables(self.cells.rows[rows]), weights, expected)

    def within(self, weighting: Weighting, budget: list[int]) -> Iterator[Found]:
        task = self.task
        if task.label_layer == "learned" and self._candidates > _MOST_UNPRUNED:
            raise TooLarge(
                f"under a learned label layer each map is tried in turn, and there are over {_MOST_UNPRUNED:,}"
            )
        expected = evaluate(task.fixed_labels, weighting.rows)
        for found in self.search(np.arange(len(weighting.rows)), weighting.weights, expected).run(budget):
            if task.distinguished:  # the search follows the fixed rules alone
                wrong = np.array([self._wrong(solution, weighting) for solution in found.solutions])
                fits = wrong <= budget[0]
                found = Found(found.solutions[fits], wrong[fits], found.ways[fits])
            if len(found.solutions):
                yield found

    def relabeling(self, solution: Array) -> Relabeling:
        return from_solution(solution, self.cells, self.weights)

    @property
    def _candidates(self) -> int:
        choices, cells = self.problem.choices, self.cells
        tables = (
            len(choices[v]) // len(choices[head]) for head in range(cells.heads) for v in cells.variables_of(head)
        )
        return math.prod(tables) * math.prod(map(len, choices[: cells.heads]))

    def _wrong(self, solution: Array, weighting: Weighting) -> int:
        check_time()
        relabeling = self.relabeling(solution)
        merges = self.task.one_to_one and len(relabeling.merged_among(self.task, weighting.rows))
        return weighting.total + 1 if merges else weighting.wrong(relabeling)


class NearEngine(Engine):
    """What holds for every architecture. `exact` is the engine for the same task without a tolerance."""

    def __init__(self, exact: Engine, weighting: Weighting) -> None:
        super().__init__(weighting.task, exact.support)
        self._exact, self.weighting = exact, weighting

    @property
    def exact(self) -> Engine:
        return self._exact

    def simplest(self) -> Iterator[Relabeling]:
        from fiberscope.engines.tolerance.listing import simplest_by_state

        return simplest_by_state(self)

    def shortcuts(self) -> Iterator[Witness]:
        slip = None
        with best_effort(allowances.SLIPS):
            slip = next(filter(self.weighting.admits, self.exact.slips(self.weighting)), None)
        if slip:
            yield Witness(slip)
        found = slip is not None
        with best_effort(allowances.EXACT_SHORTCUTS):
            for witness in self.exact.shortcuts():
                found = True
                yield witness
        if not found:
            yield from map(Witness, self._all_shortcuts())

    def count(self) -> None:
        with best_effort(allowances.EXACT_COUNT):
            self.exact.count()
        self.at_least(self.exact.on_support.lower)
        self._count_all()

    def free_cells(self) -> Count:
        return self.exact.free_cells()

    def find_confusions(self) -> None:
        """What exact maps confuse is only a part of it."""
        self.confusions = self.exact.confusions
        try:
            self.exact.find_confusions()
        finally:
            for concept, confusion in enumerate(self.confusions):
                is_held = concept in self.task.supervised_concepts and not self.task.architecture.wired
                confusion.complete &= is_held or bool(self.on_support.is_one)

    def _all_shortcuts(self) -> Iterator[Relabeling]:
        """It is asked only if there is no small one, and may end after the first."""
        raise TooLarge(_NO_METHOD, "leave out the tolerance")

    def _count_all(self) -> None:
        raise TooLarge(_NO_METHOD, "leave out the tolerance")


class NearTableEngine(NearEngine):
    method = "branch and bound"
    found: list[Found] | None = None  # every solution, once they are all known, unless they are too many to keep
    _points: list[set[int]] | None = None

    @cached_property
    def tables(self) -> NearTables:
        return NearTables(self.task, self.weighting.support)

    def simplest(self) -> Iterator[Relabeling]:
        from fiberscope.engines.tolerance.listing import simplest_by_table

        return simplest_by_table(self)

    def sampler(self) -> Sampler:
        from fiberscope.engines.tolerance.listing import sampler_by_table

        return sampler_by_table(self)

    def find_confusions(self) -> None:
        if self._points is None:
            super().find_confusions()
        else:
            record_confusions(self.confusions, self.tables.cells, self.tables.weights, self._points, len(self._points))

    def _all_shortcuts(self) -> Iterator[Relabeling]:
        tables = self.tables
        for found in tables.within(self.weighting, [self.weighting.budget]):
            for solution, ways in zip(found.solutions, found.ways, strict=True):
                if (solution != tables.cells.identity).any():
                    yield tables.relabeling(solution)
                    return
                if ways > 1:
                    yield next(collapses(tables.cells, tables.weights))
                    return

    def _count_all(self) -> None:
        total, entries, kept = 0, 0, list[Found]()
        points: list[set[int]] = [set() for _ in self.tables.problem.choices]
        try:
            for found in self.tables.within(self.weighting, [self.weighting.budget]):
                total += int(found.ways.sum())
                entries += found.solutions.size
                kept = [*kept, found] if entries <= _MOST_KEPT else []
                for known, column in zip(points, found.solutions.T, strict=True):
                    known.update(np.flatnonzero(np.bincount(column)).tolist())
        finally:
            self.at_least(Product.of(max(total, 1)))
        self.exactly(Product.of(total))
        self.found, self._points = kept or None, points
