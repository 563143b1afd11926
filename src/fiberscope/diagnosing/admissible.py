"""The admissible maps of a task, as the engines hold them."""

from fiberscope.counting.analysis import Analysis
from fiberscope.counting.engine import Engine
from fiberscope.counting.tables import TableEngine
from fiberscope.errors import OutOfReach
from fiberscope.search.oracle import Oracle
from fiberscope.search.problem import Problem
from fiberscope.task.support import Support
from fiberscope.task.task import Task


def engine_of(task: Task, support: Support) -> Engine:
    analysis = Analysis(task, support)
    analysis.decide()
    if analysis.engine is None:
        raise OutOfReach
    return analysis.engine


def oracle_of_every_map(engine: TableEngine) -> Oracle:
    """The engine's own oracle leaves out maps that differ only by an exchange of heads."""
    colours = engine.label_colours if engine.cells.are_classes else None
    return Oracle(Problem(engine.cells, engine.weights, colours, blocks=[]))
