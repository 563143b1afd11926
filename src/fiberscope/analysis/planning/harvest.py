"""Many small shortcuts of a task with head tables, from one analysis of it."""

from collections import defaultdict
from collections.abc import Iterator
from heapq import heappop, heappush

import numpy as np

from fiberscope.analysis.planning.points import Points, Sparse
from fiberscope.engines.per_head.engine import TableEngine
from fiberscope.engines.per_head.table_maps import from_solution, from_symmetry, shrink
from fiberscope.util.clock import best_effort, check_time

_MOST_RELATIVES = 20_000
_SMALL = 24
_MOST_SOLVED = 12
_SOLVER_SECONDS = 0.3


def harvest(engine: TableEngine, points: Points, with_relatives: bool) -> list[Sparse]:
    """Maps that keep every label. Relatives may break annotations, or move nothing that is observed."""
    own = set(engine.cells.identity.tolist())
    generators = (generator for generator in engine.group.generators if not own.isdisjoint(generator))
    symmetries = [from_symmetry(generator, engine.space, engine.weights) for generator in generators]
    found = list(_collapses(engine, points))
    loose = {point for moved in found for point in moved}
    found += (sparse := list(map(points.sparse, symmetries)))
    with best_effort(share=0.25):
        # Where a value can move alone, the symmetries that move it say little more.
        seeds = [moved for moved in sparse if moved.keys() == set(moved.values()) and not loose.issuperset(moved)]
        for relative in _relatives(seeds) if with_relatives else ():
            found.append(relative)
    with best_effort(seconds=_SOLVER_SECONDS):
        for solved in () if found else _solved(engine, points):
            found.append(solved)
    return found


def _collapses(engine: TableEngine, points: Points) -> Iterator[Sparse]:
    """Each value that can be read as another of its class, read as the nearest one."""
    space = engine.space
    for head, _, value in engine.cells.each_value():
        check_time()
        if space.class_sizes[head][space.class_of[head][value]] > 1:
            images = np.array(engine.weights.images(head, value, space.point_of(head, value)))
            changed = points.components[head][images] != points.components[head][value]
            distances = changed.sum(axis=1)
            nearest = np.flatnonzero(distances == distances[distances > 0].min(initial=len(changed.T) + 1))
            for position in nearest[np.unique(changed[nearest].argmax(axis=1), return_index=True)[1]].tolist():
                yield {points.first[head] + value: points.first[head] + int(images[position])}


def _relatives(symmetries: list[dict[int, int]]) -> Iterator[Sparse]:
    """Products and conjugates that move no more than the map they come from: all swaps, given a chain of them."""
    largest = max(_SMALL, min(map(len, symmetries), default=0))
    small = [symmetry for symmetry in symmetries if len(symmetry) <= largest]
    shrunk = [_shrunk(symmetry, small) for symmetry in symmetries if len(symmetry) > largest]
    yield from filter(None, shrunk)
    generators = small + [symmetry for symmetry in shrunk if 0 < len(symmetry) <= largest]
    inverses = [{image: point for point, image in generator.items()} for generator in generators]
    touching = defaultdict(list)
    for number, generator in enumerate(generators):
        for point in generator:
            touching[point].append(number)
    queue = sorted((len(generator), number, generator) for number, generator in enumerate(generators))
    seen = {frozenset(), *(frozenset(generator.items()) for generator in generators)}
    while queue and len(seen) < min(len(touching) ** 2 // 2, _MOST_RELATIVES):
        check_time()
        size, _, element = heappop(queue)
        for number in {number for point in element for number in touching[point]}:
            product = _after(generators[number], element)
            for relative in (product, _after(product, inverses[number])):
                if len(relative) <= size and (key := frozenset(relative.items())) not in seen:
                    seen.add(key)
                    heappush(queue, (len(relative), len(seen), relative))
                    yield relative


def _shrunk(element: dict[int, int], generators: list[dict[int, int]]) -> dict[int, int]:
    for generator in generators:
        check_time()
        element = min(element, _after(generator, element), key=len)
    return element


def _after(second: dict[int, int], first: dict[int, int]) -> dict[int, int]:
    both = second | {point: second.get(image, image) for point, image in first.items()}
    return {point: image for point, image in both.items() if point != image}


def _solved(engine: TableEngine, points: Points) -> Iterator[Sparse]:
    """Each shortcut leaves alone a variable that each earlier one moves."""
    identity = engine.cells.identity
    held: list[tuple[int, int]] = []
    while len(held) < _MOST_SOLVED and (solution := engine.oracle.find_shortcut(held)) is not None:
        variable = int((solution != identity).argmax())
        yield points.sparse(from_solution(shrink(solution, variable, engine.oracle), engine.cells, engine.weights))
        held.append((variable, int(identity[variable])))
