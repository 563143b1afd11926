"""Annotating for joint heads, in closed form: states that choose their images freely, and states that compete."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from fiberscope.engines.by_state import ByState, CellChoice
from fiberscope.engines.joint.fibers import Fibers
from fiberscope.engines.learned_layer.shrinking_fiber import ShrinkingFiber
from fiberscope.logic.expressions.evaluate import group_by, holds
from fiberscope.logic.solvers.hitting import LEAST_PRICE, Core, cheapest_cover
from fiberscope.results.numbers import Count, Product
from fiberscope.util import allowances
from fiberscope.util.arrays import Array, distinct_rows, group_rows, mask_of, masks_as_rows
from fiberscope.util.clock import best_effort, check_time

if TYPE_CHECKING:
    from fiberscope.engines.joint.engine import WholeStateEngine


class IndependentStates(ByState):
    """Each observed state is read as any state of its fiber, whatever the others are read as."""

    chooses_cells = True

    def __init__(self, engine: "WholeStateEngine", parts: list[Fibers]) -> None:
        self._engine, self._parts = engine, parts

    def needing_annotation(self, rows: Array, prices: Array) -> Array:
        return self._has_other_images(rows, self._engine.pinned_on(rows))

    def best_first(self, rows: Array, prices: Array) -> Iterator[tuple[int, Count]]:
        pinned = self._engine.pinned_on(rows)
        by_part = [part.sizes_given(rows, pinned).tolist() for part in self._parts]
        images = list(map(math.prod, zip(*by_part, strict=True)))
        bits = np.array(list(map(math.log2, images)))
        factored = cache(Product.of)
        states_with = Counter(images)
        for row in np.argsort(-bits / np.maximum(prices, LEAST_PRICE), kind="stable").tolist():
            check_time()
            if images[row] > 1 and math.isfinite(prices[row]):
                states_with[images[row]] -= 1
                left = Product.of_all((factored(size), states) for size, states in states_with.items())
                yield row, Count.exactly(left)

    def cheapest_cells(self, rows: Array, prices: Sequence[int], proof_seconds: float) -> CellChoice:
        pinned = self._engine.pinned_on(rows)
        choices = [
            _CellSearch(part, rows, pinned, prices).run(proof_seconds / len(self._parts)) for part in self._parts
        ]
        return CellChoice(
            np.any([choice.cells for choice in choices], axis=0),
            np.all([choice.is_cheapest for choice in choices], axis=0),
        )

    def ambiguous_states(self) -> int:
        """Those that meet the support's condition are counted by fiber. Listed and annotated ones correct that."""
        engine, support = self._engine, self._engine.support
        alone_in_their_fiber = math.prod(
            sum(states for fiber, states in part.observed_sizes().items() if part.sizes[fiber] == 1)
            for part in self._parts
        )
        listed = distinct_rows(np.concatenate([support.rows, support.annotated_rows]))
        counted_already = listed[holds(support.condition, listed)]
        supervised = np.zeros(counted_already.shape, dtype=bool)
        supervised[:, list(engine.task.supervised_concepts)] = True
        as_counted = int(self._has_other_images(counted_already, supervised).sum())
        as_annotated = int(self._has_other_images(listed, engine.pinned_on(listed)).sum())
        return support.region.size() - alone_in_their_fiber - as_counted + as_annotated

    def _has_other_images(self, rows: Array, pinned: Array) -> Array:
        return np.asarray(np.any([part.sizes_given(rows, pinned) > 1 for part in self._parts], axis=0))


class _CellSearch:
    """For each state, the cheapest concepts that tell it from all others of its fiber: an implicit hitting set each.

    The states go through the rounds together, so that a round is one pass over the diagram.
    """

    def __init__(self, part: Fibers, rows: Array, pinned: Array, prices: Sequence[int]) -> None:
        self._part, self._rows, self._prices = part, rows, list(prices)
        self._forced = part.nearest_others(rows, pinned)[1]  # a concept that can change alone has to be annotated
        self._held = pinned | self._forced
        self._cores: list[frozenset[int]] = [frozenset()] * len(rows)
        self._covers: dict[frozenset[int], int] = {}

    def run(self, proof_seconds: float) -> CellChoice:
        best = self._greedy()
        unproven = np.flatnonzero(best.any(axis=1))
        with best_effort(allowances.PROOF_BY_STATE, proof_seconds):
            while len(unproven):
                unproven = self._improve(best, unproven)
        is_cheapest = np.ones(len(best), dtype=bool)
        is_cheapest[unproven] = False
        return CellChoice(best | self._forced, is_cheapest)

    def _greedy(self) -> Array:
        """While a state can be misread, annotate the cheapest concept that the misreading changes."""
        chosen = np.zeros(self._rows.shape, dtype=bool)
        states = np.arange(len(chosen))
        while len(states):
            changed = self._misreadings(states, chosen[states])
            is_misread = changed.any(axis=1)
            states = states[is_misread]
            chosen[states, np.where(changed[is_misread], self._prices, math.inf).argmin(axis=1)] = True
        return chosen

    def _improve(self, best: Array, states: Array) -> Array:
        """Try the cheapest cover of each state's cores, and keep it if it works. Returns the states still unproven."""
        covers = masks_as_rows([self._cover(self._cores[state]) for state in states.tolist()], best.shape[1])
        is_cheaper = covers @ self._prices < best[states] @ self._prices
        states, covers = states[is_cheaper], covers[is_cheaper]
        fails = self._misreadings(states, covers).any(axis=1)
        best[states[~fails]] = covers[~fails]
        return np.asarray(states[fails])

    def _misreadings(self, states: Array, annotated: Array) -> Array:
        """For each state, the concepts that its nearest other image changes. They become one of its cores."""
        rows = self._rows[states]
        changed = self._part.nearest_others(rows, self._held[states] | annotated)[0] != rows
        is_misread = changed.any(axis=1)
        for state, concepts in zip(states[is_misread].tolist(), changed[is_misread], strict=True):
            self._cores[state] |= {mask_of(concepts)}
        return np.asarray(changed)

    def _cover(self, cores: frozenset[int]) -> int:
        if cores not in self._covers:
            cover = cheapest_cover(list(map(Core, sorted(cores))), self._prices)
            check_time()  # one that was cut short proves nothing
            self._covers[cores] = cover.chosen or 0
        return self._covers[cores]


class CompetingStates(ByState):
    """The states of a fiber may share an image only if they are of one kind. Every annotation is of a whole state."""

    def __init__(self, engine: "WholeStateEngine", fiber_sizes: Callable[[Array], list[int]]) -> None:
        self._engine, self._fiber_sizes = engine, fiber_sizes

    def needing_annotation(self, rows: Array, prices: Array) -> Array:
        """Of the states of a fiber that cannot move alone, any two can change places, so all but one are needed."""
        fibers, kinds, sizes = self._grouped(rows)
        observed = np.bincount(fibers).tolist()
        has_room = np.array([size > taken for size, taken in zip(sizes, observed, strict=True)])
        has_company = np.bincount(kinds)[kinds] > 1
        needy = np.asarray(~self._engine.pinned_on(rows).all(axis=1))
        stuck = np.flatnonzero(needy & ~has_room[fibers] & ~has_company)
        dearest_first = stuck[np.argsort(-prices[stuck], kind="stable")]
        spared = dearest_first[np.unique(fibers[dearest_first], return_index=True)[1]]
        needy[spared] = False
        return needy

    def best_first(self, rows: Array, prices: Array) -> Iterator[tuple[int, Count]]:
        """The states of one kind are alike but for their prices, so only the cheapest of each is a candidate."""
        fiber_of, kind_of, sizes = self._grouped(rows)
        is_held = np.asarray(self._engine.pinned_on(rows).all(axis=1))
        fibers = [ShrinkingFiber(size) for size in sizes]
        waiting: list[dict[int, list[int]]] = [{} for _ in sizes]  # by fiber and kind, with the cheapest row last
        for row in np.argsort(prices, kind="stable")[::-1].tolist():
            fibers[fiber_of[row]].add(int(kind_of[row]), bool(is_held[row]))
            if not is_held[row] and math.isfinite(prices[row]):
                waiting[fiber_of[row]].setdefault(int(kind_of[row]), []).append(row)

        def best_offer(fiber: int) -> tuple[float, int]:
            """The bits for its price, and the row."""
            offers = [
                (fibers[fiber].gain(kind) / max(float(prices[queue[-1]]), LEAST_PRICE), queue[-1])
                for kind, queue in waiting[fiber].items()
                if queue
            ]
            return max(offers, key=lambda offer: (offer[0], -offer[1]), default=(0.0, -1))

        offers = list(map(best_offer, range(len(fibers))))
        counts = [fiber.count() for fiber in fibers]
        while (best := max(offers, key=lambda offer: offer[0]))[0] > 0:
            check_time()
            row = best[1]
            fiber, kind = int(fiber_of[row]), int(kind_of[row])
            waiting[fiber][kind].pop()
            fibers[fiber].hold(kind)
            counts[fiber] = fibers[fiber].count()
            lower = Product.of_all((count.lower, 1) for count in counts)
            upper = Product.of_all((count.upper, 1) for count in counts)
            yield row, Count(lower, upper)
            offers[fiber] = best_offer(fiber)

    def _grouped(self, rows: Array) -> tuple[Array, Array, list[int]]:
        """The fiber of each row, its kind (no kind spans two fibers), and the size of each fiber."""
        task = self._engine.task
        fibers = group_by(task.targets, rows)
        kinds = group_rows(np.column_stack([fibers, group_by(task.distinguished, rows)]))[1]
        return fibers, kinds, self._fiber_sizes(rows[np.unique(fibers, return_index=True)[1]])
