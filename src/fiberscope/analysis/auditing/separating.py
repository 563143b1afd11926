"""A smallest set of concepts that tells all the labels apart: the minimum test set problem.

It is a hitting set, since each two states with different labels need a concept in which they differ. A greedy set is
shrunk by local search, and a Lagrangian relaxation bounds it from below. Exact search closes what gap is left, if that
is small. The first two take a fixed number of steps, so their answer does not depend on the machine.
"""

import math

import numpy as np

from fiberscope.logic.solvers.hitting import Core, cheapest_cover
from fiberscope.results.audits import SeparatingSet
from fiberscope.task.task import Task
from fiberscope.util import allowances
from fiberscope.util.arrays import Array, clashing_pairs, distinct_rows, group_rows, mask_of, masks_as_rows
from fiberscope.util.clock import best_effort, check_time

_PAIRS_PER_ROUND = 30_000
_SWAPS = 500
_HARDEST_PAIRS = 1000  # those that differ in fewest concepts carry nearly all of the bound
_ASCENTS = 300
_ROUNDING = 1e-6  # far above the error of a sum of so few doubles
_WIDEST_GAP_SEARCHED = 3  # each further concept multiplies the exact search by tens


def separating_set(task: Task, rows: Array, labels: Array) -> SeparatingSet:
    """`labels` numbers the label of each of these distinct states. Known inputs help for free."""
    known = np.array([concept.known for concept in task.concepts])
    pairs = _Pairs(rows, labels, known)
    best = pairs.completed(np.zeros(rows.shape[1], dtype=bool))
    lower = _enough_values(task, labels)
    with best_effort(allowances.FREEDOM):
        lower = max(lower, _lagrangian_bound(pairs.differences[:_HARDEST_PAIRS], int(best.sum())))
        if lower < best.sum():
            best = min(best, pairs.completed(_shrunk(pairs.differences, best, lower)), key=np.count_nonzero)
    with best_effort(allowances.FREE_SET):
        while 0 < best.sum() - lower <= _WIDEST_GAP_SEARCHED:
            check_time()
            cores = [Core(mask_of(row)) for row in pairs.differences]
            cover = cheapest_cover(cores, [1] * len(best), int(best.sum()), lower, hasty=True)
            lower = int(cover.lower)
            if cover.chosen is not None and pairs.are_separated_by(
                chosen := masks_as_rows([cover.chosen], len(best))[0]
            ):
                best = chosen
    return SeparatingSet(tuple(task.concepts.names[concept] for concept in np.flatnonzero(best)), lower)


class _Pairs:
    """Pairs of states with different labels. There can be too many to list, so they are added when a set fails them."""

    def __init__(self, rows: Array, labels: Array, known: Array) -> None:
        self._rows, self._labels, self._known = rows, labels, known
        self.differences = np.zeros((0, rows.shape[1]), dtype=bool)  # for each pair; the fewest first

    def are_separated_by(self, chosen: Array) -> bool:
        """If not, some of the pairs that show it are added."""
        rows, labels = self._rows, self._labels
        groups = group_rows(np.where(chosen | self._known, rows, 0))[1]
        one, other = clashing_pairs(groups[:, None], labels)
        if not len(one):
            return True
        found = [self.differences, rows[one[:_PAIRS_PER_ROUND]] != rows[other[:_PAIRS_PER_ROUND]]]
        order = groups.argsort(kind="stable")
        for gap in range(1, min(len(rows), 1 + 2 * _PAIRS_PER_ROUND // len(rows))):
            one, other = order[:-gap], order[gap:]
            clash = (groups[one] == groups[other]) & (labels[one] != labels[other])
            found.append(rows[one[clash]] != rows[other[clash]])
        differences = distinct_rows(np.concatenate(found))
        self.differences = differences[differences.sum(axis=1).argsort(kind="stable")]
        return False

    def completed(self, chosen: Array) -> Array:
        """Add whichever concept separates most, until all labels are apart. Then drop those that became spare."""
        chosen = chosen.copy()
        while not self.are_separated_by(chosen):
            missed = self.differences[~self.differences[:, chosen].any(axis=1)]
            while len(missed):
                check_time()
                concept = missed.sum(axis=0).argmax()
                chosen[concept] = True
                missed = missed[~missed[:, concept]]
            hits = self.differences[:, chosen].sum(axis=1)
            for concept in np.flatnonzero(chosen):
                if (hits > self.differences[:, concept]).all():
                    chosen[concept] = False
                    hits -= self.differences[:, concept]
        return chosen


def _enough_values(task: Task, labels: Array) -> int:
    """The fewest concepts that have, together with the known inputs, as many combinations as there are labels."""
    sizes = task.concepts.sizes
    given = math.prod(sizes[concept] for concept in task.concepts.known)
    largest = sorted((sizes[concept] for concept in task.concepts.predicted), reverse=True)
    return next(count for count in range(len(largest) + 1) if given * math.prod(largest[:count]) > int(labels.max()))


def _shrunk(differences: Array, chosen: Array, lower: int) -> Array:
    """Local search with row weighting: exchange one concept at a time, and weigh up the pairs that stay missed."""
    by_concept = np.ascontiguousarray(differences.T)
    hits, weights = by_concept[chosen].sum(axis=0, dtype=np.int32), np.ones(len(differences), dtype=np.float32)
    best, chosen, rng = chosen, chosen.copy(), np.random.default_rng(0)

    def drop(spared: int | None) -> int:
        hit_once = np.flatnonzero(hits == 1)
        losses = np.where(chosen, weights[hit_once] @ differences[hit_once], np.inf)
        if spared is not None and chosen.sum() > 1:
            losses[spared] = np.inf
        concept = int(losses.argmin())
        chosen[concept] = False
        hits[:] -= by_concept[concept]
        return concept

    added = None
    for _ in range(_SWAPS):
        check_time()
        if hits.all():
            best = chosen.copy()
            if best.sum() <= max(lower, 1):
                break
            drop(None)
            continue
        dropped = drop(added)
        missed = np.flatnonzero(hits == 0)
        gains = (weights[missed] @ differences[missed]) * differences[rng.choice(missed)]
        gains[dropped] = min(gains[dropped], 0.5)  # it comes straight back only if nothing else hits that pair
        added = int(gains.argmax())
        chosen[added] = True
        hits += by_concept[added]
        weights[hits == 0] += 1
    return best


def _lagrangian_bound(differences: Array, upper: int) -> int:
    """By subgradient ascent on a price for each pair.

    Any prices prove a bound: a set must earn them all, and a concept that earns more than 1 gains only the excess.
    """
    if not len(differences):
        return 0
    hits = differences.astype(float)
    prices = 1 / (hits * hits.sum(axis=0)).max(axis=1)
    direction, step, stalled, best = np.zeros(len(hits)), 0.1, 0, 0.0
    for _ in range(_ASCENTS):
        check_time()
        excess = np.maximum(prices @ hits - 1, 0)
        bound = prices.sum() - excess.sum()
        stalled = 0 if bound > best else stalled + 1
        best = max(best, bound)
        if stalled and stalled % 10 == 0:
            step /= 2
        direction = 0.9 * direction + 0.1 * (1 - hits @ (excess > 0))
        allowed = np.where(prices > 0, direction, np.maximum(direction, 0))
        if best > upper - 1 + _ROUNDING or not allowed.any():
            break
        prices = np.maximum(prices + step * (upper - bound) / (allowed @ allowed) * allowed, 0)
    return math.ceil(best - _ROUNDING)
