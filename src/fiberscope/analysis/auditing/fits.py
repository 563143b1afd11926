"""Relabelings that fit the recorded labels better than the true concepts do."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from fiberscope.analysis.auditing.recorded import Recorded
from fiberscope.engines.tolerance.tables import NearTables
from fiberscope.logic.diagrams.compiler import compile_diagram
from fiberscope.logic.expressions.algebra import accepts, every, takes
from fiberscope.logic.expressions.evaluate import Column, evaluate
from fiberscope.logic.region import Region
from fiberscope.results.recorded_labels import BetterFit
from fiberscope.task.heads import declare_heads
from fiberscope.task.maps.map import Map
from fiberscope.task.relabeling import Relabeling
from fiberscope.task.support import Support
from fiberscope.util import allowances
from fiberscope.util.arrays import Array, positions_in
from fiberscope.util.clock import best_effort, check_time, unhurried
from fiberscope.util.errors import TooLarge

_ROWS_FOR_CLIMBING = 2000
_LARGEST_SWAPPED = 16


def best_under_heads(recorded: Recorded, support: Support) -> tuple[BetterFit | None, bool]:
    """What training would prefer, and whether no map of these heads fits better still. `support` is a list."""
    task = recorded.task
    if task.architecture.is_joint:
        return _as_fit(recorded, _by_state(recorded, support)), bool(
            recorded.is_whole.all() and not task.has_label_sets
        )
    best, is_best = None, False
    budget = [int(recorded.weights @ recorded.disagrees) - 1]  # the search reads it as it goes
    lengths = evaluate([lengths.length for lengths in task.concepts.lengths], recorded.states)
    expected = [*recorded.expected, *lengths]  # as in `fixed_labels`
    searches = [(task, allowances.FIT_SEARCH)]
    if task.architecture.wired:  # the maps that leave each concept in place are searched far sooner
        searches.insert(0, (task.with_heads("factorized"), allowances.NARROWER_FIT))
    for variant, allowance in searches:
        with best_effort(allowance):
            tables = NearTables(variant, support)
            search = tables.search(positions_in(support.rows, recorded.states), recorded.weights, expected)
            for found in search.run(budget):
                best = tables.relabeling(found.solutions[found.wrong.argmin()])
                budget[0] = int(found.wrong.min()) - 1
            is_best = variant is task
    return _as_fit(recorded, best), is_best


def _by_state(recorded: Recorded, support: Support) -> Relabeling:
    """Each state goes to one that has its commonest recorded label, where the rules allow."""
    task, sizes = recorded.task, recorded.task.concepts.sizes
    annotated = {entry.state: entry.concepts for entry in support.annotations}
    to_beat = np.bincount(recorded.state, recorded.weights * ~recorded.disagrees)[recorded.state]
    commoner = np.flatnonzero(recorded.disagrees & (recorded.weights > to_beat)).tolist()
    moves: dict[tuple[int, ...], tuple[int, ...]] = {}
    regions: dict[object, Region] = {}
    givens = evaluate(task.givens, recorded.states)
    for row in sorted(commoner, key=lambda row: -recorded.weights[row]):
        check_time()
        state, label = tuple(recorded.states[row].tolist()), tuple(column.at(row) for column in recorded.expected)
        given = tuple(column.at(row) for column in givens)
        if (label, given) not in regions:
            kept = [task.has_label, *map(accepts, label, task.label_parts), *map(takes, task.givens, given)]
            regions[label, given] = Region(every(kept), sizes)
        pins = {concept: state[concept] for concept in (*annotated.get(state, ()), *task.supervised_concepts)}
        if state not in moves and (image := regions[label, given].find(pins)):
            moves[state] = image
    return Relabeling.of_states(task.architecture, moves.items())


class _Layout(NamedTuple):
    """For each place, the column that is read there and the table that it goes through."""

    sources: tuple[int, ...]
    tables: tuple[Array, ...]

    def moved(self, places: list[int], taken_from: list[int]) -> "_Layout":
        order = list(range(len(self.sources)))
        for place, origin in zip(places, taken_from, strict=True):
            order[place] = origin
        return _Layout(tuple(self.sources[k] for k in order), tuple(self.tables[k] for k in order))

    def recoded(self, places: tuple[int, ...], table: Array) -> "_Layout":
        return _Layout(self.sources, tuple(table[own] if k in places else own for k, own in enumerate(self.tables)))


def best_reordering(recorded: Recorded) -> BetterFit | None:
    """By hill climbing over what goes wrong in preparing data: columns swapped or shifted, and values recoded."""
    task = recorded.task
    rows = (-recorded.weights).argsort(kind="stable")[:_ROWS_FOR_CLIMBING]
    columns, weights = np.ascontiguousarray(recorded.states[rows].T), recorded.weights[rows]
    expected = [Column(column.codes[rows], column.values) for column in recorded.expected]
    try:
        diagrams = list(map(compile_diagram, task.label_parts))
    except TooLarge:
        diagrams = []

    def score(layout: _Layout) -> tuple[int, int]:
        check_time()
        images = np.array([table[columns[source]] for source, table in zip(*layout, strict=True)]).T
        ruled = [diagram.evaluate(images) for diagram in diagrams] or evaluate(task.label_parts, images)
        right = ~np.array([column.rejects(read) for column, read in zip(expected, ruled, strict=True)])
        return int((right @ weights).sum()), int(right.all(axis=0) @ weights)

    best = _Layout(tuple(range(len(columns))), tuple(map(np.arange, task.concepts.sizes)))
    with best_effort(allowances.FIT_SEARCH):
        high, start = score(best), None
        while start is not best:
            start = best
            for layout in _neighbours(start, task.concepts.sizes, list(task.concepts.arrays.values())):
                if (points := score(layout)) > high:
                    best, high = layout, points
    wiring = np.argsort(best.sources).tolist()
    permuted = declare_heads("permuted", task.concepts)
    return _as_fit(recorded, Relabeling.from_tables(permuted, wiring, [best.tables[place] for place in wiring]))


def _neighbours(layout: _Layout, sizes: tuple[int, ...], arrays: list[tuple[int, ...]]) -> Iterator[_Layout]:
    """Simple changes first, since the first of equals wins."""
    alike = [[place for place, own in enumerate(sizes) if own == size] for size in dict.fromkeys(sizes)]
    yield from (layout.moved([a, b], [b, a]) for places in alike for a, b in combinations(places, 2))
    for together in [*((place,) for place in range(len(sizes))), *arrays]:
        yield from (layout.recoded(together, table) for table in _recodings(sizes[together[0]]))
    for places in alike:
        for length in range(len(places), 2, -1):
            for run in (places[start : start + length] for start in range(len(places) - length + 1)):
                yield from (layout.moved(run, run[step:] + run[:step]) for step in (1, -1))


def _recodings(size: int) -> Iterator[Array]:
    """Values counted from another start, in the reverse order, or with two of them exchanged."""
    values = np.arange(size)
    yield np.roll(values, 1)
    if size > 2:
        yield np.roll(values, -1)
        yield values[::-1]
    if 2 < size <= _LARGEST_SWAPPED:
        for a, b in combinations(values, 2):
            yield np.where(values == a, b, np.where(values == b, a, values))


def _as_fit(recorded: Recorded, relabeling: Relabeling | None) -> BetterFit | None:
    if relabeling is None or not relabeling.size:
        return None
    with unhurried():
        accuracy = recorded.accuracy(relabeling.apply(recorded.states))
    is_better = accuracy > recorded.weights @ ~recorded.disagrees / recorded.weights.sum()
    return BetterFit(Map.of(recorded.task.concepts, relabeling), accuracy) if is_better else None
