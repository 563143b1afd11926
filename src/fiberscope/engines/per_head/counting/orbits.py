"""Counting by search, with one branch for each orbit.

A symmetry applied after an admissible map gives an admissible map. So images that a symmetry exchanges have
equally many completions, and the search follows one of them and multiplies.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import count

from fiberscope.engines.per_head.search.cells import Cells, Solution
from fiberscope.engines.per_head.search.oracle import Oracle
from fiberscope.engines.per_head.symmetry.group import Group
from fiberscope.engines.per_head.symmetry.stabiliser import Stabiliser
from fiberscope.util.clock import check_time
from fiberscope.util.turns import END_TURN, Attempt, patiently

_FEW_MAPS, _MAPS_PER_TURN = 200, 5


@dataclass
class _Branch:
    point: int
    multiplier: int  # the maps that one completion stands for, this branch included
    covered: set[int]  # the points of this variable that this branch and the earlier ones account for


def count_by_orbits(oracle: Oracle, group: Group) -> Attempt:
    return sum_over_orbits(oracle, group, len(oracle.problem.choices), None)


def sum_over_orbits(
    oracle: Oracle, group: Group, depth: int, count_rest: Callable[[list[int], int], Attempt] | None
) -> Attempt:
    """Branch on the first `depth` variables, and leave the others of each branch to `count_rest`.

    That gets the points of the branch, and the number of maps that each completion stands for.
    """
    problem = oracle.problem
    stabiliser = Stabiliser(group.generators)
    path: list[_Branch] = []
    solution: Solution | None = problem.identity
    covered: set[int] = set()
    total = 0
    while True:
        while solution is not None and len(path) < depth:
            if count_rest is None and len(path) >= problem.heads and not covered and stabiliser.is_trivial:
                break
            variable = len(path)
            orbit = stabiliser.orbit(int(solution[variable]))
            # The earliest point of an orbit keeps the most generators in play, and blocks in rising order.
            point = min(orbit, key=group.rank.__getitem__)
            if point != solution[variable]:
                solution = yield from patiently(partial(oracle.find, _as_choices(path, point)))
                if solution is None:
                    raise AssertionError("a symmetric image has no completion")
            multiplier = (path[-1].multiplier if path else 1) * len(orbit) * problem.choices[variable][point]
            path.append(_Branch(point, multiplier, covered | set(orbit)))
            stabiliser.hold(point)
            covered = set()
        if solution is not None and count_rest:
            total += path[-1].multiplier * (
                yield from count_rest([branch.point for branch in path], path[-1].multiplier)
            )
        elif solution is not None:
            total = yield from _add_one_by_one(oracle, path, solution, total)
        if not path:
            return total
        branch = path.pop()
        stabiliser.release(branch.point)
        covered, variable = branch.covered, len(path)
        solution = None
        if _has_other_choice(problem.choices[variable], covered, problem.cells, stabiliser):
            avoid = [(variable, point) for point in covered if point in problem.choices[variable]]
            solution = yield from patiently(partial(oracle.find, _as_choices(path), avoid))
            yield total


def _add_one_by_one(oracle: Oracle, path: list[_Branch], first: Solution, total: int) -> Attempt:
    """With no symmetry left, a question for each completion is cheaper than one for each level above it."""
    choices, prefix, listed = oracle.problem.choices, _as_choices(path), oracle.new_list()
    solution: Solution | None = first
    for number in count(1):
        if solution is None:
            break
        if number > _FEW_MAPS and number % _MAPS_PER_TURN == 0:
            yield END_TURN  # a long list seldom ends before a sweep does
        rest = list(enumerate(solution.tolist()))[len(path) :]
        total += path[-1].multiplier * math.prod(choices[variable][point] for variable, point in rest)
        yield total
        oracle.add_to_list(listed, rest)
        solution = (yield from patiently(partial(oracle.find, prefix, unlisted=listed))) if rest else None
    oracle.drop_list(listed)
    return total


def _as_choices(path: list[_Branch], *further: int) -> list[tuple[int, int]]:
    return list(enumerate([*(branch.point for branch in path), *further]))


def _has_other_choice(choices: dict[int, int], covered: set[int], cells: Cells, stabiliser: Stabiliser) -> bool:
    def is_taken(point: int) -> bool:
        return (cells.are_classes or point < cells.heads) and stabiliser.is_held(point)

    return any(point not in covered and not is_taken(point) for point in choices)


def identity_orbit_size(points: Iterable[int], group: Group) -> int:
    """A lower bound on the ways in which the symmetries can place these points."""
    stabiliser, size = Stabiliser(group.generators), 1
    for point in points:
        check_time()
        size *= len(stabiliser.orbit(point))
        stabiliser.hold(point)
    return size
