"""Listing and sampling under a tolerance."""

from collections.abc import Iterator
from random import Random

import numpy as np

from fiberscope.engines.answers import Sampler
from fiberscope.engines.joint.listing import moves_by_size
from fiberscope.engines.per_head.listing import Family
from fiberscope.engines.per_head.sampling import random_within_classes
from fiberscope.engines.tolerance.joint import NearJointEngine, with_states
from fiberscope.engines.tolerance.search import Found
from fiberscope.engines.tolerance.tables import NearEngine, NearTableEngine
from fiberscope.logic.expressions.algebra import every, has_values, negation
from fiberscope.logic.region import Region, State
from fiberscope.task.relabeling import Relabeling
from fiberscope.util.arrays import pick
from fiberscope.util.clock import check_time
from fiberscope.util.errors import TooLarge

_MOST_SUMS = 300_000


def simplest_by_state(engine: NearEngine) -> Iterator[Relabeling]:
    images = ((state, _agreeing(engine, state)) for state in engine.weighting.support.states())
    maps = (Relabeling.of_states(engine.task.architecture, moves) for moves in moves_by_size(images))
    return filter(engine.weighting.admits, maps)


def simplest_by_table(engine: NearTableEngine) -> Iterator[Relabeling]:
    tables, solutions = engine.tables, _everything(engine).solutions
    least = (solutions != tables.cells.identity).sum(axis=1) * (not tables.problem.is_wired)
    families: list[Family] = []
    for size in range(tables.cells.heads + sum(head.size for head in tables.space.heads) + 1):
        families += (Family(tables.cells, tables.weights, solution) for solution in solutions[least == size])
        for family in families if size else ():
            yield from family.of_size(size)


def sampler_by_table(engine: NearTableEngine) -> Sampler:
    tables, (solutions, _, ways) = engine.tables, _everything(engine)
    weights = ways.tolist()
    return Sampler(
        lambda rng: random_within_classes(solutions[pick(weights, rng)], tables.cells, tables.weights, rng), True
    )


def _everything(engine: NearTableEngine) -> Found:
    if engine.found is None:
        engine.count()
    if engine.found is None:
        raise TooLarge("the maps within the tolerance are too many to hold", "lower the tolerance")
    return Found(*map(np.concatenate, zip(*engine.found, strict=True)))


def _agreeing(engine: NearEngine, state: State) -> Region:
    """The states that agree with the concept labels of this one."""
    annotated = next((entry.concepts for entry in engine.support.annotations if entry.state == state), ())
    sizes = engine.task.concepts.sizes
    return Region(has_values({c: state[c] for c in (*annotated, *engine.task.supervised_concepts)}, sizes), sizes)


def sampler_by_state(engine: NearJointEngine) -> Sampler:
    options, budget, rows = engine.options, engine.weighting.budget, engine.weighting.rows
    if len(options) * (budget + 1) > _MOST_SUMS:
        raise TooLarge("the tolerance admits too many rows to draw from", "lower the tolerance")
    later = [np.ones(budget + 1, dtype=object)]  # the ways for the states from each one on, by the budget left
    for own in reversed(options):
        later.append(with_states(later[-1], own, 1, 1) if own.wrong else later[-1] * own.right)
    states, right = list(map(tuple, rows.tolist())), list(engine.whole_states.images(rows))
    wrong = [
        Region(every([_agreeing(engine, state).condition, negation(images.condition)]), images.sizes)
        for state, images in zip(states, right, strict=True)
    ]

    def draw(rng: Random) -> Relabeling:
        left, moves = budget, []
        for position, (own, rest) in enumerate(zip(options, later[-2::-1], strict=True)):
            check_time()
            is_wrong = (
                pick([own.right * rest[left], own.wrong * rest[left - own.weight] * (own.weight <= left)], rng)
                if own.wrong
                else 0
            )
            left -= own.weight * is_wrong
            moves.append((states[position], (wrong if is_wrong else right)[position].draw(rng)))
        return Relabeling.of_states(engine.task.architecture, moves)

    return Sampler(draw, uniform=all(images.diagram for images in (*right, *wrong)))
