"""Picks the engine for a task. A family of engines is imported only if it is picked, which keeps the start quick."""

from fractions import Fraction
from typing import TYPE_CHECKING

from fiberscope.engines.engine import Engine
from fiberscope.engines.learned_layer.colourings import MOST_ITEMS
from fiberscope.logic.expressions.expression import TRUE
from fiberscope.task.support import Support
from fiberscope.task.task import Task
from fiberscope.task.weighting import MOST_LISTED, Weighting
from fiberscope.util import allowances
from fiberscope.util.clock import best_effort

if TYPE_CHECKING:
    from fiberscope.engines.joint.engine import WholeStateEngine

_MOST_STATES_AS_A_TABLE = 32


def engine_for(task: Task, support: Support) -> Engine:
    exact = _exact_engine(task.replaced(tolerance=Fraction(0)) if task.tolerance else task, support)
    if not task.tolerance or (weighting := Weighting(task, support)).budget < weighting.lightest:
        return exact
    from fiberscope.engines.joint.engine import WholeStateEngine
    from fiberscope.engines.tolerance.joint import NearJointEngine
    from fiberscope.engines.tolerance.tables import NearEngine, NearTableEngine

    if isinstance(exact, WholeStateEngine) and not task.distinguished:
        return NearJointEngine(exact, weighting)
    if is_small_joint(task) or not isinstance(exact, WholeStateEngine):
        return NearTableEngine(exact, weighting)
    return NearEngine(exact, weighting)


def is_small_joint(task: Task) -> bool:
    """Such a head can be searched like any other table, where no closed form applies."""
    return task.architecture.is_joint and task.architecture.heads[0].size <= _MOST_STATES_AS_A_TABLE


def _exact_engine(task: Task, support: Support) -> Engine:
    if task.concepts.lengths:
        from fiberscope.engines.traces.engine import TraceEngine

        if for_traces := TraceEngine.of(task, support):
            return for_traces
    if task.concepts.known:
        from fiberscope.engines.joint.beside_known import BesideKnownEngine

        if beside_known := BesideKnownEngine.of(task, support):
            return beside_known
    if not task.architecture.is_joint:
        return _table_engine(task, support)
    return _separating_engine(task, support) if task.distinguished else _joint_engine(task, support)


def _table_engine(task: Task, support: Support) -> Engine:
    from fiberscope.engines.per_head.engine import TableEngine

    return TableEngine(task, support)


def _separating_engine(task: Task, support: Support) -> Engine:
    from fiberscope.engines.joint.separated import SeparatedEngine

    engine = SeparatedEngine(_joint_engine(task, support if task.one_to_one else support.as_list(MOST_ITEMS)))
    if is_small_joint(task) and not all(engine.is_held(entry.state) for entry in support.annotations):
        return _table_engine(task, support)
    return engine


def _joint_engine(task: Task, support: Support) -> "WholeStateEngine":
    from fiberscope.engines.joint.by_label import ByLabelEngine
    from fiberscope.engines.joint.engine import JointEngine
    from fiberscope.engines.joint.fibers import split_into_fibers

    if task.has_label_sets:  # the images of a state then reach beyond its fiber
        return ByLabelEngine(task, support.as_list(MOST_LISTED))
    with best_effort(allowances.FIBERS):
        condition = TRUE if support.is_listed else support.condition
        return JointEngine(task, support, split_into_fibers(task, task.fixed_labels, condition))
    return ByLabelEngine(task, support)
