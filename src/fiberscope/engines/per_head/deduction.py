"""What some claims about a model's tables imply, if the model gets the observed labels right."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from fiberscope.engines.answers import Claim, Claims, Deduction
from fiberscope.engines.per_head.search.cells import Solution
from fiberscope.engines.per_head.search.oracle import Choice, Oracle
from fiberscope.engines.per_head.tables import Tables


def deduce_by_table(engine: Tables, claims: Claims) -> Deduction | None:
    heads, oracle = engine.space.heads, Oracle(engine.every_map())
    by_wire = {
        (head, place): claims(head, place) for head in range(len(heads)) for place in oracle.problem.choices[head]
    }
    avoid = [wire for wire, own in by_wire.items() if own is None]
    solution = _satisfy(oracle, avoid, _demands(engine, by_wire))
    if solution is None:
        return None
    fixed = _fixed_variables(oracle, avoid, solution)
    if not fixed.issuperset(range(len(heads))):
        return Deduction(None, [{} for _ in heads])
    wiring = solution[: len(heads)].tolist()
    found = [{claim.cell: claim.image for claim in by_wire[wire] or ()} for wire in enumerate(wiring)]
    for head, variable, value in engine.cells.each_value():
        cell, allowed = heads[head].cell(value), engine.weights.images(head, value, solution[variable])
        if cell in found[head] and heads[head].number_of(np.array(found[head][cell])) not in allowed:
            del found[head][cell]
        if variable in fixed and len(allowed) == 1:
            found[head][cell] = heads[head].cell(allowed[0])
    return Deduction(wiring, found)


def _demands(engine: Tables, by_wire: dict[Choice, Sequence[Claim] | None]) -> list[list[Choice]]:
    """For each claimed cell, the choices that its claims rule out. The weightiest come first."""
    space = engine.space
    variable_of = {(head, value): variable for head, variable, value in engine.cells.each_value()}
    demands: dict[tuple[int, int], list[Choice]] = defaultdict(list)
    weight: dict[tuple[int, int], float] = {}
    for (head, place), own in by_wire.items():
        if not own:
            continue
        values = space.heads[head].number_of(np.array([claim.cell for claim in own])).tolist()
        images = space.heads[head].number_of(np.array([claim.image for claim in own])).tolist()
        for value, image, claim in sorted(zip(values, images, own, strict=True)):
            if (variable := variable_of.get((head, value))) is not None:
                point = space.point_of(place, image)
                is_allowed = image in engine.weights.images(head, value, point)
                demands[head, value] += [(variable, p) for p in space.points_of(place) if p != point or not is_allowed]
                weight[head, value] = claim.weight
    return [demands[cell] for cell in sorted(demands, key=weight.__getitem__)[::-1]]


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
