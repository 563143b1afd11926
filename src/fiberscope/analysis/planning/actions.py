"""What a plan can do to a task."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from fiberscope.logic.expressions.expression import Expr
from fiberscope.logic.region import State
from fiberscope.task.data import Annotation
from fiberscope.task.rules import Label
from fiberscope.task.task import Task
from fiberscope.util.errors import TaskError, suggestion

# Among plans of one price, earlier levers are preferred: they take less work, or assume less.
LEVERS = ("labels", "cells", "data", "concepts", "tasks", "one_to_one", "heads")
MODEL_LEVERS = ("one_to_one", "heads")
ANNOTATING_LEVERS = ("labels", "cells")  # on one example at a time


class Act(NamedTuple):
    """One action, in the engines' numbers."""

    lever: str
    price: int
    state: State | None = None
    concept: int | None = None
    label: Label | None = None
    heads: str | None = None
    row: int | None = None  # the position in the data, if it is not simply the cheapest row with the state

    def targets(self, task: Task) -> list[Expr]:
        """What it makes training see of every observed state."""
        if self.label:
            return list(self.label.parts)
        if self.lever == "concepts" and self.concept is not None:
            return [task.value_of(self.concept)]
        return []


def read_levers(using: str | Iterable[str]) -> tuple[str, ...]:
    """Names in any case, apart or joined by commas. They come back in the order of preference."""
    given = [using] if isinstance(using, str) or not isinstance(using, Iterable) else list(using)
    names = [name.strip().casefold().replace("-", "_") for name in ",".join(map(str, given)).split(",")]
    for name in names:
        if name not in LEVERS:
            raise TaskError(f"unknown lever {name!r}. {suggestion(name, LEVERS)}")
    return tuple(lever for lever in LEVERS if lever in names)


def total_price(acts: Collection[Act]) -> int:
    return sum(act.price for act in acts)


def apply(task: Task, acts: Collection[Act]) -> Task:
    """A fix is a function from task to task, so any plan is checked by applying it and counting again."""
    for act in acts:
        if act.heads:
            task = task.with_heads(act.heads)
    supervised = (act.concept for act in acts if act.lever == "concepts" and act.concept is not None)
    return task.replaced(
        annotations=(*task.annotations, *annotations_of(task, acts)),
        extra_states=(*task.extra_states, *(act.state for act in acts if act.lever == "data")),
        supervised_concepts=tuple(sorted({*task.supervised_concepts, *supervised})),
        labels=(*task.labels, *(act.label for act in acts if act.label)),
        one_to_one=task.one_to_one or any(act.lever == "one_to_one" for act in acts),
    )


def annotations_of(task: Task, acts: Iterable[Act]) -> list[Annotation]:
    """One for each state that the acts annotate."""
    every_concept = tuple(range(len(task.concepts)))
    annotated: dict[State, tuple[int, ...]] = {}
    for act in acts:
        if act.state is None or act.lever not in ANNOTATING_LEVERS:
            continue
        if act.concept is None:
            annotated[act.state] = every_concept
        else:
            annotated[act.state] = tuple(sorted({*annotated.get(act.state, ()), act.concept}))
    return [Annotation(state, concepts, "the plan") for state, concepts in annotated.items()]
