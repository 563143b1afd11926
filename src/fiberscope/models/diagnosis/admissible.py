"""The admissible maps of a task, as the engines hold them."""

from fiberscope.engines.analysis import Analysis
from fiberscope.engines.engine import Engine
from fiberscope.task.support import Support
from fiberscope.task.task import Task


def engine_of(task: Task, support: Support) -> Engine:
    analysis = Analysis(task, support)
    analysis.decide()
    return analysis.require_engine()
