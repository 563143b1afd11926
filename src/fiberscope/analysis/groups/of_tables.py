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
    kept = [*task.whole_label, *task.givens]
    space = Space(kept, task.architecture)
    if not space.classes_are_exact and any(sizes.max() > 1 for sizes in space.class_sizes):
        # A symmetry need not respect classes that are too fine.
        space = Space(kept, task.architecture, merge=False)
    weights = Weights(space, [])
    classes = _classes(space)
    # A colour of its own holds in place each class of cells that no example can show.
    held = [None if point in classes or point < len(space.heads) else point for point in range(len(space.members))]
    group = Group(space, refined(space, label_colours(space), weights.colours(), held))
    within = Product.of_factorials((len(members), 1) for members in classes.values())
    with best_effort(allowances.GROUP_GENERATORS):
        group.complete()
    order = Product.of(group.known_order) * within
    found.order = Count(order, order if group.is_complete else found.order.upper)
    lifted = (from_symmetry(symmetry, space, weights) for symmetry in sorted(group.generators, key=min))
    for relabeling in (*lifted, *_within_classes(space, classes)):
        check_time()
        generator = Map.of(task.concepts, relabeling)
        found.generators.append(Generator(generator.name, generator))
    found.orbits += _orbits(task, group, classes)
    found.complete = group.is_complete
    if found.complete:
        found.structure = structure_of(group, {point: len(members) for point, members in classes.items()})


def _classes(space: Space) -> dict[int, list[int]]:
    """The cells of each class of interchangeable ones, by its point. Padding, and rows with gaps, are no cells."""
    classes = {}
    for point in range(len(space.heads), len(space.members)):
        head, members = space.heads[space.head_of_point[point]], space.members[point]
        cell = head.cell(members[0])
        if not head.patterns or (head.exists(cell) and any(head.pattern_of(cell))):
            classes[point] = members
    return classes


def _within_classes(space: Space, classes: dict[int, list[int]]) -> Iterator[Relabeling]:
    for point, members in classes.items():
        # An exchange and a cycle through all of them give every order of a class.
        cycles = [members[:2]] if len(members) > 1 else []
        if len(members) > 2:
            cycles.append(members)
        for cycle in cycles:
            table = dict(zip(cycle, cycle[1:] + cycle[:1], strict=True))
            yield relabeling_of(space, range(len(space.heads)), {space.head_of_point[point]: table})


def _orbits(task: Task, group: Group, classes: dict[int, list[int]]) -> Iterator[Orbit]:
    space, stabiliser = group.space, Stabiliser(group.generators)
    titles = [", ".join(slot_names(head, task.concepts)[0]) for head in space.heads]

    def values(point: int) -> Iterator[tuple[tuple[int, int], object]]:
        number = space.head_of_point[point]
        head = space.heads[number]
        for cell in space.members[point]:
            shown = task.concepts.values_of(head.cell(cell), head.slots[0])
            yield (number, cell), (titles[number], shown if len(shown) > 1 else shown[0])

    seen: set[int] = set()
    movable_heads = range(len(titles) if task.architecture.wired else 0)
    for point in (*movable_heads, *classes):
        if point not in seen:
            orbit = sorted(stabiliser.orbit(point))
            seen.update(orbit)
            if point < len(titles):
                yield Orbit("concepts", len(orbit), tuple(titles[head] for head in orbit))
            else:
                members = tuple(member for _, member in sorted(pair for other in orbit for pair in values(other)))
                yield Orbit("values", len(members), members)
