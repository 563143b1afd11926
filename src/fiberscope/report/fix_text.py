"""Actions and fixes in words."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from fiberscope.errors import listing
from fiberscope.phrases import names_text, plural, state_text
from fiberscope.results.findings import Action, Fix
from fiberscope.results.numbers import Product
from fiberscope.task.heads import BETS

_LONGEST_STATE = 70
_CAVEATS = {
    "tasks": "The rule of a new task must be known and right, and every example needs its label.",
    "one_to_one": "A reconstruction loss helps only if the decoder sees nothing of the input but the concepts.",
}


def price_text(price: float | None) -> str:
    if isinstance(price, int):
        return str(Product.of(price)) if price else "0"
    return f"{price:,.6f}".rstrip("0").rstrip(".")


def grouped(actions: Sequence[Action]) -> list[list[Action]]:
    """Neighbours that make one instruction: the cells of one state, or concepts to supervise."""
    runs = groupby(actions, key=lambda a: (a.lever, a.state) if a.lever in ("cells", "concepts") else id(a))
    return [list(run) for _, run in runs]


def action_text(actions: Sequence[Action], in_full: bool = True) -> str:
    """Of one group. Without `in_full`, a row of the data is given by its number alone."""
    first, concepts = actions[0], names_text(action.concept or "" for action in actions)
    state = state_text(first.state, most=24) if first.state else ""
    where = f"an example with {state}"
    if first.data_row:
        where = f"data row {first.data_row:,}" + f", {state}" * (in_full and len(state) <= _LONGEST_STATE)
    return {
        "labels": f"annotate {where}",
        "cells": f"annotate {concepts} in {where}",
        "data": f"collect {where}, with its task label only",
        "concepts": f"supervise {concepts} on every example",
        "tasks": f"add the task {first.name}" + (f": {first.rule}" if first.rule else ""),
        "one_to_one": "make the model one to one, as a reconstruction loss aims to",
        "heads": f"use {first.name} heads",
    }[first.lever]


def fix_summary(fix: Fix) -> str:
    if fix.unlisted_states:
        return f"annotate all {price_text(fix.unlisted_states)} observed states that have a second reading"
    groups, kinds = grouped(fix.actions), Counter(action.lever for action in fix.actions)
    if len(groups) <= 2 and len(text := " and ".join(action_text(group, False) for group in groups)) <= 100:
        return text or "nothing"
    rows = [action.data_row for action in fix.actions if action.lever == "labels"]
    states = len({tuple(action.state.values()) for action in fix.actions if action.lever == "cells" and action.state})
    phrases = {
        "labels": f"annotate {plural(len(rows), 'data row' if all(rows) else 'observed state')}",
        "cells": f"annotate {plural(kinds['cells'], 'cell')} in {plural(states, 'state')}",
        "data": f"collect {plural(kinds['data'], 'new state')}",
        "tasks": f"add {plural(kinds['tasks'], 'task')}",
    }
    whole = {group[0].lever: action_text(group) for group in groups if group[0].lever not in phrases}
    return listing((phrases | whole)[lever] for lever in kinds)


def cost_text(fix: Fix) -> str:
    proof = (
        "proven minimal"
        if fix.optimal
        else f"not proven minimal; no plan costs less than {price_text(fix.lower_bound)}"
    )
    return f"cost {price_text(fix.cost)}, {proof}"


def caveats(fix: Fix) -> list[str]:
    levers = {action.lever: action.name for action in fix.actions}
    bets = [f"This holds only if {BETS[name][0]}."] if (name := levers.get("heads")) else []
    return bets + [text for lever, text in _CAVEATS.items() if lever in levers]
