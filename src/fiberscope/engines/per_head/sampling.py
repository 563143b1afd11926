"""Random admissible maps under head tables."""

import math
from collections.abc import Callable
from functools import partial
from random import Random
from typing import NamedTuple

import numpy as np

from fiberscope.engines.answers import Sampler
from fiberscope.engines.per_head.counting.cell_sweep import gather_demands
from fiberscope.engines.per_head.counting.orbits import sum_over_orbits
from fiberscope.engines.per_head.counting.sweep import Trail
from fiberscope.engines.per_head.search.cells import Cells, Solution
from fiberscope.engines.per_head.search.weights import Weights
from fiberscope.engines.per_head.symmetry.stabiliser import Stabiliser
from fiberscope.engines.per_head.table_maps import cell_images, relabeling_of
from fiberscope.engines.per_head.tables import Tables
from fiberscope.task.relabeling import Relabeling
from fiberscope.util import allowances
from fiberscope.util.arrays import pick
from fiberscope.util.clock import best_effort, check_time
from fiberscope.util.errors import MORE_TIME, TooLarge
from fiberscope.util.turns import Attempt, finish

_FEW_BRANCHES = 100
_MANY_BRANCHES = 100_000


class _Branch(NamedTuple):
    """A path of the search by orbits, and the maps that extend it."""

    path: list[int]
    completions: int
    complete: Callable[[Random], list[int]]


def sampler_by_table(engine: Tables) -> Sampler:
    """Picks a branch by the number of maps that it stands for, then one of its symmetric images."""
    problem = engine.oracle.problem
    if engine.maps_are_the_group and engine.group.is_complete:
        identity = problem.identity.tolist()
        return Sampler(_drawing(engine, [_Branch(identity, 1, lambda _: identity)]), uniform=True)
    whole_maps = partial(_collect, engine, len(problem.choices), lambda path: _Branch(path, 1, lambda _: path))
    swept_wirings = partial(_collect, engine, problem.heads, partial(_swept, engine))
    found: list[_Branch] = []
    for collect, most in ((whole_maps, _FEW_BRANCHES), (swept_wirings, _FEW_BRANCHES), (whole_maps, _MANY_BRANCHES)):
        found = []
        with best_effort(allowances.UNIFORM_SAMPLER):
            collect(found, most)
            return Sampler(_drawing(engine, found), uniform=True)
    return Sampler(_drawing(engine, found), uniform=False)


def _collect(
    engine: Tables, depth: int, extend: Callable[[list[int]], _Branch], found: list[_Branch], most: int
) -> None:
    def record(path: list[int], _: int) -> Attempt:
        if len(found) == most:
            raise TooLarge(f"the maps fall into over {most:,} families")
        found.append(extend(path))
        yield 1
        return 1

    finish(sum_over_orbits(engine.oracle, engine.group, depth, record))


def _swept(engine: Tables, wiring: list[int]) -> _Branch:
    cells = finish(finish(gather_demands(engine, wiring)).greedily())
    plan = cells.plan()
    constrained = cells.constrained()
    trail, choices = Trail(plan.steps, plan.start), engine.oracle.problem.choices

    def complete(rng: Random) -> list[int]:
        chosen = dict(zip(constrained, trail.draw(rng), strict=True))
        return wiring + [
            points[chosen[variable] if variable in chosen else pick([choices[variable][p] for p in points], rng)]
            for variable, points in list(enumerate(cells.domains))[len(wiring) :]
        ]

    return _Branch(wiring, plan.factor * trail.total, complete)


def _drawing(engine: Tables, branches: list[_Branch]) -> Callable[[Random], Relabeling]:
    if not branches:
        raise TooLarge("no admissible map was found to draw from", MORE_TIME)
    choices, stabiliser = engine.oracle.problem.choices, Stabiliser(engine.group.generators)

    def orbits_along(path: list[int]) -> list[dict[int, tuple[int, int]]]:
        orbits = []
        for point in path:
            orbits.append(stabiliser.orbit(point))
            stabiliser.hold(point)
        for point in path:
            stabiliser.release(point)
        return orbits

    branches = sorted(branches, key=lambda branch: branch.path)  # the order of discovery depends on the solver
    weights = []
    for path, completions, _ in branches:
        check_time()
        sizes = (len(orbit) * choices[v][path[v]] for v, orbit in enumerate(orbits_along(path)))
        weights.append(completions * math.prod(sizes))

    def draw(rng: Random) -> Relabeling:
        branch = branches[pick(weights, rng)]
        points = branch.complete(rng)
        # Deepest level first: each symmetry then leaves the earlier points of the path in place.
        for orbit in reversed(orbits_along(branch.path)):
            point, steps = rng.choice(sorted(orbit)), []
            while orbit[point][0] != point:
                point, generator = orbit[point]
                steps.append(stabiliser.generators[generator])
            for symmetry in reversed(steps):
                points = list(map(symmetry.get, points, points))
        return random_within_classes(np.array(points), engine.cells, engine.weights, rng)

    return draw


def random_within_classes(solution: Solution, cells: Cells, weights: Weights, rng: Random) -> Relabeling:
    tables: dict[int, dict[int, int]] = {}
    for head, value, images in cell_images(solution, cells, weights):
        tables.setdefault(head, {})[value] = rng.choice(images)
    return relabeling_of(cells.space, solution[: cells.heads].tolist(), tables)
