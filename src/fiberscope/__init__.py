"""Can a model get every label right while its concepts mean the wrong thing?

>>> import fiberscope
>>> fiberscope.count("addition_half").admissible
<Count 3>
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fiberscope.adapters.annotations import concepts_from_annotations as concepts_from_annotations
    from fiberscope.adapters.matrices import MatrixRule as MatrixRule
    from fiberscope.adapters.modules import ModuleRule as ModuleRule
    from fiberscope.auditing.counting import count as count
    from fiberscope.auditing.verbs import audit as audit
    from fiberscope.diagnosing.confidence import uncertainty as uncertainty
    from fiberscope.diagnosing.realigning import realign as realign
    from fiberscope.diagnosing.runs import compare_runs as compare_runs
    from fiberscope.diagnosing.verb import diagnose as diagnose
    from fiberscope.enumerating.verbs import check_map as check_map
    from fiberscope.enumerating.verbs import list_shortcuts as list_shortcuts
    from fiberscope.enumerating.verbs import sample_shortcuts as sample_shortcuts
    from fiberscope.enumerating.verbs import shortcuts as shortcuts
    from fiberscope.errors import OutOfReach as OutOfReach
    from fiberscope.errors import TaskError as TaskError
    from fiberscope.errors import WorkerError as WorkerError
    from fiberscope.exporting.dimacs import to_dimacs as to_dimacs
    from fiberscope.groups.verb import Group as Group
    from fiberscope.groups.verb import group as group
    from fiberscope.learn.likelihood import Likelihood as Likelihood
    from fiberscope.learn.twins import twins as twins
    from fiberscope.maps.map import Map as Map
    from fiberscope.pictures.plot import Plot as Plot
    from fiberscope.planning.verb import Plan as Plan
    from fiberscope.planning.verb import plan as plan
    from fiberscope.presenting.verbs import plots as plots
    from fiberscope.presenting.verbs import save_html as save_html
    from fiberscope.presenting.verbs import to_html as to_html
    from fiberscope.readers.drafting import draft as draft
    from fiberscope.readers.loading import load as load
    from fiberscope.readers.loading import tasks as tasks
    from fiberscope.readers.task_writer import save as save
    from fiberscope.report.json_report import to_json as to_json
    from fiberscope.report.rendering import to_text as to_text
    from fiberscope.results.audits import AuditResult as AuditResult
    from fiberscope.results.diagnoses import Diagnosis as Diagnosis
    from fiberscope.results.findings import CountResult as CountResult
    from fiberscope.results.findings import Shortcut as Shortcut
    from fiberscope.results.numbers import Count as Count
    from fiberscope.tables.table import TableSource as TableSource
    from fiberscope.task.task import Task as Task
    from fiberscope.testing import assert_identifiable as assert_identifiable

__version__ = "0.2.0"

# Names are imported on first use, so that the command line starts without NumPy.
_HOMES = {
    "AuditResult": "results.audits",
    "Count": "results.numbers",
    "CountResult": "results.findings",
    "Diagnosis": "results.diagnoses",
    "Group": "groups.verb",
    "Likelihood": "learn.likelihood",
    "Map": "maps.map",
    "MatrixRule": "adapters.matrices",
    "ModuleRule": "adapters.modules",
    "OutOfReach": "errors",
    "Plan": "planning.verb",
    "Plot": "pictures.plot",
    "Shortcut": "results.findings",
    "TableSource": "tables.table",
    "Task": "task.task",
    "TaskError": "errors",
    "WorkerError": "errors",
    "assert_identifiable": "testing",
    "audit": "auditing.verbs",
    "check_map": "enumerating.verbs",
    "compare_runs": "diagnosing.runs",
    "concepts_from_annotations": "adapters.annotations",
    "count": "auditing.counting",
    "diagnose": "diagnosing.verb",
    "draft": "readers.drafting",
    "group": "groups.verb",
    "list_shortcuts": "enumerating.verbs",
    "load": "readers.loading",
    "plan": "planning.verb",
    "plots": "presenting.verbs",
    "realign": "diagnosing.realigning",
    "sample_shortcuts": "enumerating.verbs",
    "save": "readers.task_writer",
    "save_html": "presenting.verbs",
    "shortcuts": "enumerating.verbs",
    "tasks": "readers.loading",
    "to_dimacs": "exporting.dimacs",
    "to_html": "presenting.verbs",
    "to_json": "report.json_report",
    "to_text": "report.rendering",
    "twins": "learn.twins",
    "uncertainty": "diagnosing.confidence",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'fiberscope' has no attribute {name!r}")
    return getattr(import_module(f"fiberscope.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
