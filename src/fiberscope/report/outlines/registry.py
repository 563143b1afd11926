"""The outline of any result."""

from importlib import import_module

from fiberscope.report.outline import Outline
from fiberscope.results.display import Displayed
from fiberscope.util.errors import TaskError

# The module and the function for each class, by name, so that a command loads only its own.
_OUTLINES = {
    "AuditResult": ("audit", "audit_outline"),
    "CountResult": ("count", "count_outline"),
    "GroupResult": ("group", "group_outline"),
    "ShortcutList": ("maps", "list_outline"),
    "MapCheck": ("maps", "check_outline"),
    "PlanResult": ("plan", "plan_outline"),
    "CountTable": ("count_table", "count_table_outline"),
    "Diagnosis": ("diagnosis", "diagnosis_outline"),
    "Comparison": ("runs", "comparison_outline"),
    "Sweep": ("runs", "sweep_outline"),
    "RealignmentResult": ("realignment", "realignment_outline"),
    "Uncertainty": ("uncertainty", "uncertainty_outline"),
    "Twins": ("twins", "twins_outline"),
    "Grounding": ("grounding", "grounding_outline"),
}


def outline_of(result: Displayed) -> Outline:
    for kind in type(result).__mro__:
        if kind.__name__ in _OUTLINES:
            module, function = _OUTLINES[kind.__name__]
            outline: Outline = getattr(import_module(f"{__package__}.{module}"), function)(result)
            return outline
    raise TaskError(f"expected a result, as of audit, plan or diagnose, got {type(result).__name__}")
