"""Actions and fixes in words."""

from collections.abc import Sequence
from itertools import groupby

from fiberscope.results.findings import Action, Fix
from fiberscope.results.numbers import Product
from fiberscope.task.heads import BETS
from fiberscope.util.phrases import names_text, state_text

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


def cost_text(fix: Fix) -> str:
    proof = (
        "proven minimal" if fix.optimal else f"not proven minimal; the least is {price_text(fix.lower_bound)} or more"
    )
    return f"cost {price_text(fix.cost)}, {proof}"


def caveats(fix: Fix) -> list[str]:
    levers = {action.lever: action.name for action in fix.actions}
    bets = [f"This holds only if {BETS[name][0]}."] if (name := levers.get("heads")) else []
    return bets + [text for lever, text in _CAVEATS.items() if lever in levers]
