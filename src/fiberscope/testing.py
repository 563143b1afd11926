"""The assertion for a test suite."""

from fiberscope.analysis.auditing.count import count
from fiberscope.formats.loading import TaskSource
from fiberscope.results.findings import CountResult
from fiberscope.results.gate import Gate
from fiberscope.task.task import Heads
from fiberscope.util.clock import DEFAULT_TIME_LIMIT


def assert_identifiable(
    task: TaskSource,
    *,
    on_support: bool = False,
    max_shortcuts: int = 0,
    max_disagreement: float = 0,
    heads: Heads | None = None,
    tolerance: float = 0,
    time_limit: float = DEFAULT_TIME_LIMIT,
) -> CountResult:
    """Raise AssertionError, with the report, unless the task is proven to have no shortcut. Undecided fails too.

    Args:
        on_support: judge the observed states only.
        max_shortcuts: let this many pass, to hold a task at the number that it has today.
        max_disagreement: the share of the rows whose recorded labels may contradict the rules. The verdict must
            hold on the other rows alone, too.
    """
    __tracebackhide__ = True  # pytest then points at the caller's line
    gate = Gate(on_support, max_shortcuts, max_disagreement)
    result = count(task, heads=heads, tolerance=tolerance, time_limit=time_limit)
    if gate.passes(result) is not True:
        raise AssertionError(f"{gate.outcome(result)}\n\n{result}")
    return result
