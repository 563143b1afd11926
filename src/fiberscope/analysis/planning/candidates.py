"""The tasks that a plan may add: the user's, or else simple ones."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

from fiberscope.logic.expressions.algebra import every, is_defined, negation
from fiberscope.logic.expressions.evaluate import holds
from fiberscope.logic.region import Region
from fiberscope.task.rules import Label
from fiberscope.task.support import Support
from fiberscope.task.task import Task
from fiberscope.task.values import shown
from fiberscope.util.errors import TaskError, located
from fiberscope.util.phrases import state_text

_MOST_PAIRS = 120
_MOST_TESTS = 12


def read_candidates(task: Task, given: Any) -> list[Label]:
    """`given` maps names to rules, or lists rules, each of which may start with `name =`."""
    if not isinstance(given, Mapping):
        rules = [given] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)
        named = [
            re.fullmatch(r"\s*(\w+)\s*=(?!=)(.*)", rule, re.S) if isinstance(rule, str) else None for rule in rules
        ]
        entries = [
            (match[1], match[2].strip()) if match else (f"task_{number}", rule)
            for number, (rule, match) in enumerate(zip(rules, named, strict=True), 1)
        ]
    else:
        entries = list(given.items())
    taken, labels = {*(label.name for label in task.labels), *task.concepts.names}, []
    for name, rule in entries:
        with located(f"the candidate {name}"):
            if name in taken:
                raise TaskError("a label, a concept or another candidate has this name")
            taken.add(name)
            labels.append(_label(task, str(name), rule))
    return labels


def refuse_undefined(task: Task, support: Support, label: Label) -> None:
    undefined = negation(every(map(is_defined, label.parts)))
    listed = support.rows[holds(undefined, support.rows)].tolist()
    if state := listed[0] if listed else Region(every([support.condition, undefined]), task.concepts.sizes).find():
        where = state_text(task.concepts.describe(state))
        raise TaskError(f"the candidate {label.name}: it is undefined on the observed state {where}")


def proposals(task: Task) -> list[Label]:
    """Report a concept, or compare two that have the same values; neighbours first where there are many."""
    concepts = task.concepts
    open_ = [number for number, size in enumerate(concepts.sizes) if size > 1]
    rules = [("report", concepts.names[number]) for number in open_ if number not in task.supervised_concepts]
    pairs = (
        (concepts[a], concepts[b]) for gap in range(1, len(open_)) for a, b in zip(open_, open_[gap:], strict=False)
    )
    for one, other in islice((pair for pair in pairs if pair[0].values == pair[1].values), _MOST_PAIRS):
        rules.append(("same", f"{one.name} == {other.name}"))
        if _are_numbers(one.values):
            rules += [("less", f"{one.name} < {other.name}"), ("more", f"{one.name} > {other.name}")]
    return [_named(task, kind, rule) for kind, rule in rules]


def simpler_than(task: Task, label: Label) -> Iterator[Label]:
    """For a proposal that reports a concept: yes-or-no questions about it."""
    if label.source in task.concepts.names:
        values = task.concepts[task.concepts.select(label.source)[0]].values
        if len(values) > 2:
            sign, asked = (">=", sorted(values)[1:]) if _are_numbers(values) else ("==", list(values))
            for value in asked[:: -(-len(asked) // _MOST_TESTS)]:
                yield _named(
                    task, "test", f"{label.source} {sign} {repr(value) if isinstance(value, str) else shown(value)}"
                )


def _are_numbers(values: Iterable[Any]) -> bool:
    return not any(isinstance(value, str) for value in values)


def _named(task: Task, kind: str, rule: str) -> Label:
    name = "_".join([kind, *re.findall(r"\w+", rule)])
    while name in (*(label.name for label in task.labels), *task.concepts.names):
        name += "_"
    return _label(task, name, rule)


def _label(task: Task, name: str, rule: Any) -> Label:
    return task.rules.label(name, rule)
