"""Any result as text."""

from fiberscope.report.audit_text import audit_text
from fiberscope.report.diagnosis_text import diagnosis_text
from fiberscope.report.group_text import group_text
from fiberscope.report.map_text import check_text, list_text, twins_text
from fiberscope.report.plan_text import plan_text
from fiberscope.report.runs_text import comparison_text, realignment_text, sweep_text, uncertainty_text
from fiberscope.results.diagnoses import Comparison, Diagnosis, RealignmentResult, Sweep, Uncertainty
from fiberscope.results.findings import CountResult
from fiberscope.results.plans import PlanResult
from fiberscope.results.symmetries import GroupResult, MapCheck, Result, ShortcutList


def to_text(result: Result) -> str:
    """The report that the command line prints."""
    match result:
        case CountResult():
            return audit_text(result)
        case PlanResult():
            return plan_text(result)
        case GroupResult():
            return group_text(result)
        case ShortcutList():
            return list_text(result)
        case MapCheck():
            return check_text(result)
        case Diagnosis():
            return diagnosis_text(result)
        case Comparison():
            return comparison_text(result)
        case RealignmentResult():
            return realignment_text(result)
        case Uncertainty():
            return uncertainty_text(result)
        case Sweep():
            return sweep_text(result)
    return twins_text(result)
