"""What a learned label layer leaves each concept free to do, and how few concepts it needs."""

import numpy as np

from fiberscope.analysis.auditing.separating import separating_set
from fiberscope.engines.learned_layer.renamings import held_values, labelled_rows, sharing_groups
from fiberscope.logic.expressions.evaluate import group_by, holds
from fiberscope.logic.expressions.expression import TRUE
from fiberscope.results.audits import Freedom
from fiberscope.task.support import Support
from fiberscope.task.task import Task
from fiberscope.util.arrays import Array, clashing_pairs
from fiberscope.util.clock import check_time


def find_freedom(task: Task, support: Support) -> Freedom:
    """`support` is a list. Each claim is about a map that reads all other concepts correctly."""
    rows, taken = support.rows, support.values_taken()
    labels = group_by(task.label_parts, rows)
    kept_apart = np.arange(len(rows)) if task.one_to_one else labels

    def is_admissible(concepts: tuple[int, ...], table: Array) -> bool:
        images = rows.copy()
        images[:, concepts] = table[images[:, concepts]]
        return _keeps_apart(images, kept_apart) and bool(holds(task.allowed, images).all())

    constant: list[int] = []
    renamed: list[int] = []
    for sharing in sharing_groups(task):
        check_time()
        size = task.concepts.sizes[sharing[0]]
        held = np.flatnonzero(np.any([held_values(task, support, concept, taken) for concept in sharing], axis=0))
        seen = np.flatnonzero(np.any([taken[concept] for concept in sharing], axis=0))
        if len(held) <= 1 and is_admissible(sharing, np.full(size, held[0] if len(held) else seen[0])):
            constant += sharing
        loose = np.setdiff1d(np.arange(size), held)
        rotation = np.arange(size)
        rotation[loose] = np.roll(loose, 1)
        if len(loose) > 1 and np.isin(loose, seen).any() and is_admissible(sharing, rotation):
            renamed += sharing
    identical = (_names(task, group) for group in identical_columns(task, rows))
    return Freedom(
        can_be_constant=_names(task, sorted(constant)),
        can_be_renamed=_names(task, sorted(renamed)),
        can_be_swapped=tuple(_names(task, group) for group in _swappable(task, support)),
        identical=tuple(names for names in identical if len(names) > 1),
        never_vary=_names(task, [concept for concept, values in enumerate(taken) if values.sum() == 1]),
        needed=_names(task, _needed(rows, labels)),
        separating=separating_set(task, rows, labels),
    )


def _keeps_apart(images: Array, kinds: Array) -> bool:
    return not len(clashing_pairs(images, kinds)[0])


def _needed(rows: Array, labels: Array) -> list[int]:
    needed = []
    for concept in range(rows.shape[1]):
        check_time()
        if not _keeps_apart(np.delete(rows, concept, axis=1), labels):
            needed.append(concept)
    return needed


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

    for concept in task.concepts.predicted:
        check_time()
        if group := next((group for group in groups if all(agree(concept, other) for other in group)), None):
            group.append(concept)
        else:
            groups.append([concept])
    return [group for group in groups if len(group) > 1]


def _names(task: Task, concepts: list[int]) -> tuple[str, ...]:
    """Known inputs are left out, as the model does not predict them."""
    return tuple(task.concepts.names[concept] for concept in concepts if not task.concepts[concept].known)
