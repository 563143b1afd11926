"""The admissible maps of a task, as the engines hold them."""

from fiberscope.counting.analysis import Analysis
from fiberscope.counting.engine import Engine
from fiberscope.errors import OutOfReach
from fiberscope.task.support import Support
from fiberscope.task.task import Task


def engine_of(task: Task, support: Support) -> Engine:
    analysis = Analysis(task, support)
    analysis.decide()
    if analysis.engine is None:
        raise OutOfReach
    return analysis.engine
