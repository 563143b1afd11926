"""Any result as text."""

from fiberscope.report.audit_text import audit_text
from fiberscope.report.group_text import group_text
from fiberscope.report.map_text import check_text, list_text, twins_text
from fiberscope.report.plan_text import plan_text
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
    return twins_text(result)
