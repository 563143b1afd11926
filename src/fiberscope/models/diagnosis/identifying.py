"""What a few annotated rows, with the rules, say about each cell of a model that gets the observed labels right."""

from collections import defaultdict
from itertools import islice
from typing import NamedTuple

import numpy as np

from fiberscope.engines.engine import Engine
from fiberscope.engines.joint.engine import WholeStateEngine
from fiberscope.engines.per_head.engine import TableEngine
from fiberscope.engines.per_head.search.cells import Solution
from fiberscope.engines.per_head.search.oracle import Choice, Oracle
from fiberscope.logic.region import Region
from fiberscope.models.diagnosis.sample import observed_states
from fiberscope.models.likelihood.recovery import Recovery, Votes
from fiberscope.task.maps.map import MOST_TABULATED
from fiberscope.task.relabeling import Values
from fiberscope.util.arrays import Array

_MOST_SEARCHED_STATES = 128


class Known(NamedTuple):
    wiring: list[int] | None  # None if it is open, and then no cell is known
    images: list[dict[Values, Values]]  # for each head, the cells that are known, those with most votes first


def voted(recovery: Recovery) -> Known:
    """The cells that most of their votes agree on."""
    return Known(recovery.wiring, list(map(_majorities, recovery.votes)))


def deduced(engine: Engine, true: Array, predicted: Array) -> Known | None:
    """The cells on which all admissible maps that agree with the rows agree. None if no wiring fits."""
    recovery = Recovery(engine.task.architecture, true, predicted)
    if engine.task.distinguished and engine.task.architecture.heads[0].size <= _MOST_SEARCHED_STATES:
        engine = TableEngine(engine.task, engine.support)  # images that are taken rule out others
    if isinstance(engine, TableEngine):
        return _by_table(engine, recovery, true, predicted)
    assert isinstance(engine, WholeStateEngine)
    known, states = voted(recovery), observed_states(engine.support, MOST_TABULATED)
    if states is not None:
        cells = map(tuple, states[:, engine.task.architecture.heads[0].slots[0]].tolist())
        is_alone: dict[Region, bool] = {}
        for cell, images in zip(cells, engine.images(states), strict=True):
            if images not in is_alone:
                is_alone[images] = len(list(islice(images, 2))) == 1
            if is_alone[images]:
                known.images[0].setdefault(cell, cell)
    return known


def _majorities(votes: Votes) -> dict[Values, Values]:
    order = np.argsort(-votes.totals, kind="stable")
    order = order[votes.lead[order] > 0]
    return dict(zip(map(tuple, votes.cells[order].tolist()), map(tuple, votes.images[order].tolist()), strict=True))


def _by_table(engine: TableEngine, recovery: Recovery, true: Array, predicted: Array) -> Known | None:
    heads, space, oracle = engine.space.heads, engine.space, Oracle(engine.every_map())
    choices, scores = oracle.problem.choices, recovery.agreements
    variable_of = {(head, value): variable for head, variable, value in engine.cells.each_value()}
    source_of = np.argsort(recovery.wiring)
    ballots: dict[tuple[int, int], Votes] = {}
    avoid: list[Choice] = []
    demands: dict[tuple[int, int], list[Choice]] = defaultdict(list)
    strength: dict[tuple[int, int], int] = {}
    for head, target in ((source, place) for source in range(len(heads)) for place in choices[source]):
        if scores is not None and scores[head, target] < scores[source_of[target], target]:
            avoid.append((head, target))
            continue
        votes = ballots[head, target] = Votes(heads[head], heads[target], true, predicted)
        values, images = (heads[head].number_of(side).tolist() for side in (votes.cells, votes.images))
        for value, image, lead in zip(values, images, votes.lead.tolist(), strict=True):
            if lead > 0 and (variable := variable_of.get((head, value))) is not None:
                point = space.point_of(target, image)
                is_allowed = image in engine.weights.images(head, value, point)
                demands[head, value] += [(variable, p) for p in space.points_of(target) if p != point or not is_allowed]
                strength[head, value] = lead
    solution = _satisfy(oracle, avoid, [demands[cell] for cell in sorted(demands, key=strength.__getitem__)[::-1]])
    if solution is None:
        return None
    fixed = _fixed_variables(oracle, avoid, solution)
    if not fixed.issuperset(range(len(heads))):
        return Known(None, [{} for _ in heads])
    wiring = solution[: len(heads)].tolist()
    found = [_majorities(ballots[wire]) for wire in enumerate(wiring)]
    for (head, value), variable in variable_of.items():
        cell, allowed = heads[head].cell(value), engine.weights.images(head, value, solution[variable])
        if cell in found[head] and heads[head].number_of(np.array(found[head][cell])) not in allowed:
            del found[head][cell]
        if variable in fixed and len(allowed) == 1:
            found[head][cell] = heads[head].cell(allowed[0])
    return Known(wiring, found)


def _satisfy(oracle: Oracle, avoid: list[Choice], demands: list[list[Choice]]) -> Solution | None:
    """Adds to `avoid` each demand that can be met along with the earlier ones, and returns a map that meets those."""
    everything = [choice for demand in demands for choice in demand]
    if (solution := oracle.find(avoid=avoid + everything)) is not None:
        avoid += everything
        return solution
    if len(demands) > 1:
        for half in (demands[: len(demands) // 2], demands[len(demands) // 2 :]):
            solution = _satisfy(oracle, avoid, half)
        return solution
    return oracle.find(avoid=avoid)


def _fixed_variables(oracle: Oracle, avoid: list[Choice], solution: Solution) -> set[int]:
    fixed = set(range(len(solution)))
    while True:
        alike = oracle.new_list()
        oracle.add_to_list(alike, ((variable, int(solution[variable])) for variable in fixed))
        other = oracle.find(avoid=avoid, unlisted=alike)
        oracle.drop_list(alike)
        if other is None:
            return fixed
        fixed -= set(np.flatnonzero(other != solution).tolist())
