"""Every shortcut under head tables, in order of the number of cells that it changes."""

from collections.abc import Iterator
from itertools import combinations, product
from typing import NamedTuple

from fiberscope.engines.per_head.search.by_size import SizedOracle
from fiberscope.engines.per_head.search.cells import Cells, Solution
from fiberscope.engines.per_head.search.oracle import Choice
from fiberscope.engines.per_head.search.weights import Weights
from fiberscope.engines.per_head.table_maps import cell_images, relabeling_of
from fiberscope.engines.per_head.tables import Tables
from fiberscope.task.relabeling import Relabeling
from fiberscope.util.clock import check_time


def simplest_by_table(engine: Tables) -> Iterator[Relabeling]:
    cells, problem = engine.cells, engine.every_map()
    unchanged: list[list[Choice]] = [[(head, head)] for head in range(cells.heads)]
    for head, variable, value in cells.each_value():
        check_time()
        own = (engine.space.point_of(target, value) for target in problem.choices[head])
        unchanged.append([(variable, point) for point in own if engine.weights.may_stay(head, value, point)])
    oracle = SizedOracle(problem, unchanged)
    oracle.exclude(cells.identity)
    families = [Family(cells, engine.weights, cells.identity)]
    for size in range(1, len(unchanged) + 1):
        for family in families:
            yield from family.of_size(size)
        while (solution := oracle.find_within(size)) is not None:
            oracle.exclude(solution)
            families.append(Family(cells, engine.weights, solution))
            yield from families[-1].of_size(size)


class _Cell(NamedTuple):
    head: int
    value: int
    images: list[int]


class Family:
    """The maps that make the same choice of classes. Some of their cells must change, and others may."""

    def __init__(self, cells: Cells, weights: Weights, solution: Solution) -> None:
        self._space, self._wiring = cells.space, solution[: cells.heads].tolist()
        self._forced: list[_Cell] = []
        self._optional: list[_Cell] = []
        for head, value, images in cell_images(solution, cells, weights):
            check_time()
            if images != [value]:
                (self._optional if value in images else self._forced).append(_Cell(head, value, images))
        self._least = len(self._forced) + sum(head != target for head, target in enumerate(self._wiring))

    def of_size(self, size: int) -> Iterator[Relabeling]:
        for chosen in combinations(self._optional, size - self._least) if size >= self._least else ():
            changed = [*self._forced, *chosen]
            for images in product(*([image for image in cell.images if image != cell.value] for cell in changed)):
                tables: dict[int, dict[int, int]] = {}
                for cell, image in zip(changed, images, strict=True):
                    tables.setdefault(cell.head, {})[cell.value] = image
                yield relabeling_of(self._space, self._wiring, tables)
