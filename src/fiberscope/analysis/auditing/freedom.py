"""What a learned label layer leaves each concept free to do, and how few concepts it needs."""

import math

import numpy as np

from fiberscope.engines.learned_layer.renamings import held_values, labelled_rows, sharing_groups
from fiberscope.logic.expressions.evaluate import group_by, holds
from fiberscope.logic.expressions.expression import TRUE
from fiberscope.logic.solvers.hitting import Core, cheapest_cover, greedy_cover, without_spares
from fiberscope.results.audits import Freedom, SeparatingSet
from fiberscope.task.support import Support
from fiberscope.task.task import Task
from fiberscope.util.arrays import Array, bits_of, clashing_pairs, group_rows, mask_of
from fiberscope.util.clock import best_effort, check_time

_PAIRS_PER_ROUND = 30_000
_SECONDS_FOR_THE_SET = 2.0


def find_freedom(task: Task, support: Support) -> Freedom:
    """`support` is a list. Each claim is about a map that reads all other concepts correctly."""
    rows, names, taken = support.rows, task.concepts.names, support.values_taken()
    kinds = group_by(task.distinguished, rows)
    allowed = _Allowed(task, support, kinds)
    constant: list[int] = []
    renamed: list[int] = []
    for sharing in sharing_groups(task):
        check_time()
        held = np.flatnonzero(np.any([held_values(task, support, concept, taken) for concept in sharing], axis=0))
        loose = np.setdiff1d(np.arange(task.concepts.sizes[sharing[0]]), held)
        seen = np.flatnonzero(np.any([taken[concept] for concept in sharing], axis=0))
        if len(held) <= 1 and allowed.after(sharing, np.full(len(held) + len(loose), [*held, *seen][0])):
            constant += sharing
        if len(loose) > 1 and np.isin(loose, seen).any():
            table = np.arange(len(held) + len(loose))
            table[loose] = np.roll(loose, 1)
            renamed += sharing if allowed.after(sharing, table) else ()
    return Freedom(
        can_be_constant=tuple(names[concept] for concept in sorted(constant)),
        can_be_renamed=tuple(names[concept] for concept in sorted(renamed)),
        can_be_swapped=_named(task, _swappable(task, support)),
        identical=_named(task, identical_columns(task, rows)),
        separating=_separating_set(task, rows, group_by(task.label_parts, rows)),
    )


class _Allowed:
    def __init__(self, task: Task, support: Support, kinds: Array) -> None:
        self._task, self._rows, self._kinds = task, support.rows, kinds

    def after(self, concepts: tuple[int, ...], table: Array) -> bool:
        """Whether reading these concepts through the table keeps the labels apart, and breaks no constraint."""
        images = self._rows.copy()
        images[:, concepts] = table[images[:, concepts]]
        return not len(clashing_pairs(images, self._kinds)[0]) and bool(holds(self._task.allowed, images).all())


def identical_columns(task: Task, rows: Array) -> list[list[int]]:
    groups: dict[object, list[int]] = {}
    for number, concept in enumerate(task.concepts):
        groups.setdefault((concept.values, rows[:, number].tobytes()), []).append(number)
    return [group for group in groups.values() if len(group) > 1]


def _swappable(task: Task, support: Support) -> list[list[int]]:
    """Groups in which any two can change places: they have no concept labels, or agree wherever one has."""
    if not (task.architecture.is_joint or task.architecture.wired) or task.allowed is not TRUE:
        return []
    groups: list[list[int]] = []
    labelled = [labelled_rows(task, support, concept) for concept in range(len(task.concepts))]

    def agree(one: int, other: int) -> bool:
        same = all((rows[:, one] == rows[:, other]).all() for rows in (labelled[one], labelled[other]))
        return task.concepts.sizes[one] == task.concepts.sizes[other] and same

    for concept in range(len(task.concepts)):
        check_time()
        if group := next((group for group in groups if all(agree(concept, other) for other in group)), None):
            group.append(concept)
        else:
            groups.append([concept])
    return [group for group in groups if len(group) > 1]


def _named(task: Task, groups: list[list[int]]) -> tuple[tuple[str, ...], ...]:
    return tuple(tuple(task.concepts.names[concept] for concept in group) for group in groups)


def _separating_set(task: Task, rows: Array, kinds: Array) -> SeparatingSet:
    """A hitting set: each two states with different labels need a concept in which they differ."""
    prices, cores = [1] * len(task.concepts), set[int]()

    def separates(chosen: int) -> bool:
        groups = group_rows(rows[:, bits_of(chosen)] if chosen else rows[:, :1] * 0)[1]
        order, found = groups.argsort(kind="stable"), 0
        for gap in range(1, min(len(rows), 1 + _PAIRS_PER_ROUND * 2 // len(rows))):
            one, other = order[:-gap], order[gap:]
            clash = (groups[one] == groups[other]) & (kinds[one] != kinds[other])
            found += clash.sum()
            cores.update(map(mask_of, rows[one[clash]] != rows[other[clash]]))
        if not found and len((pairs := clashing_pairs(groups[:, None], kinds))[0]):
            cores.update(map(mask_of, (rows[pairs[0]] != rows[pairs[1]])[:_PAIRS_PER_ROUND]))
            return False
        return not found

    def known() -> list[Core]:
        return list(map(Core, sorted(cores, key=lambda items: (items.bit_count(), items))))

    best = 0
    while not separates(best):
        best = without_spares(known(), prices, greedy_cover(known(), prices, best) or 0)
    # So many labels need enough values between them.
    sizes, labels = sorted(task.concepts.sizes, reverse=True), int(kinds.max()) + 1
    lower: float = next(count for count in range(len(sizes) + 1) if math.prod(sizes[:count]) >= labels)
    with best_effort(share=0.5, seconds=_SECONDS_FOR_THE_SET):
        while lower < best.bit_count():
            check_time()
            cover = cheapest_cover(known(), prices, best.bit_count(), lower, hasty=True)
            lower = cover.lower
            if cover.chosen is not None and separates(cover.chosen):
                best = cover.chosen
    return SeparatingSet(tuple(task.concepts.names[concept] for concept in bits_of(best)), int(lower))
