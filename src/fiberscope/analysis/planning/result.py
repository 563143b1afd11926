"""What can be done with a plan."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from fiberscope.analysis.planning.actions import Act, apply
from fiberscope.analysis.planning.sheet import naming_columns, sheet_of
from fiberscope.results.plans import PlanResult
from fiberscope.task.tables.writing import write_table
from fiberscope.task.task import Task
from fiberscope.util.errors import TaskError
from fiberscope.util.files import FilePath


@dataclass(frozen=True, repr=False)
class Plan(PlanResult):
    _task: Task = field(compare=False)
    _acts: tuple[Act, ...] = field(compare=False)

    @property
    def repaired(self) -> Task:
        """The task as it will be once the actions are carried out."""
        self._require_actions()
        return apply(self._task, self._acts)

    def write_sheet(self, path: FilePath, *, columns: Sequence[str] | None = None, overwrite: bool = False) -> None:
        """Write the rows to annotate as a table, to be filled in and given back as `[supervision] file`.

        The end of the name says which format, such as .csv or .xlsx. `columns` of the data file are copied, so that
        annotators can find each example. By default they are those that differ from row to row, such as a case
        number or the name of an image.
        """
        naming = naming_columns(self._task, columns)
        self._require_actions()
        write_table(path, *sheet_of(self._task, self.actions, naming), overwrite)

    def _require_actions(self) -> None:
        if self.cost is None:
            raise TaskError("there is no plan to carry out")
        if self.unlisted_actions:
            raise TaskError("the plan is too long to write")
