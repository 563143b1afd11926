"""What a plan can do to a task."""

from collections.abc import Collection
from typing import NamedTuple

from fiberscope.logic.expressions.expression import Expr
from fiberscope.logic.region import State
from fiberscope.task.data import Annotation
from fiberscope.task.rules import Label
from fiberscope.task.task import Task

# Among plans of one price, earlier levers are preferred: they take less work, or assume less.
LEVERS = ("labels", "cells", "data", "concepts", "tasks", "one_to_one", "heads")
MODEL_LEVERS = ("one_to_one", "heads")


class Act(NamedTuple):
    """One action, in the engines' numbers."""

    lever: str
    price: int
    state: State | None = None
    concept: int | None = None
    label: Label | None = None
    heads: str | None = None

    def targets(self, task: Task) -> list[Expr]:
        """What it makes training see of every observed state."""
        if self.label:
            return list(self.label.parts)
        return [task.value_of(self.concept)] if self.lever == "concepts" and self.concept is not None else []


def total_price(acts: Collection[Act]) -> int:
    return sum(act.price for act in acts)


def apply(task: Task, acts: Collection[Act]) -> Task:
    """A fix is a function from task to task, so any plan is checked by applying it and counting again."""
    every_concept = tuple(range(len(task.concepts)))
    annotated: dict[State, tuple[int, ...]] = {}
    for act in acts:
        if act.state and act.lever != "data":
            concepts = every_concept if act.concept is None else (*annotated.get(act.state, ()), act.concept)
            annotated[act.state] = concepts if act.concept is None else tuple(sorted(set(concepts)))
        if act.heads:
            task = task.with_heads(act.heads)
    supervised = (act.concept for act in acts if act.lever == "concepts" and act.concept is not None)
    return task.replaced(
        annotations=(*task.annotations, *(Annotation(*entry, "the plan") for entry in annotated.items())),
        extra_states=(*task.extra_states, *(act.state for act in acts if act.lever == "data")),
        supervised_concepts=tuple(sorted({*task.supervised_concepts, *supervised})),
        labels=(*task.labels, *(act.label for act in acts if act.label)),
        one_to_one=task.one_to_one or any(act.lever == "one_to_one" for act in acts),
    )
