"""Splits a count into independent ones, by fixing the first few variables."""

from contextlib import closing, suppress
from typing import NamedTuple

from fiberscope.engines.per_head.engine import TableEngine
from fiberscope.engines.per_head.symmetry.stabiliser import Stabiliser
from fiberscope.task.support import observe
from fiberscope.task.task import Task
from fiberscope.util.clock import best_effort, check_time
from fiberscope.util.errors import OutOfReach
from fiberscope.util.turns import END_TURN, TURN, Attempt, Entrant, race
from fiberscope.util.workers import as_finished, job_count

_BRANCHES_PER_JOB = 3  # more even out the load, but share less work
_SECONDS_ALONE = 0.5


class Branch(NamedTuple):
    points: tuple[int, ...]
    multiplier: int  # the branches that symmetries make of it


def count_in_branches(engine: TableEngine) -> None:
    with best_effort(share=0.1, seconds=_SECONDS_ALONE):
        engine.count()
    if engine.on_support.exact:
        return
    if engine.cells.is_listed and not engine.cells.can_collide:
        engine.count(lambda: [Entrant(_by_workers(engine), head_start=TURN), *_unsplit(engine)])
    else:
        engine.count()


def _unsplit(engine: TableEngine) -> list[Entrant[int]]:
    """Branches share no work, and each can be as hard as the whole. So this process goes on with the whole."""
    return engine.entrants()


def _by_workers(engine: TableEngine) -> Attempt:
    branches, total, finished = split(engine, _BRANCHES_PER_JOB * job_count()), 0, 0
    pieces = [(engine.task, _numbering(engine), branch.points) for branch in branches]
    with closing(as_finished(count_branch, pieces)) as arriving:
        for results in arriving:
            for position, (count, is_exact) in results:
                total += branches[position].multiplier * count
                finished += is_exact
            yield total if results else END_TURN
    if finished < len(branches):
        raise OutOfReach
    return total


def split(engine: TableEngine, wanted: int) -> list[Branch]:
    """One branch for each orbit. Some may hold no map."""
    problem, group, space = engine.every_map(), engine.group, engine.space
    branches, stabiliser = [Branch((), 1)], Stabiliser(group.generators)
    for variable, choices in enumerate(problem.choices):
        if len(branches) >= wanted:
            break
        parents, branches = branches, []
        for points, multiplier in parents:
            check_time()
            if variable < problem.heads:
                left = set(choices) - set(points)
            else:
                left = set(choices) & set(space.points_of(points[space.head_of_point[problem.identity[variable]]]))
            for point in points:
                stabiliser.hold(point)
            for point in sorted(left, key=group.rank.__getitem__):
                if point in left:
                    orbit = stabiliser.orbit(point)
                    left -= orbit.keys()
                    branches.append(Branch((*points, point), multiplier * len(orbit)))
            for point in points:
                stabiliser.release(point)
    return branches


def count_branch(task: Task, numbering: object, points: tuple[int, ...]) -> tuple[int, bool]:
    """The maps that start with these points, or a lower bound; and which of the two it is."""
    engine, bounds = TableEngine(task, observe(task), points), [0]
    if _numbering(engine) != numbering:
        raise RuntimeError("it numbers the cells differently, and needs the same version of fiberscope")
    if not all(engine.problem.choices):
        return 0, True
    with suppress(OutOfReach):
        return race(engine.entrants(), bounds.append), True
    return 0 if bounds[-1] == 1 else bounds[-1], False  # a race starts from the identity, which a branch may lack


def _numbering(engine: TableEngine) -> object:
    return engine.cells.values, [classes.tolist() for classes in engine.space.class_of]
