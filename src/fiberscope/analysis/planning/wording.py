"""Outcomes and actions in the user's names."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import compress

import numpy as np

from fiberscope.analysis.planning.actions import Act, apply
from fiberscope.analysis.planning.outcome import Outcome
from fiberscope.analysis.planning.prices import as_number
from fiberscope.analysis.planning.setting import NO_ROW, Setting
from fiberscope.analysis.shortcuts.describing import describe, has_data_file
from fiberscope.engines.engine import Witness
from fiberscope.results.findings import Shortcut
from fiberscope.results.fixes import Action, Fix, ValuesByConcept
from fiberscope.results.instructions import summary, summary_by_number
from fiberscope.task.relabeling import Relabeling
from fiberscope.task.values import shown
from fiberscope.util import allowances
from fiberscope.util.arrays import as_rows
from fiberscope.util.clock import best_effort
from fiberscope.util.errors import OutOfTime, Stop

_MOST_LISTED = 1000  # actions of a fix that is one of several


def fix_of(setting: Setting, outcome: Outcome, most_listed: float = _MOST_LISTED) -> Fix:
    """The actions come in the outcome's order."""
    acts, has_plan = outcome.acts or [], outcome.acts is not None
    is_impossible = outcome.lower == math.inf
    actions = actions_of(setting, acts) if len(acts) <= most_listed else ()
    unlisted = outcome.unlisted + len(acts) - len(actions)
    in_a_file = has_data_file(setting.task)
    text = summary(actions, in_a_file) if has_plan else ""
    if unlisted:
        by_lever = Counter(act.lever for act in acts) + Counter(labels=outcome.unlisted)
        text = summary_by_number(by_lever, len({act.state for act in acts if act.lever == "cells"}), in_a_file)
    return Fix(
        actions=actions,
        cost=as_number(outcome.cost) if has_plan else None,
        priced_by=setting.prices.pricing,
        lower_bound=None if is_impossible else as_number(outcome.lower),
        optimal=has_plan and outcome.is_settled,
        possible=has_plan if has_plan or is_impossible else None,
        survivor=_described(setting, outcome.survivor) if is_impossible and outcome.survivor else None,
        concept_labels=_concept_labels(setting, acts, outcome.unlisted) if has_plan else None,
        unlisted_actions=unlisted,
        summary=text,
        has_data_file=in_a_file,
        stop=None if outcome.is_settled else _why_open(outcome),
    )


def in_order(setting: Setting, acts: Sequence[Act]) -> list[Act]:
    """Changes to the whole task first, then annotations in the order of the data, then states to collect."""
    keys = [
        (act.state is not None, act.lever == "data", row or 0, act.state or (), act.concept or 0)
        for act, row in zip(acts, _row_numbers(setting, acts), strict=True)
    ]
    return [acts[position] for position in sorted(range(len(acts)), key=keys.__getitem__)]


def actions_of(setting: Setting, acts: Sequence[Act]) -> tuple[Action, ...]:
    concepts = setting.task.concepts
    values = [list(map(shown, concept.values)) for concept in concepts]
    states = list({act.state for act in acts if act.state})
    described = {
        state: dict(compress(zip(concepts.names, map(list.__getitem__, values, state), strict=True), is_present))
        for state, is_present in zip(states, concepts.is_present(as_rows(states, len(concepts))).tolist(), strict=True)
    }
    return tuple(
        Action(
            lever=act.lever,
            price=as_number(act.price),
            state=described[act.state] if act.state else None,
            data_row=row,
            concept=None if act.concept is None else concepts.names[act.concept],
            name=act.label.name if act.label else act.heads,
            rule=act.label.source if act.label and isinstance(act.label.source, str) else None,
        )
        for act, row in zip(acts, _row_numbers(setting, acts), strict=True)
    )


def unobserved_values(setting: Setting, acts: Sequence[Act]) -> ValuesByConcept:
    """A value counts as observed for every concept that shares a head with one that takes it."""
    task = apply(setting.task, [act for act in acts if act.heads])
    taken = setting.support.values_taken([act.state for act in acts if act.lever == "data" and act.state])
    for head in task.architecture.heads:
        for sharing in zip(*head.slots, strict=True):
            together = np.any([taken[concept] for concept in sharing], axis=0)
            for concept in sharing:
                taken[concept] = together
    missing = {
        concept.name: tuple(map(shown, compress(concept.real_values, ~is_taken)))
        for concept, is_taken in zip(task.concepts, taken, strict=True)
        if not concept.known
    }
    return {name: values for name, values in missing.items() if values}


def _why_open(outcome: Outcome) -> Stop:
    """A search that records no cause never got its turn."""
    stop = outcome.stop or Stop.of("", OutOfTime())
    return stop._replace(work=(allowances.PLAN_SEARCH if outcome.acts is None else allowances.PLAN_PROOF).work)


def _described(setting: Setting, survivor: Relabeling) -> Shortcut:
    state = None
    with best_effort(allowances.SURVIVOR):
        state = survivor.moved_state(setting.support)
    return describe(setting.task, Witness(survivor, state))


def _concept_labels(setting: Setting, acts: Sequence[Act], unlisted: int) -> int:
    """The values of concepts that someone has to write down."""
    concepts = setting.task.concepts
    whole = as_rows([act.state for act in acts if act.lever == "labels" and act.state], len(concepts))
    in_whole_examples = int(concepts.is_predicted(whole).sum()) + unlisted * len(concepts.predicted)
    each = {"cells": 1, "concepts": setting.examples}
    return in_whole_examples + sum(each.get(act.lever, 0) for act in acts)


def _row_numbers(setting: Setting, acts: Sequence[Act]) -> list[int | None]:
    data = setting.task.data
    if data is None:
        return [None] * len(acts)
    states = list({act.state for act in acts if act.state})
    cheapest: dict[object, int] = dict(zip(states, setting.data_rows(states).tolist(), strict=True))
    rows = (cheapest.get(act.state, NO_ROW) if act.row is None else act.row for act in acts)
    return [None if row == NO_ROW else data.number_of(row) for row in rows]
