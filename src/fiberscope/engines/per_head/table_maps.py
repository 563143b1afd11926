"""From choices of points back to what users see: relabelings of concrete values, and confusions."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from fiberscope.engines.engine import Confusion
from fiberscope.engines.per_head.search.cells import Cells, Solution
from fiberscope.engines.per_head.search.oracle import Oracle
from fiberscope.engines.per_head.search.space import Space
from fiberscope.engines.per_head.search.weights import Weights
from fiberscope.engines.per_head.symmetry.stabiliser import Permutation
from fiberscope.task.relabeling import Relabeling, Values
from fiberscope.util import allowances
from fiberscope.util.arrays import as_bits
from fiberscope.util.clock import best_effort, check_time

_MANY_MOVES = 16  # too many to put back one by one


def collapses(cells: Cells, weights: Weights) -> Iterator[Relabeling]:
    """For each head where there is one: a map that reads one value as another of its class."""
    space = cells.space
    for head, classes in enumerate(space.class_of):
        touched = (value for cell in cells.values[head] for value in cell)
        for value in sorted((value for value in touched if space.class_sizes[head][classes[value]] > 1), reverse=True):
            others = set(weights.images(head, value, space.point_of(head, value))) - {value}
            if others:
                nearest = min(others, key=lambda other: abs(other - value))
                yield relabeling_of(space, range(cells.heads), {head: {value: nearest}})
                break


def from_symmetry(symmetry: Permutation, space: Space, weights: Weights) -> Relabeling:
    """Moves the unobserved values too, so that every state keeps its label."""
    points = {
        head: dict(enumerate(symmetry.get(p, p) for p in (space.first_point[head] + space.class_of[head]).tolist()))
        for head in {space.head_of_point[point] for point in symmetry}
    }
    return _concrete(space, weights, [symmetry.get(head, head) for head in range(len(space.heads))], points)


def from_solution(solution: Solution, cells: Cells, weights: Weights) -> Relabeling:
    points: dict[int, dict[int, int]] = {}
    for head, variable, value in cells.each_value():
        points.setdefault(head, {})[value] = int(solution[variable])
    return _concrete(cells.space, weights, solution[: cells.heads].tolist(), points)


def cell_images(solution: Solution, cells: Cells, weights: Weights) -> Iterator[tuple[int, int, list[int]]]:
    """Each touched value, as its head and its number, with the values that the solution lets it take."""
    for head, variable, value in cells.each_value():
        yield head, value, weights.images(head, value, solution[variable])


def shrink(solution: Solution, kept: int, oracle: Oracle) -> Solution:
    """Put as many variables as time allows back to the identity, but never the variable `kept`."""
    identity = oracle.problem.identity
    with best_effort(allowances.SHRINKING):
        if (solution != identity).sum() > _MANY_MOVES:
            nearer = oracle.find_fixing([], avoid=[(kept, int(identity[kept]))])
            solution = solution if nearer is None else nearer
        for variable in np.flatnonzero(solution != identity).tolist():
            if variable != kept and solution[variable] != identity[variable]:
                unmoved = [variable, *np.flatnonzero(solution == identity).tolist()]
                smaller = oracle.find([(kept, solution[kept]), *zip(unmoved, identity[unmoved].tolist(), strict=True)])
                solution = solution if smaller is None else smaller
    return solution


def _concrete(space: Space, weights: Weights, wiring: list[int], points: Mapping[int, dict[int, int]]) -> Relabeling:
    """Choose a value in each class: the one of the same rank, unless it can stay without meeting another."""
    tables: dict[int, dict[int, int]] = {}
    for head, point_of in points.items():
        seen: dict[int, int] = {}
        check_time()
        tables[head] = {}
        target_differs = (space.class_of[head] != space.class_of[wiring[head]]).any()
        for value, point in sorted(point_of.items()):
            images = weights.images(head, value, point)
            seen[point] = seen.get(point, -1) + 1
            if not weights.may_stay(head, value, point) or (target_differs and not weights.has_pins):
                tables[head][value] = images[seen[point] % len(images)]
    return relabeling_of(space, wiring, tables)


def relabeling_of(space: Space, wiring: Sequence[int], tables: Mapping[int, dict[int, int]]) -> Relabeling:
    moves: list[Mapping[Values, Values]] = [{}] * len(space.heads)
    for number, table in tables.items():
        cell = space.heads[number].cell
        moves[number] = {cell(value): cell(image) for value, image in table.items() if value != image}
    return Relabeling(space.architecture, tuple(moves), tuple(wiring))


def record_confusions(
    confusions: Sequence[Confusion], cells: Cells, weights: Weights, points: Sequence[set[int]], settled: int
) -> None:
    """`points` are those that each variable is known to take, and all of them for the first `settled` variables."""
    space = cells.space
    for number, head in enumerate(space.heads):
        components = head.cells().T
        found = [Confusion() for _ in head.shape]
        pins = weights.pins(number, number)
        for variable, values in zip(cells.variables_of(number), cells.values[number], strict=True):
            check_time()
            reached = np.isin(space.first_point[number] + space.class_of[number], list(points[variable]))
            unpinned = [as_bits(component[reached]) for component in components]
            for value in values:
                for confusion, component, bits in zip(found, components, unpinned, strict=True):
                    confusion.add(
                        int(component[value]), as_bits(component[reached & pins[value]]) if value in pins else bits
                    )
        places = {space.heads[other].slots[0][0] for other in points[number] - {number}}
        for slot in head.slots:
            for concept, confusion in zip(slot, found, strict=True):
                known = confusions[concept]
                known.readings, known.places, known.values_known = confusion.readings, places, True
                known.complete = cells.variables_of(number).stop <= settled
