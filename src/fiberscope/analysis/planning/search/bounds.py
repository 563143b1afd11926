"""Lower bounds for heads with tables, which hold however many states there are to choose from."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from fiberscope.analysis.planning.prices import UNAVAILABLE
from fiberscope.analysis.planning.search.points import Points, Sparse, Wire
from fiberscope.analysis.planning.setting import Setting
from fiberscope.logic.solvers.hitting import Core, cheapest_cover
from fiberscope.util import allowances
from fiberscope.util.arrays import mask_of
from fiberscope.util.clock import best_effort, limited_to


def fewest_states(setting: Setting, points: Points, shortcuts: Sequence[Sparse]) -> int:
    """A lower bound on the states to annotate."""
    return max(_by_cells_to_show(points, shortcuts), _by_group_order(setting))


def _by_cells_to_show(points: Points, shortcuts: Sequence[Sparse]) -> int:
    """A shortcut within one head is removed only by showing a cell that it moves, and a state shows one a slot."""
    cores_of_head = defaultdict(list)
    for moved in shortcuts:
        heads = {points.head_of[point] for point in moved}
        if len(heads) == 1:
            head = heads.pop()
            cores_of_head[head].append(Core(sum(1 << (point - points.first[head]) for point in moved)))
    fewest = 1
    for head, cores in cores_of_head.items():
        with best_effort(allowances.PLAN_BOUND):
            cells = cheapest_cover(cores, [1] * points.heads[head].size).lower
            fewest = max(fewest, math.ceil(cells / len(points.slots_of[head])))
    return fewest


def _by_group_order(setting: Setting) -> int:
    """A state has only so many images, so annotating it divides the order of a group by at most that."""
    engine = setting.engine
    images = math.prod(setting.task.concepts.sizes)
    if images == 1 or setting.support.annotations or setting.task.closed or not engine.free_cells().is_one:
        return 1
    order, fewest = engine.known_symmetries(), 1
    while images**fewest < order:
        fewest += 1
    return fewest


def cheapest_concepts(setting: Setting, points: Points, shortcuts: Sequence[list[Wire]]) -> float:
    """A lower bound on the price of cells, as if annotating a concept once supervised it everywhere."""
    cheapest_row = setting.prices.of_row.min(initial=1.0)
    (prices,) = setting.cell_prices(np.array([cheapest_row]))
    on_offer = mask_of(prices != UNAVAILABLE)
    cores = []
    for wires in shortcuts:
        reported = sum(1 << concept for wire in wires for concept in points.slots[wire.target])
        cores.append(Core(reported & on_offer))
    with limited_to(allowances.PLAN_BOUND.seconds()):
        return cheapest_cover(cores, np.maximum(prices, 0).tolist()).lower
