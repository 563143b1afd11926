"""The fibers of a task, and the group of joint heads, which permutes each fiber freely."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice, product

import numpy as np

from fiberscope.analysis.groups.description import Description
from fiberscope.analysis.groups.structure import direct_product, symmetric
from fiberscope.engines.joint.fibers import Fibers, split_into_fibers
from fiberscope.results.numbers import Count, Product
from fiberscope.results.symmetries import Fiber, Generator, Orbit
from fiberscope.task.maps.map import Map
from fiberscope.task.relabeling import Relabeling
from fiberscope.task.task import Task
from fiberscope.util.arrays import Array
from fiberscope.util.clock import check_time
from fiberscope.util.phrases import label_text

_MOST_FIBERS = 1000
_LARGEST_LISTED = 256
_MOST_STATES_LISTED = 20_000


def describe_fibers(task: Task, found: Description) -> None:
    """With joint heads, this describes the group too."""
    parts = split_into_fibers(task, task.whole_label)
    found.fiber_count = Count.exactly(Product.of_powers((len(part.sizes), 1) for part in parts))
    is_joint = task.architecture.is_joint
    if is_joint:
        sizes = _fibers_by_size(parts)
        found.order = Count.exactly(Product.of_factorials(sizes.items()))
        found.structure = direct_product({symmetric(size): sizes[size] for size in sorted(sizes, reverse=True)})
    for fiber, rows in islice(_each_fiber(task, parts), _MOST_FIBERS):
        found.fibers.append(fiber)
        if is_joint:
            found.orbits.append(Orbit("states", fiber.size, fiber.states))
            found.generators += _generators(task, fiber, rows)
    found.complete |= is_joint and len(found.fibers) == found.fiber_count.value


def _fibers_by_size(parts: Sequence[Fibers]) -> Counter[int]:
    sizes = Counter([1])
    for part in parts:
        before, sizes = sizes, Counter()
        for size, times in Counter(part.sizes).items():
            check_time()
            sizes.update({size * earlier: times * count for earlier, count in before.items()})
    return sizes


def _each_fiber(task: Task, parts: Sequence[Fibers]) -> Iterator[tuple[Fiber, Array]]:
    """Each fiber with its states, or with the first two if it is not listed."""
    listed = 0
    for numbers in product(*(range(min(len(part.sizes), _MOST_FIBERS)) for part in parts)):
        size = math.prod(part.sizes[number] for part, number in zip(parts, numbers, strict=True))
        is_listed = size <= _LARGEST_LISTED and listed + size <= _MOST_STATES_LISTED
        listed += size * is_listed
        most = size if is_listed else 2
        pieces = product(*(part.members(number, most) for part, number in zip(parts, numbers, strict=True)))
        rows = np.array(sorted(np.sum(piece, axis=0).tolist() for piece in islice(pieces, most)))
        label = {label.name: label.on(rows[0].tolist()) for label in task.labels}
        label = dict.fromkeys(label) if None in label.values() else label
        states = tuple(map(task.concepts.values_of, rows.tolist())) if is_listed else None
        yield Fiber(label, size, states), rows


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
