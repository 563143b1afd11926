"""Small changes to the identity, which are the likeliest maps to get just a few rows wrong."""

from collections.abc import Iterable, Iterator
from itertools import combinations, islice

import numpy as np

from fiberscope.engines.per_head.search.cells import Cells
from fiberscope.engines.per_head.search.space import Space
from fiberscope.engines.per_head.table_maps import relabeling_of
from fiberscope.logic.expressions.algebra import accepts, every, has_values, negation, takes
from fiberscope.logic.expressions.evaluate import evaluate, group_by
from fiberscope.logic.expressions.expression import Expr
from fiberscope.logic.region import Region, State
from fiberscope.task.relabeling import Relabeling
from fiberscope.task.task import Task
from fiberscope.task.weighting import Weighting
from fiberscope.util.arrays import Array
from fiberscope.util.clock import check_time

_RIVALS = 4
_MEETINGS = 32


def slips_of_states(weighting: Weighting) -> Iterator[Relabeling]:
    """With fixed rules and no states to keep apart, each map is wrong on its one state, if any map can be."""
    task, sizes, support = weighting.task, weighting.task.concepts.sizes, weighting.support
    rows = support.rows[weighting.weights.argsort(kind="stable")] if support.is_listed else support.examples
    annotated = {entry.state: entry.concepts for entry in weighting.support.annotations}
    columns, labels = evaluate(task.fixed_labels, rows), group_by(task.label_parts, rows)
    givens = group_by(task.givens, rows)
    for row, state in enumerate(map(tuple, rows.tolist())):
        check_time()
        pinned = [*annotated.get(state, ()), *task.supervised_concepts]
        if len(set(pinned)) == len(state):
            continue
        kept = every(accepts(column.at(row), label) for label, column in zip(task.fixed_labels, columns, strict=True))
        images = list(islice(Region(every([_readable_as(task, state, pinned), negation(kept)]), sizes), 1))
        if task.distinguished:
            rivals = rows[
                (labels != labels[row]) & (givens == givens[row]) & (rows[:, pinned] == rows[row, pinned]).all(axis=1)
            ]
            images += map(tuple, rivals[(rivals != state).sum(axis=1).argsort(kind="stable")[:_RIVALS]].tolist())
        for image in images:
            yield Relabeling.of_states(task.architecture, [(state, image)])
            if task.one_to_one:
                yield Relabeling.of_states(task.architecture, [(state, image), (image, state)])


def _readable_as(task: Task, state: State, pinned: Iterable[int]) -> Expr:
    """The states that a model can predict for this one, if it gets the pinned concepts right."""
    sizes, givens = task.concepts.sizes, task.givens
    told = (
        takes(given, column.at(0)) for given, column in zip(givens, evaluate(givens, np.array([state])), strict=True)
    )
    return every([has_values({concept: state[concept] for concept in pinned}, sizes), task.concepts.well_formed, *told])


def slips_of_tables(touched: Cells, weighting: Weighting) -> Iterator[Relabeling]:
    return filter(_is_expressible, _small_changes(touched, weighting))


def _is_expressible(relabeling: Relabeling) -> bool:
    """No head changes a known input or the length of a sequence."""
    heads = relabeling.architecture.heads
    return all(
        all(head.can_read(*move) for move in moves.items()) and (head is heads[place] or not head.known)
        for head, moves, place in zip(heads, relabeling.moves, relabeling.wiring, strict=True)
    )


def _small_changes(touched: Cells, weighting: Weighting) -> Iterator[Relabeling]:
    space, in_place = touched.space, range(touched.heads)
    values, weights = space.slot_values(weighting.rows), weighting.weights
    uses = [np.zeros(head.size) for head in space.heads]
    for slot, head in enumerate(space.head_of_slot):
        np.add.at(uses[head], values[:, slot], weights)
    cells = sorted((uses[head][value], head, value) for head, _, value in touched.each_value())
    if weighting.task.label_layer == "learned":
        yield from _meetings(space, weighting, values)
    for is_swap in (False, True):
        for _, head, value in cells:
            for image in (space.members[point][0] for point in space.points_of(head)):
                check_time()
                if space.class_of[head][image] != space.class_of[head][value] and not (is_swap and image < value):
                    yield relabeling_of(space, in_place, {head: {value: image} | ({image: value} if is_swap else {})})
    for one, other in combinations(in_place, 2) if space.architecture.wired else ():
        if space.heads[one].shape == space.heads[other].shape:
            yield relabeling_of(space, [{one: other, other: one}.get(head, head) for head in in_place], {})


def _meetings(space: Space, weighting: Weighting, values: Array) -> Iterator[Relabeling]:
    """Maps that read a rare state like the nearest one with another label."""
    labels = group_by(weighting.task.label_parts, weighting.rows)
    for row in weighting.weights.argsort(kind="stable")[:_MEETINGS].tolist():
        check_time()
        rivals = values[labels != labels[row]]
        for rival in rivals[(rivals != values[row]).sum(axis=1).argsort(kind="stable")[:1]].tolist():
            tables: dict[int, dict[int, int]] = {}
            for head, value, image in zip(space.head_of_slot, values[row].tolist(), rival, strict=True):
                tables.setdefault(head, {})[value] = image
            if (meeting := relabeling_of(space, range(len(space.heads)), tables)).size:
                yield meeting
