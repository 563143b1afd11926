"""The tasks that a plan may add: the user's, or else simple ones."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import TypeAlias, cast

from fiberscope.logic.expressions.algebra import every, is_defined, negation
from fiberscope.logic.expressions.evaluate import holds
from fiberscope.logic.region import Region
from fiberscope.task.concepts import Concept
from fiberscope.task.rules import Label
from fiberscope.task.sequences.any_length import settled
from fiberscope.task.support import Support
from fiberscope.task.task import Rule, Task
from fiberscope.task.values import shown
from fiberscope.util.errors import TaskError, located
from fiberscope.util.phrases import state_text

_MOST_PAIRS = 120
_MOST_TESTS = 12
_NAMED_RULE = re.compile(r"\s*(\w+)\s*=(?!=)(.*)", re.DOTALL)

Candidates: TypeAlias = Mapping[str, Rule] | Iterable[Rule] | Rule


def read_candidates(task: Task, given: Candidates) -> tuple[Task, list[Label]]:
    """`given` maps names to rules, or lists rules, each of which may start with `name =`.

    Where sequences have any length, a candidate may tell readings apart only on longer ones than the task has places
    for. The task that is returned has those places.
    """
    rules = list(_named_rules(given))
    if task.concepts.has_any_length:
        with_all = settled(task.replaced(labels=(*task.labels, *_labels(task, rules))))
        task = task.with_longest(max(own.longest for own in with_all.concepts.lengths))
    return task, _labels(task, rules)


def _labels(task: Task, rules: list[tuple[str, Rule]]) -> list[Label]:
    taken = _names_in_use(task)
    labels = []
    for name, rule in rules:
        with located(f"the candidate {name}"):
            if name in taken:
                raise TaskError("a label, a concept or another candidate has this name")
            taken.add(name)
            labels.append(task.rules.label(str(name), rule))
    return labels


def refuse_undefined(task: Task, support: Support, label: Label) -> None:
    undefined = negation(every(map(is_defined, label.parts)))
    listed = support.rows[holds(undefined, support.rows)].tolist()
    state = listed[0] if listed else Region(every([support.condition, undefined]), task.concepts.sizes).find()
    if state is not None:
        where = state_text(task.concepts.describe(state))
        raise TaskError(f"the candidate {label.name}: it is undefined on the observed state {where}")


def proposals(task: Task) -> list[Label]:
    """Report a concept, or compare two that have the same values; neighbours first where there are many."""
    # A step of a sequence is not in every example, so a rule about it would leave some without a label.
    varying = [n for n, concept in enumerate(task.concepts) if 1 < len(concept.real_values) == len(concept.values)]
    rules = [("report", task.concepts.names[number]) for number in varying if number not in task.supervised_concepts]
    for one, other in islice(_like_pairs([task.concepts[number] for number in varying]), _MOST_PAIRS):
        rules.append(("same", f"{one.name} == {other.name}"))
        if _are_numbers(one.values):
            rules += [("less", f"{one.name} < {other.name}"), ("more", f"{one.name} > {other.name}")]
    return [_proposal(task, kind, rule) for kind, rule in rules]


def simpler_than(task: Task, label: Label) -> Iterator[Label]:
    """For a proposal that reports a concept: yes-or-no questions about it, spread over its values."""
    if label.source not in task.concepts.names:
        return
    values = task.concepts[task.concepts.names.index(label.source)].values
    if len(values) <= 2:
        return
    if _are_numbers(values):
        questions = [f">= {shown(value)}" for value in sorted(values)[1:]]
    else:
        questions = [f"== {repr(value) if isinstance(value, str) else shown(value)}" for value in values]
    for question in questions[:: math.ceil(len(questions) / _MOST_TESTS)]:
        yield _proposal(task, "test", f"{label.source} {question}")


def _named_rules(given: Candidates) -> Iterator[tuple[str, Rule]]:
    if isinstance(given, Mapping):
        yield from cast("Mapping[str, Rule]", given).items()  # a lone dict holds names, and is never itself a rule
        return
    rules = [given] if isinstance(given, str) or not isinstance(given, Iterable) else given
    for number, rule in enumerate(rules, 1):
        if isinstance(rule, str) and (named := _NAMED_RULE.fullmatch(rule)):
            yield named[1], named[2].strip()
        else:
            yield f"task_{number}", rule


def _like_pairs(concepts: list[Concept]) -> Iterator[tuple[Concept, Concept]]:
    for gap in range(1, len(concepts)):
        for one, other in zip(concepts, concepts[gap:], strict=False):
            if one.values == other.values:
                yield one, other


def _are_numbers(values: Iterable[object]) -> bool:
    return not any(isinstance(value, str) for value in values)


def _names_in_use(task: Task) -> set[str]:
    return {*(label.name for label in task.labels), *task.concepts.names}


def _proposal(task: Task, kind: str, rule: str) -> Label:
    name, taken = "_".join([kind, *re.findall(r"\w+", rule)]), _names_in_use(task)
    while name in taken:
        name += "_"
    return task.rules.label(name, rule)
