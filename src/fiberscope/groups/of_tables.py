"""The group of heads with several slots: any order within each class, and the symmetries of the classes."""

from collections.abc import Iterator

import numpy as np

from fiberscope.clock import best_effort, check_time
from fiberscope.counting.orbits import identity_orbit_size
from fiberscope.counting.table_maps import from_symmetry, relabeling_of
from fiberscope.groups.description import Description
from fiberscope.groups.structure import structure_of
from fiberscope.maps.map import Map
from fiberscope.maps.notation import slot_names
from fiberscope.results.numbers import Count, Product
from fiberscope.results.symmetries import Generator, Orbit
from fiberscope.search.space import Space
from fiberscope.search.weights import Weights
from fiberscope.symmetry.group import Group
from fiberscope.symmetry.invariants import label_colours, refined
from fiberscope.symmetry.stabiliser import Stabiliser
from fiberscope.task.relabeling import Relabeling
from fiberscope.task.task import Task


def describe_tables(task: Task, found: Description) -> None:
    space = Space(task.whole_label, task.architecture)
    if not space.classes_are_exact and any(sizes.max() > 1 for sizes in space.class_sizes):
        # A symmetry need not respect classes that are too fine.
        space = Space(task.whole_label, task.architecture, merge=False)
    weights = Weights(space, [])
    group = Group(space, refined(space, label_colours(space), weights.colours()))
    within = Product.of_factorials((size, 1) for sizes in space.class_sizes for size in sizes.tolist())
    with best_effort(share=0.8):
        found.order = Count.exactly(Product.of(group.complete()) * within)
    if not found.order.exact:
        found.order = Count(Product.of(identity_orbit_size(group.base, group)) * within, found.order.upper)
    lifted = (from_symmetry(symmetry, space, weights) for symmetry in sorted(group.generators, key=min))
    for relabeling in (*lifted, *_within_classes(space)):
        check_time()
        generator = Map.of(task.concepts, relabeling)
        found.generators.append(Generator(generator.name, generator))
    found.orbits += _orbits(task, group)
    found.complete = found.order.exact
    if found.complete:
        found.structure = structure_of(group)


def _within_classes(space: Space) -> Iterator[Relabeling]:
    for head, classes in enumerate(space.class_of):
        for number in np.flatnonzero(space.class_sizes[head] > 1):
            members = np.flatnonzero(classes == number).tolist()
            for cycle in [members[:2], members][: len(members) - 1]:
                table = dict(zip(cycle, cycle[1:] + cycle[:1], strict=True))
                yield relabeling_of(space, range(len(space.heads)), {head: table})


def _orbits(task: Task, group: Group) -> Iterator[Orbit]:
    space, stabiliser = group.space, Stabiliser(group.generators)
    titles = [", ".join(slot_names(head, task.concepts)[0]) for head in space.heads]

    def values(point: int) -> Iterator[tuple[str, object]]:
        number = space.head_of_point[point]
        head = space.heads[number]
        for cell in np.flatnonzero(space.class_of[number] == space.class_of_point[point]).tolist():
            shown = task.concepts.values_of(head.cell(cell), head.slots[0])
            yield titles[number], shown if len(shown) > 1 else shown[0]

    seen: set[int] = set()
    for point in range(0 if task.architecture.wired else len(titles), len(group.base)):
        if point not in seen:
            orbit = sorted(stabiliser.orbit(point))
            seen.update(orbit)
            if point < len(titles):
                yield Orbit("concepts", len(orbit), tuple(titles[head] for head in orbit))
            else:
                members = tuple(member for other in orbit for member in values(other))
                yield Orbit("values", len(members), members)
