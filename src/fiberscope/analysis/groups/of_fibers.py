"""The fibers of a task, and the group of joint heads, which permutes each fiber freely."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice, product
from typing import Any, NamedTuple

import numpy as np

from fiberscope.analysis.groups.description import Description
from fiberscope.analysis.groups.structure import direct_product, symmetric
from fiberscope.engines.joint.fibers import Fibers, split_into_fibers
from fiberscope.logic.expressions.evaluate import holds
from fiberscope.results.numbers import Count, Product
from fiberscope.results.symmetries import Fiber, Generator, Orbit
from fiberscope.task.maps.map import Map
from fiberscope.task.relabeling import Relabeling
from fiberscope.task.task import Task
from fiberscope.util.arrays import Array
from fiberscope.util.clock import check_time
from fiberscope.util.errors import TooLarge
from fiberscope.util.phrases import label_text

_MOST_FIBERS = 1000
_LARGEST_LISTED = 256
_MOST_STATES_LISTED = 20_000


class _Part(NamedTuple):
    """The fibers over some of the concepts, without the one of rows that are no states."""

    fibers: Fibers
    sizes: dict[int, int]  # by the fiber's number


def describe_fibers(task: Task, found: Description) -> None:
    """Fill in the fibers alone, whatever the heads."""
    parts = _split(task, found)
    for fiber, _ in islice(_each_fiber(task, parts), _MOST_FIBERS):
        found.fibers.append(fiber)


def describe_joint_group(task: Task, found: Description) -> None:
    """Fill in the fibers and the group, whose orbits they are."""
    parts = _split(task, found)
    sizes = _fibers_by_size(parts)
    found.order = Count.exactly(Product.of_factorials(sizes.items()))
    found.structure = direct_product({symmetric(size): sizes[size] for size in sorted(sizes, reverse=True)})
    for fiber, rows in islice(_each_fiber(task, parts), _MOST_FIBERS):
        found.fibers.append(fiber)
        found.orbits.append(Orbit("states", fiber.size, fiber.states))
        found.generators += _generators(task, fiber, rows)
    found.complete = len(found.fibers) == sizes.total()


def _split(task: Task, found: Description) -> list[_Part]:
    """Known inputs and lengths split the fibers, since no map changes them."""
    if task.concepts.has_any_length:
        raise TooLarge("sequences of any length have endless fibers", "give the sequences a longest length")
    parts = [_existing(task, fibers) for fibers in split_into_fibers(task, [*task.whole_label, *task.givens])]
    found.fiber_count = Count.exactly(Product.of_powers((len(part.sizes), 1) for part in parts))
    return parts


def _existing(task: Task, fibers: Fibers) -> _Part:
    sizes = dict(enumerate(fibers.sizes))
    if task.concepts.lengths:
        exists = holds(task.concepts.well_formed, fibers.representatives())
        sizes = {number: size for number, size in sizes.items() if exists[number]}
    return _Part(fibers, sizes)


def _fibers_by_size(parts: Sequence[_Part]) -> Counter[int]:
    sizes = Counter([1])
    for part in parts:
        before, sizes = sizes, Counter()
        for size, times in Counter(part.sizes.values()).items():
            check_time()
            sizes.update({size * earlier: times * count for earlier, count in before.items()})
    return sizes


def _each_fiber(task: Task, parts: Sequence[_Part]) -> Iterator[tuple[Fiber, Array]]:
    """Each fiber with its states, or with the first two if it is not listed."""
    listed = 0
    for numbers in product(*(islice(part.sizes, _MOST_FIBERS) for part in parts)):
        size = math.prod(part.sizes[number] for part, number in zip(parts, numbers, strict=True))
        is_listed = size <= _LARGEST_LISTED and listed + size <= _MOST_STATES_LISTED
        if is_listed:
            listed += size
        most = size if is_listed else 2
        pieces = product(*(part.fibers.members(number, most) for part, number in zip(parts, numbers, strict=True)))
        rows = np.array(sorted(np.sum(piece, axis=0).tolist() for piece in islice(pieces, most)))
        states = tuple(map(task.concepts.values_of, rows.tolist())) if is_listed else None
        yield Fiber(_label_of(task, rows[:1]), size, states), rows


def _label_of(task: Task, row: Array) -> dict[str, Any]:
    """With what else the states of its fiber share: the known inputs and the lengths."""
    concepts, state = task.concepts, row[0].tolist()
    label = {label.name: label.on(state) for label in task.labels}
    if None in label.values():
        label = dict.fromkeys(label)
    values = concepts.values_of(state)
    label |= {concepts.names[concept]: values[concept] for concept in concepts.known if values[concept] is not None}
    return label | {f"len({lengths.arrays[0]})": int(lengths.of(row)[0]) for lengths in concepts.lengths}


def _generators(task: Task, fiber: Fiber, rows: Array) -> Iterator[Generator]:
    """An exchange of two states and a cycle through all of them give every order of a fiber."""

    def cycle(states: Array) -> Map:
        pairs = zip(states.tolist(), np.roll(states, -1, axis=0).tolist(), strict=True)
        return Map.of(task.concepts, Relabeling.of_states(task.architecture, pairs))

    if fiber.size > 1:
        exchange = cycle(rows[:2])
        yield Generator(exchange.name, exchange)
    if fiber.size > 2:
        label = label_text(fiber.label)
        name = f"cycle through the {Product.of(fiber.size)} states with {label}"
        yield Generator(name, cycle(rows) if fiber.states else None)
