"""For joint heads: the shortcuts that change a concept or two of one state, found by trying them."""

from collections.abc import Iterator
from itertools import combinations, islice

import numpy as np

from fiberscope.analysis.planning.setting import Setting
from fiberscope.logic.expressions.evaluate import any_rejects, holds
from fiberscope.logic.region import State
from fiberscope.util.arrays import Array, group_rows, positions_in
from fiberscope.util.clock import check_time

_MOST_NEIGHBOURS = 20_000
_MOST_STATES = 8
_MOST_OTHER_VALUES = 8


def near_misreadings(setting: Setting) -> Iterator[tuple[State, State]]:
    """For a few states, an image for each concept that can change alone, and for each pair that can only together."""
    support, sizes = setting.support, np.array(setting.task.concepts.sizes)
    shifts = [(concept, step) for concept, size in enumerate(sizes.tolist()) for step in range(1, size)]
    singles = np.array([[shift] for shift in shifts]).reshape(-1, 1, 2)
    unannotated = support.examples[positions_in(support.annotated_rows, support.examples) < 0]
    tried = 0
    for row in unannotated[:_MOST_STATES]:
        images = _admissible_shifts(setting, row, singles)
        can_change_alone = (images != row).any(axis=0)
        # A new task may tell a pair from the truth although it misses both of its halves, or the other way round.
        skipped = can_change_alone if setting.task.distinguished else np.zeros_like(can_change_alone)
        usable = [shift for shift in shifts if not skipped[shift[0]]]
        of_two_concepts = (pair for pair in combinations(usable, 2) if pair[0][0] != pair[1][0])
        pairs = np.array(list(islice(of_two_concepts, _MOST_NEIGHBOURS))).reshape(-1, 2, 2)
        images = np.concatenate([images, _admissible_shifts(setting, row, pairs)])
        for image in images[group_rows(images != row)[0]].tolist():
            yield tuple(row.tolist()), tuple(image)
        tried += len(singles) + len(pairs)
        if tried > _MOST_NEIGHBOURS:
            return


def changes_alone(setting: Setting, rows: Array) -> Array:
    """For these observed states, a mask of concepts that some shortcut changes alone. Any plan must pin them all."""
    is_free = ~setting.engine.pinned_on(rows)
    found = np.zeros(rows.shape, dtype=bool)
    for concept, size in enumerate(setting.task.concepts.sizes):
        for step in range(1, min(size, _MOST_OTHER_VALUES + 1)):
            check_time()
            untried = np.flatnonzero(is_free[:, concept] & ~found[:, concept])
            images = rows[untried]
            images[:, concept] = (images[:, concept] + step) % size
            found[untried, concept] = _are_admissible(setting, rows[untried], images)
    return found


def _admissible_shifts(setting: Setting, row: Array, shifts: Array) -> Array:
    """Each entry of `shifts` lists concepts with a step for each, by which their values go round."""
    sizes = np.array(setting.task.concepts.sizes)
    rows = np.tile(row, (len(shifts), 1))
    images = rows.copy()
    concepts, steps = shifts[:, :, 0].astype(int), shifts[:, :, 1]
    images[np.arange(len(shifts))[:, None], concepts] = (row[concepts] + steps) % sizes[concepts]
    return np.asarray(images[_are_admissible(setting, rows, images)])


def _are_admissible(setting: Setting, rows: Array, images: Array) -> Array:
    """Whether each row may be read so while all others are read rightly. It may say no where the answer is yes."""
    task, support = setting.task, setting.support
    if not len(rows):
        return np.zeros(0, dtype=bool)
    admissible = ~any_rejects(task.targets, rows, images) & holds(task.concepts.well_formed, images)
    if task.distinguished:
        admissible &= (positions_in(support.rows, images) < 0) & ~holds(support.condition, images)
    return np.asarray(admissible)
