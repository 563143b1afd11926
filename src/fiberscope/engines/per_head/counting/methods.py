"""The methods of counting that apply to a task, and how they share the time. A new method is added here."""

import time
from typing import NamedTuple

from fiberscope.engines.per_head.counting.orbits import count_by_orbits, sum_over_orbits
from fiberscope.engines.per_head.search.oracle import Oracle
from fiberscope.engines.per_head.tables import Tables
from fiberscope.util import allowances
from fiberscope.util.clock import Allowance
from fiberscope.util.errors import OutOfReach, TooLarge
from fiberscope.util.turns import Attempt, Entrant, Resumable, patiently

_DENSE = 5  # rows for each cell
_SMALL_DIAGRAMS, _LARGE_DIAGRAMS = 300, 1500  # edges; the solver needs as many clauses for every row


class Timing(NamedTuple):
    """As in `Entrant`."""

    delay: float = 0.0
    share: float = 1.0
    head_start: float = 0.0


def specialists(tables: Tables) -> dict[str, tuple[Resumable[int], Allowance]]:
    """The methods for one form of rule. They need no clauses and no symmetries, so each first has some time alone."""
    methods = {
        "residues": (tables.by_residues, allowances.RESIDUES_FIRST),
        "ranking": (tables.by_ranking, allowances.RANKING_FIRST),
    }
    return {name: (method, allowance) for name, (method, allowance) in methods.items() if method}


def attempts(tables: Tables) -> dict[str, Attempt]:
    """Each is exact alone."""
    found = {"propagation": tables.propagation.count()} if tables.propagation else {}
    found |= {name: method.steps() for name, (method, _) in specialists(tables).items()}
    try:
        oracle = tables.oracle
    except TooLarge:
        if found:
            return found
        raise
    found["orbits"] = count_by_orbits(oracle, tables.group)
    found["cells"] = _by_cells(tables)
    if tables.on_support.is_one is None:
        found["verdict"] = _decide(oracle)
    if tables.cells.are_classes:
        found["cosets"] = _by_cosets(tables)
    if tables.can_rank and "ranking" not in found:
        found["ranking"] = _by_ranking_each_wiring(tables)
    if tables.cells.is_listed:
        found["tables"] = _by_tables(tables)
        found["models"] = _by_models(tables)
    return found


def entrants(tables: Tables) -> list[Entrant[int]]:
    """Most tasks are done before the later methods join. Many rows favour the searches, and few the sweeps."""
    cells, methods = tables.cells, attempts(tables)
    is_dense = _is_dense(tables)
    for_sweeps = 0.2 if is_dense else 1.0
    # Where the work so far was dear, each later method is dear to set up too.
    soonest, latest = allowances.BEFORE_LATER_METHODS
    later = min(max(soonest, time.monotonic() - tables.started), latest)
    is_wired = "cells" in methods and tables.problem.is_wired
    for_cells = 1.0 if is_wired else 2.0
    if is_dense and tables.on_support.is_one is None:
        for_cells = 0.5  # with many rows and no shortcut in sight, there is little to sweep
    for_propagation = 3.5 if (is_dense and tables.is_arithmetic) or propagation_leads(tables) else 1.0
    if tables.propagation and tables.is_arithmetic and tables.on_support.is_one is None:
        # The solver has had its try, and seldom decides arithmetic later. Nor do the others.
        for_propagation, later = 12.0, max(later, latest)
    # The model counter runs on another core once it has its clauses, so it waits about as long as those take.
    encoding = seconds_for_clauses(tables, len(cells.rows))
    timings = {
        "propagation": Timing(0.0 if for_propagation > 1 else later, for_propagation),
        "residues": Timing(share=4.0),
        "ranking": Timing(share=8.0),
        "orbits": Timing(),
        "verdict": Timing(share=0.5),
        "cosets": Timing(later, 2.0),
        "tables": Timing(later, 1.5 if is_wired else for_sweeps),
        "cells": Timing(later, for_cells),
        "models": Timing(3 * later + encoding, 1.0, min(2 * (encoding + later), allowances.MOST_ENCODING_ALONE)),
    }
    return [Entrant(attempt, *timings[name], name=name) for name, attempt in methods.items()]


def propagation_leads(tables: Tables) -> bool:
    """Whether merely setting up the other methods would take longer than propagation often needs."""
    if not (tables.propagation and (tables.is_arithmetic or tables.has_one_open_slot)):
        return False
    return has_dear_clauses(tables) or (_is_dense(tables) and _edges(tables) > _SMALL_DIAGRAMS)


def has_dear_clauses(tables: Tables) -> bool:
    return None in tables.space.diagrams or _edges(tables) > _LARGE_DIAGRAMS


def seconds_for_clauses(tables: Tables, rows: int) -> float:
    return allowances.ENCODING_AN_EDGE * _edges(tables) * rows


def _is_dense(tables: Tables) -> bool:
    cells = tables.cells
    return cells.is_listed and len(cells.rows) > _DENSE * (len(cells.identity) - cells.heads)


def _edges(tables: Tables) -> int:
    return sum(diagram.size for diagram in tables.space.diagrams if diagram)


# Most counts are over before these join, so each imports its method only then.


def _by_cells(tables: Tables) -> Attempt:
    from fiberscope.engines.per_head.counting.cell_sweep import count_by_cells

    return (yield from count_by_cells(tables))


def _by_ranking_each_wiring(tables: Tables) -> Attempt:
    from fiberscope.engines.per_head.counting.ranking import count_by_ranking

    def wired_so(wiring: list[int], _: int) -> Attempt:
        return count_by_ranking(tables.cells, tables.weights, wiring)

    return (yield from sum_over_orbits(tables.oracle, tables.group, tables.cells.heads, wired_so))


def _by_cosets(tables: Tables) -> Attempt:
    from fiberscope.engines.per_head.counting.coset_sweep import count_by_cosets

    return (yield from count_by_cosets(tables.problem, tables.kept_colours))


def _by_tables(tables: Tables) -> Attempt:
    from fiberscope.engines.per_head.counting.table_sweep import count_by_tables

    return (yield from count_by_tables(tables.problem))


def _by_models(tables: Tables) -> Attempt:
    from fiberscope.engines.per_head.counting.model_count import count_models

    return (yield from count_models(tables.problem))


def _decide(oracle: Oracle) -> Attempt:
    if (yield from patiently(oracle.find_shortcut)) is None:
        return 1
    yield 2
    raise OutOfReach("it found a shortcut, and does not count them")
