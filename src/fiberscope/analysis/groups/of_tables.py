"""The group of heads with several slots: any order within each class, and the symmetries of the classes."""

from collections.abc import Iterator

from fiberscope.analysis.groups.description import Description
from fiberscope.analysis.groups.structure import structure_of
from fiberscope.engines.per_head.search.space import Space
from fiberscope.engines.per_head.search.weights import Weights
from fiberscope.engines.per_head.symmetry.group import Group
from fiberscope.engines.per_head.symmetry.invariants import label_colours, refined
from fiberscope.engines.per_head.symmetry.stabiliser import Stabiliser
from fiberscope.engines.per_head.table_maps import from_symmetry, relabeling_of
from fiberscope.results.numbers import Count, Product
from fiberscope.results.symmetries import Generator, Orbit
from fiberscope.task.maps.map import Map
from fiberscope.task.maps.notation import slot_names
from fiberscope.task.relabeling import Relabeling
from fiberscope.task.task import Task
from fiberscope.util import allowances
from fiberscope.util.clock import best_effort, check_time


def describe_tables(task: Task, found: Description) -> None:
    space = Space(task.whole_label, task.architecture)
    if not space.classes_are_exact and any(sizes.max() > 1 for sizes in space.class_sizes):
        # A symmetry need not respect classes that are too fine.
        space = Space(task.whole_label, task.architecture, merge=False)
    weights = Weights(space, [])
    group = Group(space, refined(space, label_colours(space), weights.colours()))
    within = Product.of_factorials((size, 1) for sizes in space.class_sizes for size in sizes.tolist())
    with best_effort(allowances.GROUP_GENERATORS):
        group.complete()
    order = Product.of(group.known_order) * within
    found.order = Count(order, order if group.is_complete else found.order.upper)
    lifted = (from_symmetry(symmetry, space, weights) for symmetry in sorted(group.generators, key=min))
    for relabeling in (*lifted, *_within_classes(space)):
        check_time()
        generator = Map.of(task.concepts, relabeling)
        found.generators.append(Generator(generator.name, generator))
    found.orbits += _orbits(task, group)
    found.complete = group.is_complete
    if found.complete:
        found.structure = structure_of(group)


def _within_classes(space: Space) -> Iterator[Relabeling]:
    for head, members in zip(space.head_of_point, space.members, strict=True):
        # An exchange and a cycle through all of them give every order of a class.
        cycles = [members[:2]] if len(members) > 1 else []
        if len(members) > 2:
            cycles.append(members)
        for cycle in cycles:
            table = dict(zip(cycle, cycle[1:] + cycle[:1], strict=True))
            yield relabeling_of(space, range(len(space.heads)), {head: table})


def _orbits(task: Task, group: Group) -> Iterator[Orbit]:
    space, stabiliser = group.space, Stabiliser(group.generators)
    titles = [", ".join(slot_names(head, task.concepts)[0]) for head in space.heads]

    def values(point: int) -> Iterator[tuple[tuple[int, int], object]]:
        number = space.head_of_point[point]
        head = space.heads[number]
        for cell in space.members[point]:
            shown = task.concepts.values_of(head.cell(cell), head.slots[0])
            yield (number, cell), (titles[number], shown if len(shown) > 1 else shown[0])

    seen: set[int] = set()
    for point in range(0 if task.architecture.wired else len(titles), len(group.base)):
        if point not in seen:
            orbit = sorted(stabiliser.orbit(point))
            seen.update(orbit)
            if point < len(titles):
                yield Orbit("concepts", len(orbit), tuple(titles[head] for head in orbit))
            else:
                members = tuple(member for _, member in sorted(pair for other in orbit for pair in values(other)))
                yield Orbit("values", len(members), members)
