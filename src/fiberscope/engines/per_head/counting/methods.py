"""The methods of counting that apply to a task, and how they share the time. A new method is added here."""

from typing import NamedTuple

from fiberscope.engines.per_head.counting.orbits import count_by_orbits
from fiberscope.engines.per_head.search.oracle import Oracle
from fiberscope.engines.per_head.tables import Tables
from fiberscope.util import allowances
from fiberscope.util.errors import OutOfReach, TooLarge
from fiberscope.util.turns import Attempt, Entrant, patiently

_DENSE = 5  # rows for each cell
_LARGE_DIAGRAMS = 1500  # edges; the solver needs as many clauses for every row


class Timing(NamedTuple):
    """As in `Entrant`."""

    delay: float = 0.0
    share: float = 1.0
    head_start: float = 0.0


def attempts(tables: Tables) -> dict[str, Attempt]:
    """Each is exact alone."""
    found = {"propagation": tables.propagation.count()} if tables.propagation else {}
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
    if tables.cells.is_listed:
        found["tables"] = _by_tables(tables)
        found["models"] = _by_models(tables)
    return found


def entrants(tables: Tables) -> list[Entrant[int]]:
    """Most tasks are done before the later methods join. Many rows favour the searches, and few the sweeps."""
    cells, methods = tables.cells, attempts(tables)
    is_dense = cells.is_listed and len(cells.rows) > _DENSE * (len(cells.identity) - cells.heads)
    for_sweeps, later = 0.2 if is_dense else 1.0, allowances.BEFORE_LATER_METHODS
    is_wired = "cells" in methods and tables.problem.is_wired
    for_cells = 1.0 if is_wired else 2.0
    if all(label.op and label.op.name == "sum_modulo" for label in tables.space.labels):
        for_cells = 6.0  # it alone works on the equations
    # The model counter runs on another core once it has its clauses, so it waits about as long as those take.
    encoding = allowances.ENCODING_AN_EDGE * _edges(tables) * len(cells.rows)
    timings = {
        "propagation": Timing(later, 3.5 if is_dense or propagation_leads(tables) else 1.0),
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
    return None in tables.space.diagrams or _edges(tables) > _LARGE_DIAGRAMS


def _edges(tables: Tables) -> int:
    return sum(diagram.size for diagram in tables.space.diagrams if diagram)


# Most counts are over before these join, so each imports its method only then.


def _by_cells(tables: Tables) -> Attempt:
    from fiberscope.engines.per_head.counting.cell_sweep import count_by_cells

    return (yield from count_by_cells(tables.oracle, tables.group, tables.demands))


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
