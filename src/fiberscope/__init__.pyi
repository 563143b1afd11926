# The one list of public names. Type checkers read it, and so does `__init__.py`.

from .analysis.auditing.audit import audit as audit
from .analysis.auditing.count import count as count
from .analysis.groups.group import Group as Group
from .analysis.groups.group import group as group
from .analysis.planning.plan import Plan as Plan
from .analysis.planning.plan import plan as plan
from .analysis.shortcuts.shortcuts import check_map as check_map
from .analysis.shortcuts.shortcuts import list_shortcuts as list_shortcuts
from .analysis.shortcuts.shortcuts import sample_shortcuts as sample_shortcuts
from .analysis.shortcuts.shortcuts import shortcuts as shortcuts
from .formats.dimacs.writer import to_dimacs as to_dimacs
from .formats.loading import load as load
from .formats.loading import tasks as tasks
from .formats.task_files.drafting import draft as draft
from .formats.task_files.writer import save as save
from .models.diagnosis.confidence import uncertainty as uncertainty
from .models.diagnosis.diagnose import diagnose as diagnose
from .models.diagnosis.realigning import realign as realign
from .models.diagnosis.runs import compare_runs as compare_runs
from .models.likelihood.likelihood import Likelihood as Likelihood
from .models.likelihood.twins import twins as twins
from .report.json_report import to_json as to_json
from .report.pictures.plot import Plot as Plot
from .report.presenting import plots as plots
from .report.presenting import save_html as save_html
from .report.presenting import to_html as to_html
from .report.rendering import to_text as to_text
from .results.audits import AuditResult as AuditResult
from .results.diagnoses import Diagnosis as Diagnosis
from .results.findings import CountResult as CountResult
from .results.findings import Shortcut as Shortcut
from .results.numbers import Count as Count
from .task.adapters.annotations import concepts_from_annotations as concepts_from_annotations
from .task.adapters.matrices import MatrixRule as MatrixRule
from .task.adapters.modules import ModuleRule as ModuleRule
from .task.maps.map import Map as Map
from .task.tables.table import TableSource as TableSource
from .task.task import Task as Task
from .testing import assert_identifiable as assert_identifiable
from .util.errors import OutOfReach as OutOfReach
from .util.errors import Stop as Stop
from .util.errors import TaskError as TaskError
from .util.errors import WorkerError as WorkerError

__version__: str
