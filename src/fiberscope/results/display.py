"""What lets a result print itself, show in a notebook, and be illustrated later."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

from fiberscope.results.numbers import Count
from fiberscope.task.task import Task
from fiberscope.util import renderers

if TYPE_CHECKING:
    from fiberscope.results.symmetries import Fiber


# As the `metadata` of a field.
NOT_IN_JSON = {"json": "left out"}
AS_DIGITS = {"json": "digits"}  # a whole number that a JSON reader would round


class Displayed:
    """The base of every result. Its JSON has the public fields, and the properties that `json_properties` names."""

    json_properties: ClassVar[tuple[str, ...]] = ()

    def __str__(self) -> str:
        return renderers.installed["text"](self)

    def _repr_html_(self) -> str:
        return renderers.installed["html"](self)


@dataclass
class Background:
    """What only pictures need. It is filled step by step, so a time-out keeps what was found."""

    fibers: list["Fiber"] = field(default_factory=list)
    fiber_count: Count | None = None
    unobserved: frozenset[tuple[Any, ...]] | None = None  # of the fibers' states, if they are few
    annotation_levers: frozenset[str] = frozenset()
    counts_by_annotations: Mapping[int, Count] = field(default_factory=dict)


class Origin:
    """The task behind a result. A copy has none, since a task's functions need not survive pickling."""

    def __init__(self, task: Task | None = None) -> None:
        self.task = task
        self.backgrounds: dict[float, Background] = {}  # by the time that they were given

    def __reduce__(self) -> tuple[type["Origin"], tuple[()]]:
        return Origin, ()
