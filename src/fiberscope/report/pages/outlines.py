"""The outline of any result."""

from fiberscope.report.pages.after_training import comparison_outline, diagnosis_outline
from fiberscope.report.pages.before_training import audit_outline, count_outline, plan_outline
from fiberscope.report.pages.counts import fiber_section
from fiberscope.report.pages.maps import map_plot, shortcut_section
from fiberscope.report.pages.outline import Outline, Section
from fiberscope.report.text.layout import unwrapped
from fiberscope.results.audits import AuditResult
from fiberscope.results.diagnoses import Comparison, Diagnosis, RealignmentResult
from fiberscope.results.display import Background
from fiberscope.results.findings import CountResult
from fiberscope.results.plans import PlanResult
from fiberscope.results.symmetries import GroupResult, MapCheck, Result, ShortcutList


@unwrapped()
def outline_of(result: Result, background: Background) -> Outline:
    match result:
        case AuditResult():
            return audit_outline(result, background)
        case CountResult():
            return count_outline(result)
        case PlanResult():
            return plan_outline(result, background)
        case Diagnosis():
            return diagnosis_outline(result)
        case Comparison():
            return comparison_outline(result)
        case GroupResult():
            return Outline("Report", [fiber_section(Background(list(result.fibers), result.fiber_count))])
        case ShortcutList():
            return Outline("Report", [Section("Shortcuts", plots=shortcut_section(result.shortcuts, False).plots)])
        case MapCheck() | RealignmentResult() if result.map.size:
            return Outline(
                "Report",
                [Section("The map", plots={"map": map_plot("The map", result.map, isinstance(result, MapCheck))})],
            )
    return Outline("Report", [])
