"""Many small shortcuts of a task with head tables, from one analysis of it."""

from collections import defaultdict
from collections.abc import Iterator
from heapq import heappop, heappush

import numpy as np

from fiberscope.analysis.planning.search.points import Points, Sparse, is_permutation
from fiberscope.engines.engine import Engine
from fiberscope.util import allowances
from fiberscope.util.clock import best_effort, check_time

_MOST_RELATIVES = 20_000
_SMALL = 24  # points that a symmetry moves
_MOST_SOLVED = 12


def harvest(engine: Engine, points: Points, with_relatives: bool) -> list[Sparse]:
    """Maps that keep every label. Relatives may break annotations, or move nothing that is observed."""
    collapses = list(_collapses(engine, points))
    symmetries = list(map(points.sparse, engine.symmetries()))
    found = [*collapses, *symmetries]
    if with_relatives:
        # Where a value can move alone, the symmetries that move it say little more.
        move_alone = {point for moved in collapses for point in moved}
        seeds = [moved for moved in symmetries if is_permutation(moved) and not move_alone.issuperset(moved)]
        with best_effort(allowances.HARVEST_SYMMETRIES):
            for relative in _relatives(seeds):
                found.append(relative)  # one by one, so that a time-out keeps them
    if not found:
        with best_effort(allowances.HARVEST_SOLVER):
            for shortcut in engine.varied_shortcuts(_MOST_SOLVED):
                found.append(points.sparse(shortcut))
    return found


def _collapses(engine: Engine, points: Points) -> Iterator[Sparse]:
    """Each value that can be read as others alone, read as a nearest one: once for each concept that can change."""
    for head, value, images in engine.lone_moves():
        if not (others := [image for image in images if image != value]):
            continue
        changed = points.components[head][others] != points.components[head][value]
        distances = changed.sum(axis=1)
        nearest = np.flatnonzero(distances == distances.min())
        one_per_concept = np.unique(changed[nearest].argmax(axis=1), return_index=True)[1]
        for position in nearest[one_per_concept].tolist():
            yield {points.first[head] + value: points.first[head] + others[position]}


def _relatives(symmetries: list[dict[int, int]]) -> Iterator[Sparse]:
    """Large symmetries made smaller, and then what the small ones generate."""
    largest = max(_SMALL, min(map(len, symmetries), default=0))
    small = [symmetry for symmetry in symmetries if len(symmetry) <= largest]
    shrunk = [_shrunk(symmetry, small) for symmetry in symmetries if len(symmetry) > largest]
    yield from filter(None, shrunk)
    yield from _small_products(small + [symmetry for symmetry in shrunk if 0 < len(symmetry) <= largest])


def _small_products(generators: list[dict[int, int]]) -> Iterator[Sparse]:
    """Products and conjugates that move no more than the map they come from: all swaps, given a chain of them."""
    inverses = [{image: point for point, image in generator.items()} for generator in generators]
    moved_by = defaultdict(list)
    for number, generator in enumerate(generators):
        for point in generator:
            moved_by[point].append(number)
    enough = min(len(moved_by) ** 2 // 2, _MOST_RELATIVES)  # as many as there are swaps
    smallest_first = sorted((len(generator), number, generator) for number, generator in enumerate(generators))
    seen = {frozenset(), *(frozenset(generator.items()) for generator in generators)}
    while smallest_first and len(seen) < enough:
        check_time()
        size, _, element = heappop(smallest_first)
        for number in {number for point in element for number in moved_by[point]}:
            product = _after(generators[number], element)
            conjugate = _after(product, inverses[number])
            for relative in (product, conjugate):
                if len(relative) <= size and (key := frozenset(relative.items())) not in seen:
                    seen.add(key)
                    heappush(smallest_first, (len(relative), len(seen), relative))
                    yield relative


def _shrunk(element: dict[int, int], generators: list[dict[int, int]]) -> dict[int, int]:
    for generator in generators:
        check_time()
        element = min(element, _after(generator, element), key=len)
    return element


def _after(second: dict[int, int], first: dict[int, int]) -> dict[int, int]:
    both = second | {point: second.get(image, image) for point, image in first.items()}
    return {point: image for point, image in both.items() if point != image}
