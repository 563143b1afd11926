"""Outcomes and actions in the user's names."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from fiberscope.analysis.planning.actions import Act, apply
from fiberscope.analysis.planning.outcome import Outcome
from fiberscope.analysis.planning.prices import as_number
from fiberscope.analysis.planning.setting import Setting
from fiberscope.analysis.shortcuts.describing import describe
from fiberscope.engines.engine import Witness
from fiberscope.report.text.fix_text import action_text, grouped, price_text
from fiberscope.results.findings import Action, Fix
from fiberscope.task.maps.map import Shown
from fiberscope.task.values import shown
from fiberscope.util.clock import best_effort
from fiberscope.util.phrases import plural

_MOST_ROWS = 8
_LONGEST_SUMMARY = 100


def fix_of(setting: Setting, outcome: Outcome, most_listed: float = 1000) -> Fix:
    acts, is_impossible = outcome.acts or [], outcome.lower == math.inf
    actions = actions_of(setting, in_order(setting, acts)) if len(acts) <= most_listed else ()
    survivor = None
    if is_impossible and outcome.survivor:
        state = None
        with best_effort(seconds=1.0):
            state = outcome.survivor.moved_state(setting.support)
        survivor = describe(setting.task, Witness(outcome.survivor, state))
    return Fix(
        actions=actions,
        cost=None if outcome.acts is None else as_number(outcome.cost),
        lower_bound=None if is_impossible else as_number(outcome.lower),
        optimal=outcome.acts is not None and outcome.is_settled,
        possible=True if outcome.acts is not None else False if is_impossible else None,
        survivor=survivor,
        concept_labels=None if outcome.acts is None else concept_labels(setting, acts, outcome.unlisted),
        unlisted_actions=outcome.unlisted + len(acts) - len(actions),
        summary="" if outcome.acts is None else summary_of(setting, acts, actions, outcome.unlisted),
    )


def summary_of(setting: Setting, acts: Sequence[Act], actions: Sequence[Action], unlisted: int = 0) -> str:
    groups, kinds = grouped(actions), Counter(act.lever for act in acts) + Counter(labels=unlisted)
    if (
        len(groups) == len(kinds) <= 2
        and len(text := " and ".join(action_text(g, False) for g in groups)) <= _LONGEST_SUMMARY
    ):
        return text or "nothing"
    states = len({act.state for act in acts if act.lever == "cells"})
    what = "data row" if setting.task.data else "observed state"
    phrases = {
        "labels": f"annotate {price_text(kinds['labels'])} {what}{'s' * (kinds['labels'] > 1)}",
        "cells": f"annotate {plural(kinds['cells'], 'cell')} in {plural(states, what)}",
        "data": f"collect {plural(kinds['data'], 'new state')}",
        "concepts": f"supervise {plural(kinds['concepts'], 'concept')} on every example",
        "tasks": f"add {plural(kinds['tasks'], 'task')}",
    }
    rows = [action.data_row for action in actions if action.lever == "labels"]
    if all(rows) and 0 < len(rows) <= _MOST_ROWS:
        phrases["labels"] = f"annotate data row{'s' * (len(rows) > 1)} {', '.join(map(str, rows))}"
    if 0 < len(names := [action for action in actions if action.lever == "concepts"]) <= _MOST_ROWS / 2:
        phrases["concepts"] = action_text(names)
    changes = actions_of(setting, [act for act in acts if act.lever not in phrases])
    return "; ".join([*(action_text([change]) for change in changes), *(phrases[k] for k in phrases if kinds[k])])


def in_order(setting: Setting, acts: Sequence[Act]) -> list[Act]:
    """Changes to the whole task first, then states in the order of the data."""
    rows = _data_rows(setting, acts)
    keys = [
        (act.state is not None, act.lever == "data", row or 0, act.state or (), act.concept or 0)
        for act, row in zip(acts, rows, strict=True)
    ]
    return [acts[position] for position in sorted(range(len(acts)), key=keys.__getitem__)]


def actions_of(setting: Setting, acts: Sequence[Act]) -> tuple[Action, ...]:
    concepts = setting.task.concepts
    values = [list(map(shown, concept.values)) for concept in concepts]
    states = {
        state: dict(zip(concepts.names, map(list.__getitem__, values, state), strict=True))
        for state in {act.state for act in acts}
        if state
    }
    return tuple(
        Action(
            lever=act.lever,
            price=as_number(act.price),
            state=states[act.state] if act.state else None,
            data_row=row,
            concept=None if act.concept is None else concepts.names[act.concept],
            name=act.label.name if act.label else act.heads,
            rule=act.label.source if act.label and isinstance(act.label.source, str) else None,
        )
        for act, row in zip(acts, _data_rows(setting, acts), strict=True)
    )


def concept_labels(setting: Setting, acts: Sequence[Act], unlisted: int = 0) -> int:
    """The values that someone has to write down."""
    task = setting.task
    everywhere = len(task.data.rows) if task.data else setting.base.observed[1]
    each = {"labels": len(task.concepts), "cells": 1, "concepts": everywhere}
    return sum(each.get(act.lever, 0) for act in acts) + unlisted * each["labels"]


def unobserved_values(setting: Setting, acts: Sequence[Act]) -> dict[str, tuple[Shown, ...]]:
    """A value counts as observed for every concept that shares a head with one that takes it."""
    task = apply(setting.task, [act for act in acts if act.heads])
    taken = setting.support.values_taken([act.state for act in acts if act.lever == "data" and act.state])
    for head in task.architecture.heads:
        for sharing in zip(*head.slots, strict=True):
            together = np.any([taken[concept] for concept in sharing], axis=0)
            for concept in sharing:
                taken[concept] = together
    missing = ((concept, np.flatnonzero(~mask).tolist()) for concept, mask in zip(task.concepts, taken, strict=True))
    return {concept.name: tuple(shown(concept.values[v]) for v in values) for concept, values in missing if values}


def _data_rows(setting: Setting, acts: Sequence[Act]) -> list[int | None]:
    states = list({act.state for act in acts if act.state})
    numbers: dict[object, int | None] = dict(
        zip(states, map(setting.row_number, setting.data_rows(states).tolist()), strict=True)
    )
    return [numbers.get(act.state) for act in acts]
