"""Outcomes and actions in the user's names."""

import math
from collections.abc import Sequence

import numpy as np

from fiberscope.clock import best_effort
from fiberscope.counting.engine import Witness
from fiberscope.describing.shortcuts import describe
from fiberscope.maps.map import Shown
from fiberscope.planning.actions import Act, apply
from fiberscope.planning.outcome import Outcome
from fiberscope.planning.prices import as_number
from fiberscope.planning.setting import Setting
from fiberscope.results.findings import Action, Fix
from fiberscope.task.values import shown


def fix_of(setting: Setting, outcome: Outcome) -> Fix:
    acts, is_impossible = in_order(setting, outcome.acts or []), outcome.lower == math.inf
    survivor = None
    if is_impossible and outcome.survivor:
        state = None
        with best_effort(seconds=1.0):
            state = outcome.survivor.moved_state(setting.support)
        survivor = describe(setting.task, Witness(outcome.survivor, state))
    return Fix(
        actions=actions_of(setting, acts),
        cost=None if outcome.acts is None else as_number(outcome.cost),
        lower_bound=None if is_impossible else as_number(outcome.lower),
        optimal=outcome.acts is not None and outcome.is_settled,
        possible=True if outcome.acts is not None else False if is_impossible else None,
        survivor=survivor,
        concept_labels=None if outcome.acts is None else concept_labels(setting, acts, outcome.unlisted),
        unlisted_states=outcome.unlisted,
    )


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
    rows = iter(setting.data_rows([act.state for act in acts if act.state]).tolist() if acts else ())
    return [(next(rows) + 1 or None) if act.state else None for act in acts]
