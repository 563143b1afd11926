"""Any result as text."""

from importlib import import_module

from fiberscope.report.outlines.registry import outline_of
from fiberscope.report.terminal import as_text
from fiberscope.results.display import Displayed

# The module and the function for each class, by name, so that a command loads only its own.
_WRITERS = {
    "CountResult": ("audit_text", "audit_text"),
    "PlanResult": ("plan_text", "plan_text"),
    "GroupResult": ("group_text", "group_text"),
    "ShortcutList": ("map_text", "list_text"),
    "MapCheck": ("map_text", "check_text"),
    "Twins": ("map_text", "twins_text"),
    "Diagnosis": ("diagnosis_text", "diagnosis_text"),
    "Comparison": ("runs_text", "comparison_text"),
    "RealignmentResult": ("runs_text", "realignment_text"),
    "Uncertainty": ("runs_text", "uncertainty_text"),
    "Sweep": ("runs_text", "sweep_text"),
}


def to_text(result: Displayed, *, colour: bool = False) -> str:
    """The report that the command line prints. With `colour`, its verdicts are coloured on a terminal."""
    if outline := outline_of(result):
        return as_text(outline, colour)
    for kind in type(result).__mro__:
        if kind.__name__ in _WRITERS:
            module, writer = _WRITERS[kind.__name__]
            return str(getattr(import_module(f"fiberscope.report.text.{module}"), writer)(result))
    raise TypeError(f"expected a result of fiberscope, got {type(result).__name__}")
