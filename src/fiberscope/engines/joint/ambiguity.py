"""How an observed state is read under joint heads, when every admissible map is equally likely."""

import math
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from fiberscope.engines.answers import MOST_READINGS, Ambiguity, Readings
from fiberscope.logic.diagrams import paths
from fiberscope.logic.region import Region
from fiberscope.util.arrays import Array
from fiberscope.util.errors import TooLarge

if TYPE_CHECKING:
    from fiberscope.engines.joint.engine import WholeStateEngine


class AmbiguityByState(Ambiguity):
    """Each state takes any of its images with equal chance."""

    def __init__(self, engine: "WholeStateEngine") -> None:
        self._engine, self._marginals_of = engine, cache(_marginals_within)

    def marginals(self, states: Array) -> Iterator[tuple[Array, Array]]:
        regions: dict[Region, int] = {}
        which = np.array([regions.setdefault(region, len(regions)) for region in self._engine.images(states)])
        return ((np.array(own), which) for own in zip(*map(self._marginals_of, regions), strict=True))

    def whole(self, state: Array) -> Readings:
        (region,) = self._engine.images(state[None])
        box, size = math.prod(int(np.count_nonzero(own)) for own in self._marginals_of(region)), region.size()
        return Readings(dict.fromkeys(region, 1 / size) if size <= MOST_READINGS else None, box == size)


def _marginals_within(region: Region) -> list[Array]:
    if (diagram := region.diagram) is None:
        raise TooLarge("the states with this label have no decision diagram that fits")
    above, below = paths.paths_from_root(diagram), paths.paths_to_goals(diagram, np.array(diagram.values, dtype=bool))
    found = [np.full(size, 1 / size) for size in region.sizes]
    for level, (variable, layer) in enumerate(zip(diagram.variables, diagram.layers, strict=True)):
        found[variable] = (above[level] @ below[level + 1][layer] / below[0][0]).astype(float)
    return found
