"""Counts the pure renamings: maps that read each concept through a one-to-one table of its own.

Under a learned label layer each of them is admissible, if it agrees with the concept labels.
"""

import math
from collections import Counter

import numpy as np

from fiberscope.logic.expressions.expression import TRUE
from fiberscope.results.numbers import Product
from fiberscope.task.support import Support
from fiberscope.task.task import Task
from fiberscope.util.arrays import Array, distinct_rows, group_rows
from fiberscope.util.clock import check_time
from fiberscope.util.errors import GIVE_ROWS, UNLISTED, TooLarge

_MOST_WIRINGS = 200_000


def count_renamings(task: Task, support: Support) -> Product:
    """Concepts that share a table share the renaming. With `permuted` heads they may also change places."""
    if task.allowed is not TRUE:
        raise TooLarge("renamings are not counted under constraints")
    sizes, taken = task.concepts.sizes, support.values_taken()
    if task.architecture.wired:
        kinds = [[c for c, own in enumerate(sizes) if own == size] for size in set(sizes)]
        return Product.of_all((_with_wirings(task, support, concepts, taken), 1) for concepts in kinds)
    choices = []
    for sharing in sharing_groups(task):
        held = int(np.any([held_values(task, support, concept, taken) for concept in sharing], axis=0).sum())
        touched = int(np.any([taken[concept] for concept in sharing], axis=0).sum())
        choices.append((sizes[sharing[0]] - held, touched - held, 1))
    return Product.of_choices(choices)


def sharing_groups(task: Task) -> list[tuple[int, ...]]:
    """The concepts that one output of one head reports."""
    return [sharing for head in task.architecture.heads for sharing in zip(*head.slots, strict=True)]


def held_values(task: Task, support: Support, concept: int, taken: list[Array]) -> Array:
    annotated = support.annotated_rows[support.annotated_cells[:, concept], concept]
    return taken[concept] if concept in task.supervised_concepts else np.isin(np.arange(len(taken[concept])), annotated)


def labelled_rows(task: Task, support: Support, concept: int) -> Array:
    """The states on which a concept is annotated. Two of them stand for the full support, as each pair occurs in it."""
    if concept not in task.supervised_concepts:
        return np.asarray(support.annotated_rows[support.annotated_cells[:, concept]])
    if not (support.is_listed or support.is_full):
        raise TooLarge(UNLISTED, GIVE_ROWS)
    if support.is_listed:
        return support.rows
    rows = np.zeros((task.concepts.sizes[concept], len(task.concepts)), dtype=np.int32)
    rows[:, concept] = np.arange(len(rows))
    return rows


def _with_wirings(task: Task, support: Support, concepts: list[int], taken: list[Array]) -> Product:
    """A permanent. Only the places that have concept labels care which concept they get."""
    size = task.concepts.sizes[concepts[0]]
    touched = {concept: int(taken[concept].sum()) for concept in concepts}
    plain = {concept: math.perm(size, touched[concept]) for concept in concepts}
    ways: dict[frozenset[int], int] = {frozenset(): 1}
    places = [place for place in concepts if len(labelled_rows(task, support, place))]
    for place in places:
        rows, options = labelled_rows(task, support, place), {}
        first, group = group_rows(rows[:, [place]])
        follows = (rows[first[group]] == rows).all(axis=0)  # the concepts that this place's value decides
        for source in (concept for concept in concepts if follows[concept]):
            check_time()
            pairs = distinct_rows(rows[:, [source, place]])
            if len(pairs) == len(set(pairs[:, 0].tolist())) == len(set(pairs[:, 1].tolist())):
                options[source] = math.perm(size - len(pairs), touched[source] - len(pairs))
        if len(ways) * len(options) > _MOST_WIRINGS:
            raise TooLarge("annotated concepts can change places in too many ways")
        following: Counter[frozenset[int]] = Counter()
        for used, before in ways.items():
            following.update({used | {source}: before * now for source, now in options.items() if source not in used})
        ways = following
    total = sum(before * math.prod(n for c, n in plain.items() if c not in used) for used, before in ways.items())
    return Product.of(total) * Product.of_factorials([(len(concepts) - len(places), 1)])
