"""Actions one after another, with the count after each: within a budget, or in the user's own order."""

import math
import os
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from random import Random
from typing import Any

import numpy as np

from fiberscope.analysis.planning.actions import MODEL_LEVERS, Act, apply, total_price
from fiberscope.analysis.planning.models import model_changes
from fiberscope.analysis.planning.prices import UNAVAILABLE
from fiberscope.analysis.planning.search import menu_for
from fiberscope.analysis.planning.setting import Setting
from fiberscope.engines.analysis import Analysis
from fiberscope.engines.per_head.engine import TableEngine
from fiberscope.engines.sampling import sampler_by_table
from fiberscope.logic.region import State
from fiberscope.results.numbers import Count
from fiberscope.task.concepts import BLANK
from fiberscope.task.data import DATA_ROW, read_annotated_rows, row_numbered
from fiberscope.task.support import observe
from fiberscope.task.tables.sources import as_table
from fiberscope.util.arrays import masks_as_rows
from fiberscope.util.clock import best_effort, check_time
from fiberscope.util.errors import TaskError, located
from fiberscope.util.phrases import state_text

_SHORTLIST = 24
_DRAWS = 64
_MOST_SAMPLED = 16
_SECONDS_PER_COUNT = 2.0

Step = tuple[list[Act], Count]  # the actions on one state make one step


def counted(setting: Setting, acts: Collection[Act], share: float = 1.0) -> Analysis:
    analysis = setting.applied(acts)
    with best_effort(share=share, seconds=_SECONDS_PER_COUNT):
        analysis.decide()
        analysis.count()
    return analysis


def spend(
    setting: Setting, levers: Sequence[str], budget: int, whole_plan: list[Act] | None, steps: list[Step]
) -> None:
    """Each step takes the action that removes most bits for its price; only those of `whole_plan`, if one is given."""
    taken: list[Act] = []
    current = counted(setting, taken, share=0.2)
    while not current.on_support.is_one:
        left = budget - total_price(taken)
        if whole_plan is None:
            options = _promising(setting, current, levers, taken, left)
        else:
            options = [act for act in whole_plan if act not in taken][:_SHORTLIST]
        tried = {}
        with best_effort(share=min(1, 2 * min((act.price for act in options), default=0) / max(left, 1) or 0.1)):
            for act in options:
                tried[act] = counted(setting, [*taken, act], share=0.5)
                if tried[act].on_support.is_one and act.price == min(other.price for other in options):
                    break
                check_time()
        before = current.on_support
        gains = {act: _bits_removed(before, after.on_support) / max(act.price, 1e-9) for act, after in tried.items()}
        if not gains or (whole_plan is None and before.exact and max(gains.values()) <= 0):
            return
        taken.append(max(gains, key=gains.__getitem__))
        current = tried[taken[-1]]
        steps.append(([taken[-1]], current.on_support))


def _bits_removed(before: Count, after: Count) -> float:
    """Where a count is not exact, its lower bound stands in for it."""
    removed = before.lower_log2 - after.lower_log2
    return round(removed, 9) if math.isfinite(removed) else float(after.lower != before.lower)


def _promising(setting: Setting, current: Analysis, levers: Sequence[str], taken: list[Act], left: int) -> list[Act]:
    """The affordable actions that remove most of some random shortcuts, and then most of the small ones."""
    current = Analysis(apply(setting.task, taken)) if taken else current
    current.settle()
    changes = [act for change in model_changes(Setting(current, setting.prices, None), levers) for act in change[:1]]
    changes = [act for act in dict.fromkeys(changes) if act.price <= left and all(a.lever != act.lever for a in taken)]
    if current.witness is None:
        return []
    menu = menu_for(Setting(current, setting.prices, setting.candidates), [x for x in levers if x not in MODEL_LEVERS])
    menu.learn(current, 0)
    drawn, rng = [], Random(0)
    with best_effort(share=0.1, seconds=_SECONDS_PER_COUNT / 4):
        if isinstance(current.engine, TableEngine):
            sampler = sampler_by_table(current.engine)
            for _ in range(_DRAWS):
                drawn.append(menu.removers(sampler.draw(rng)))
    prices = np.array(menu.prices, dtype=float)
    small = [core.items for core in menu.cores]
    share, many = (masks_as_rows(masks[:2000], len(prices)).sum(axis=0) for masks in (drawn, small))
    per_price = 1 / np.maximum(prices, 1e-9)
    order = np.lexsort([-many * per_price, np.log1p(-share / (len(drawn) + 1)) * per_price])
    useful = order[((share + many > 0) & (prices <= left))[order]].tolist()
    # Annotating for joint heads gains most on the states that the menu met first, so each lever gets its share.
    by_lever: dict[str, list[Act]] = {}
    for act in map(menu.act, useful[: 100 * _SHORTLIST]):
        by_lever.setdefault(act.lever, []).append(act)
    return [act for acts in by_lever.values() for act in acts[: max(8, _SHORTLIST // len(by_lever))]] + changes


def follow(setting: Setting, order: list[list[Act]], steps: list[Step]) -> None:
    """Counts never rise along annotations, so a stretch with equal counts at its ends needs no counting within."""
    counts = {0: counted(setting, [], share=0.2).on_support}

    def after(done: int) -> Count:
        if done not in counts:
            counts[done] = counted(setting, [act for acts in order[:done] for act in acts], share=0.2).on_support
        return counts[done]

    stretches = [(0, len(order))] if order else []
    while stretches:
        check_time()
        start, end = stretches.pop()
        if after(start).is_one:
            counts[end] = counts[start]
        if end - start == 1 or (after(start).exact and after(start) == after(end)):
            steps += [(acts, after(end)) for acts in order[start:end]]
        else:
            stretches += [((start + end) // 2, end), (start, (start + end) // 2)]


def sample_counts(setting: Setting, acts: Sequence[Act], counts: dict[int, Count]) -> None:
    """Add the counts after some of the actions. The widest gap is halved each time, so a time-out leaves a spread."""
    counted(setting, [], share=0.2)
    while len(counts) <= min(len(acts), _MOST_SAMPLED):
        check_time()
        start, end = max(pairwise(sorted(counts)), key=lambda gap: gap[1] - gap[0])
        middle = (start + end) // 2
        counts[middle] = counted(setting, acts[:middle], share=0.3).on_support


def read_order(setting: Setting, source: Any) -> list[list[Act]]:
    """Numbers of rows of the data, or states; a state with empty cells is annotated in part."""
    task, width = setting.task, len(setting.task.concepts)
    with located("the order"):
        entries = _annotations(setting, source)
        states = np.array([state for state, _ in entries], dtype=np.int32).reshape(-1, width)
        factors = setting.row_factors(states)
        order = []
        for (state, concepts), whole, cells in zip(
            entries, setting.prices.of("labels", factors).tolist(), setting.cell_prices(factors).tolist(), strict=True
        ):
            where = state_text(task.concepts.describe(state)) if state not in setting.support else None
            if where:
                raise TaskError(f"{where} is not an observed state, so it cannot be annotated")
            by_cell = [Act("cells", cells[concept], state, concept) for concept in concepts]
            order.append([Act("labels", whole, state)] if len(concepts) == width else by_cell)
        if any(act.price == UNAVAILABLE for acts in order for act in acts):
            raise TaskError("it has an action whose price is inf")
        return order


def _annotations(setting: Setting, source: Any) -> list[tuple[State, tuple[int, ...]]]:
    task = setting.task
    everything = tuple(range(len(task.concepts)))
    has_header = isinstance(source, str | os.PathLike | Mapping) or hasattr(source, "columns")
    source = source if has_header or not hasattr(source, "__iter__") else list(source)
    if isinstance(source, list) and all(isinstance(row, int | np.integer) for row in source):
        source, has_header = {DATA_ROW: source}, True
    if has_header:
        table = as_table(source, [], [DATA_ROW, *task.concepts.names])
        if DATA_ROW in table.columns and (task.concepts.encode(table, blanks=True) == BLANK).all():
            numbers = table.decode(DATA_ROW, lambda cell: row_numbered(cell, task.data))
            return [(tuple(row), everything) for row in (task.data.rows[numbers].tolist() if task.data else [])]
    entries = read_annotated_rows(source, task.concepts, task.labels, task.data)
    return [
        (
            observe(task.replaced(annotations=(entry,))).annotations[0].state if BLANK in entry.state else entry.state,
            entry.concepts,
        )
        for entry in entries
    ]
