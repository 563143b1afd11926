"""Annotations in the user's own order, with the count after each."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from fiberscope.analysis.planning.actions import Act
from fiberscope.analysis.planning.prices import UNAVAILABLE, has_header
from fiberscope.analysis.planning.setting import Setting
from fiberscope.analysis.planning.steps import Progress, counted
from fiberscope.engines.analysis import Analysis
from fiberscope.task.concepts import BLANK
from fiberscope.task.data import DATA_ROW, Annotation, read_annotated_rows, row_numbered
from fiberscope.task.support import observe
from fiberscope.task.tables.sources import as_table
from fiberscope.task.tables.table import TableLike
from fiberscope.task.task import Task
from fiberscope.util import allowances, log
from fiberscope.util.arrays import as_rows
from fiberscope.util.clock import check_time
from fiberscope.util.errors import TaskError, located
from fiberscope.util.phrases import state_text

_COUNTS_TO_SPARE_TIME_FOR = 3


def read_order(setting: Setting, source: TableLike) -> list[list[Act]]:
    """Numbers of rows of the data, or states; a state with empty cells is annotated in part."""
    concepts = setting.task.concepts
    with located("the order"):
        entries = _annotations(setting.task, source)
        states = as_rows([entry.state for entry in entries], len(concepts))
        state_prices = setting.state_prices("labels", states).tolist()
        cell_prices = setting.cell_prices(setting.row_factors(states)).tolist()
        is_predicted = concepts.is_predicted(states)
        order = []
        for number, entry in enumerate(entries):
            if entry.state not in setting.support:
                where = state_text(concepts.describe(entry.state))
                raise TaskError(f"{where} is not an observed state, so it cannot be annotated")
            annotated = [concept for concept in entry.concepts if is_predicted[number, concept]]
            if len(annotated) == is_predicted[number].sum():
                order.append([Act("labels", state_prices[number], entry.state)])
            else:
                order.append([Act("cells", cell_prices[number][own], entry.state, own) for own in annotated])
        if any(act.price == UNAVAILABLE for acts in order for act in acts):
            raise TaskError("it has an action whose price is inf")
        return order


def follow(setting: Setting, order: list[list[Act]], progress: Progress) -> None:
    """Counts never rise along annotations, so a stretch with equal counts at its ends needs no counting within."""
    after: dict[int, Analysis] = {0: setting.base}  # by the number of steps done
    stretches = [(0, len(order))] if order else []
    while stretches:
        check_time()
        start, end = stretches.pop()
        if after[start].on_support.is_one:
            after[end] = after[start]
        elif end not in after:
            allowance = allowances.STEP_COUNT.split(min(len(order) - start, _COUNTS_TO_SPARE_TIME_FOR))
            with log.routine():
                after[end] = counted(setting, [act for acts in order[:end] for act in acts], allowance)
        count = after[end].on_support
        if end - start == 1 or (count.exact and count == after[start].on_support):
            for acts in order[start:end]:
                progress.add(acts, count, after[end].stop)
            del after[start]
        else:
            middle = (start + end) // 2
            stretches += [(middle, end), (start, middle)]


def _annotations(task: Task, source: Any) -> list[Annotation]:
    if not has_header(source) and isinstance(source, Iterable):
        source = list(source)
        if all(isinstance(row, int | np.integer) for row in source):
            source = {DATA_ROW: source}
    if has_header(source):
        table = as_table(source, [], [DATA_ROW, *task.concepts.names])
        if DATA_ROW in table.columns and (task.concepts.encode(table, blanks=True) == BLANK).all():
            positions = table.decode(DATA_ROW, lambda cell: row_numbered(cell, task.data))
            states = task.data.rows[positions].tolist() if task.data else []
            return [Annotation(tuple(state), tuple(range(len(state))), "") for state in states]
    return [_completed(task, entry) for entry in read_annotated_rows(source, task.concepts, task.labels, task.data)]


def _completed(task: Task, entry: Annotation) -> Annotation:
    """With the observed state that a row with empty cells stands for."""
    if BLANK not in entry.state:
        return entry
    return observe(task.replaced(annotations=(entry,))).annotations[0]
