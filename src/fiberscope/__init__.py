"""Can a model get every label right while its concepts mean the wrong thing?

>>> import fiberscope
>>> fiberscope.count("addition_half").admissible
<Count 3>
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fiberscope.analysis.auditing.audit import audit as audit
    from fiberscope.analysis.auditing.count import count as count
    from fiberscope.analysis.groups.group import Group as Group
    from fiberscope.analysis.groups.group import group as group
    from fiberscope.analysis.planning.plan import Plan as Plan
    from fiberscope.analysis.planning.plan import plan as plan
    from fiberscope.analysis.shortcuts.shortcuts import check_map as check_map
    from fiberscope.analysis.shortcuts.shortcuts import list_shortcuts as list_shortcuts
    from fiberscope.analysis.shortcuts.shortcuts import sample_shortcuts as sample_shortcuts
    from fiberscope.analysis.shortcuts.shortcuts import shortcuts as shortcuts
    from fiberscope.formats.dimacs.writer import to_dimacs as to_dimacs
    from fiberscope.formats.loading import load as load
    from fiberscope.formats.loading import tasks as tasks
    from fiberscope.formats.task_files.drafting import draft as draft
    from fiberscope.formats.task_files.writer import save as save
    from fiberscope.models.diagnosis.confidence import uncertainty as uncertainty
    from fiberscope.models.diagnosis.diagnose import diagnose as diagnose
    from fiberscope.models.diagnosis.realigning import realign as realign
    from fiberscope.models.diagnosis.runs import compare_runs as compare_runs
    from fiberscope.models.likelihood.likelihood import Likelihood as Likelihood
    from fiberscope.models.likelihood.twins import twins as twins
    from fiberscope.report.json_report import to_json as to_json
    from fiberscope.report.pictures.plot import Plot as Plot
    from fiberscope.report.presenting import plots as plots
    from fiberscope.report.presenting import save_html as save_html
    from fiberscope.report.presenting import to_html as to_html
    from fiberscope.report.rendering import to_text as to_text
    from fiberscope.results.audits import AuditResult as AuditResult
    from fiberscope.results.diagnoses import Diagnosis as Diagnosis
    from fiberscope.results.findings import CountResult as CountResult
    from fiberscope.results.findings import Shortcut as Shortcut
    from fiberscope.results.numbers import Count as Count
    from fiberscope.task.adapters.annotations import concepts_from_annotations as concepts_from_annotations
    from fiberscope.task.adapters.matrices import MatrixRule as MatrixRule
    from fiberscope.task.adapters.modules import ModuleRule as ModuleRule
    from fiberscope.task.maps.map import Map as Map
    from fiberscope.task.tables.table import TableSource as TableSource
    from fiberscope.task.task import Task as Task
    from fiberscope.testing import assert_identifiable as assert_identifiable
    from fiberscope.util.errors import OutOfReach as OutOfReach
    from fiberscope.util.errors import TaskError as TaskError
    from fiberscope.util.errors import WorkerError as WorkerError

__version__ = "0.2.0"

# Names are imported on first use, so that the command line starts without NumPy.
_HOMES = {
    "AuditResult": "results.audits",
    "Count": "results.numbers",
    "CountResult": "results.findings",
    "Diagnosis": "results.diagnoses",
    "Group": "analysis.groups.group",
    "Likelihood": "models.likelihood.likelihood",
    "Map": "task.maps.map",
    "MatrixRule": "task.adapters.matrices",
    "ModuleRule": "task.adapters.modules",
    "OutOfReach": "util.errors",
    "Plan": "analysis.planning.plan",
    "Plot": "report.pictures.plot",
    "Shortcut": "results.findings",
    "TableSource": "task.tables.table",
    "Task": "task.task",
    "TaskError": "util.errors",
    "WorkerError": "util.errors",
    "assert_identifiable": "testing",
    "audit": "analysis.auditing.audit",
    "check_map": "analysis.shortcuts.shortcuts",
    "compare_runs": "models.diagnosis.runs",
    "concepts_from_annotations": "task.adapters.annotations",
    "count": "analysis.auditing.count",
    "diagnose": "models.diagnosis.diagnose",
    "draft": "formats.task_files.drafting",
    "group": "analysis.groups.group",
    "list_shortcuts": "analysis.shortcuts.shortcuts",
    "load": "formats.loading",
    "plan": "analysis.planning.plan",
    "plots": "report.presenting",
    "realign": "models.diagnosis.realigning",
    "sample_shortcuts": "analysis.shortcuts.shortcuts",
    "save": "formats.task_files.writer",
    "save_html": "report.presenting",
    "shortcuts": "analysis.shortcuts.shortcuts",
    "tasks": "formats.loading",
    "to_dimacs": "formats.dimacs.writer",
    "to_html": "report.presenting",
    "to_json": "report.json_report",
    "to_text": "report.rendering",
    "twins": "models.likelihood.twins",
    "uncertainty": "models.diagnosis.confidence",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'fiberscope' has no attribute {name!r}")
    return getattr(import_module(f"fiberscope.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
