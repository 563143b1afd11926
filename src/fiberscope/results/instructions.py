"""Actions as instructions that someone can carry out. A fix's `summary` and the reports share this wording."""

import re
from collections import Counter
from collections.abc import Sequence

from fiberscope.results.fixes import Action
from fiberscope.results.numbers import Product
from fiberscope.util.phrases import names_text, plural, state_text

_LONGEST_STATE = 70
_MOST_CONCEPTS_OF_A_STATE = 24
_LONGEST_SUMMARY = 140
_MOST_ROWS = 12


def number_text(number: float | None) -> str:
    """A price or a number of annotations, which may have a fraction or be vast."""
    if isinstance(number, int):
        return str(Product.of(number)) if number else "0"
    return f"{number:,.6f}".rstrip("0").rstrip(".")


def counted_text(number: float | None, noun: str) -> str:
    return f"{number_text(number)} {noun if number == 1 else f'{noun}s'}"


def grouped(actions: Sequence[Action]) -> list[list[Action]]:
    """One list for each instruction. Neighbours make one if they annotate one example, or supervise concepts."""
    groups: list[list[Action]] = []
    for action in actions:
        last = groups[-1][-1] if groups else None
        if last and action.lever in ("cells", "concepts") and (action.lever, action.state) == (last.lever, last.state):
            groups[-1].append(action)
        else:
            groups.append([action])
    return groups


def instruction(group: Sequence[Action], has_data_file: bool, briefly: bool = False) -> str:
    """`briefly` names a row of a file by its number alone."""
    first = group[0]
    concepts = names_text(action.concept or "" for action in group)
    match first.lever:
        case "labels":
            return f"annotate {_example(first, has_data_file, briefly)}"
        case "cells":
            return f"annotate {concepts} in {_example(first, has_data_file, briefly)}"
        case "data":
            return f"collect {_example(first, has_data_file, briefly)}, with its task label only"
        case "concepts":
            return f"annotate {concepts} on every example"
        case "tasks":
            return f"add the task {first.name}: {first.rule}" if first.rule else f"add the task {first.name}"
        case "one_to_one":
            return "make the model one to one, as a reconstruction loss aims to"
    return f"use {first.name} heads"


def is_shortened(group: Sequence[Action], has_data_file: bool) -> bool:
    """Whether the instruction leaves out some of its concepts, or part of its example."""
    return re.search(r" and [\d,]+ more\b", instruction(group, has_data_file)) is not None


def summary(actions: Sequence[Action], has_data_file: bool) -> str:
    """In a line or two. It names the examples wherever they fit."""
    by_lever: dict[str, list[Action]] = {}
    for action in actions:
        by_lever.setdefault(action.lever, []).append(action)
    return "; ".join(_summary_of_lever(own, has_data_file) for own in by_lever.values()) or "nothing"


def summary_by_number(actions: Counter[str], examples_in_part: int, has_data_file: bool) -> str:
    """For so many actions of each lever, and so many examples that the lever `cells` annotates."""
    example = "data row" if has_data_file else "example"
    phrases = {
        "heads": "change the heads",
        "one_to_one": "make the model one to one",
        "labels": f"annotate {counted_text(actions['labels'], example)}",
        "cells": f"annotate {plural(actions['cells'], 'value')} in {plural(examples_in_part, example)}",
        "data": f"collect {plural(actions['data'], 'new example')}",
        "concepts": f"annotate {plural(actions['concepts'], 'concept')} on every example",
        "tasks": f"add {plural(actions['tasks'], 'task')}",
    }
    return "; ".join(phrase for lever, phrase in phrases.items() if actions[lever])


def _summary_of_lever(actions: list[Action], has_data_file: bool) -> str:
    lever, groups = actions[0].lever, grouped(actions)
    by_number = summary_by_number(Counter({lever: len(actions)}), len(groups), has_data_file)
    if len(groups) > _MOST_ROWS:
        return by_number
    rows = [group[0].data_row for group in groups]
    if has_data_file and all(rows) and len(groups) > 1:
        numbers = ", ".join(map(str, rows))
        what = "" if lever == "labels" else f"{plural(len(actions), 'value')} in "
        return f"annotate {what}data rows {numbers}"
    texts = [" and ".join(instruction(group, has_data_file, briefly=True) for group in groups)]
    if len(groups) > 1 and (states := _states_text(groups)):
        texts.insert(lever == "cells", f"{by_number}, with {states}")
    fitting = [text for text in texts if len(text) <= _LONGEST_SUMMARY]
    if fitting:
        return fitting[0]
    return texts[0] if len(groups) == 1 else by_number


def _states_text(groups: list[list[Action]]) -> str:
    """Such as `digit = (0, 1), (2, 3)`. Empty if there are no states, or no one heading fits them all."""
    states = [group[0].state for group in groups if group[0].state]
    if not states:
        return ""
    stems = {name.partition("[")[0] for name in states[0]}
    if len(stems) > 1 and any(state.keys() != states[0].keys() for state in states):
        return ""
    names = stems.pop() if len(stems) == 1 else f"({', '.join(states[0])})"
    values = (f"({', '.join(map(str, state.values()))})" for state in states)
    return f"{names} = {', '.join(values)}"


def _example(action: Action, has_data_file: bool, briefly: bool) -> str:
    state = state_text(action.state or {}, most=_MOST_CONCEPTS_OF_A_STATE)
    is_short = len(state) <= _LONGEST_STATE
    if action.data_row and has_data_file:
        row = f"data row {action.data_row:,}"
        return f"{row}, {state}" if is_short and not briefly else row
    if action.data_row and not is_short:
        return f"listed example {action.data_row:,}"
    return f"an example with {state}"
