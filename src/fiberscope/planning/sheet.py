"""The sheet on which a plan's annotations are filled in."""

from collections.abc import Sequence

from fiberscope.errors import TaskError
from fiberscope.files import csv_text
from fiberscope.planning.actions import Act
from fiberscope.planning.setting import Setting
from fiberscope.task.concepts import BLANK
from fiberscope.task.data import DATA_ROW
from fiberscope.task.task import Task
from fiberscope.task.values import shown


def require_rows(task: Task) -> None:
    if not task.data:
        raise TaskError("a sheet names rows of the data, and this task lists none; give them with --data")


def sheet_text(setting: Setting, acts: Sequence[Act]) -> str:
    """It replaces the task's annotated rows when it is given back, so it starts with those."""
    task, names = setting.task, setting.task.concepts.names
    wanted: dict[tuple[int, ...], set[int]] = {}
    for act in acts:
        if act.state and act.lever != "data":
            wanted.setdefault(act.state, set()).update(range(len(names)) if act.concept is None else [act.concept])
    given = [entry for entry in task.annotations if entry.concepts]
    lines = []
    for entry, row in zip(
        given, setting.data_rows([[max(v, 0) for v in e.state] for e in given]).tolist(), strict=True
    ):
        row = -1 if BLANK in entry.state else row
        if row >= 0 or len(entry.concepts) + entry.state.count(BLANK) == len(names):
            values = (task.concepts[c].values[v] if c in entry.concepts else "" for c, v in enumerate(entry.state))
            lines.append([setting.row_number(row) or "", "", *map(shown, values)])
    for concepts, row in zip(wanted.values(), setting.data_rows(list(wanted)).tolist(), strict=True):
        asked = "all" if len(concepts) == len(names) else " ".join(names[concept] for concept in sorted(concepts))
        if row < 0:
            raise TaskError("the plan annotates a state that is in no row of the data, so a sheet cannot name it")
        lines.append([setting.row_number(row) or "", asked, *[""] * len(names)])
    title = next(name for name in ("fill_in", *(f"fill_in_{n}" for n in range(len(names)))) if name not in names)
    return csv_text([[DATA_ROW, title, *names], *lines])
