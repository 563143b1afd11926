"""`group`, and the operations on its result."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from fiberscope.analysis.groups.causes import find_causes
from fiberscope.analysis.groups.description import Description
from fiberscope.analysis.groups.of_fibers import describe_fibers, describe_joint_group
from fiberscope.analysis.groups.of_tables import describe_tables
from fiberscope.engines.engine import wirings
from fiberscope.formats.loading import TaskSource, as_task
from fiberscope.logic.expressions.expression import TRUE
from fiberscope.results.numbers import Count, Product
from fiberscope.results.symmetries import GroupResult
from fiberscope.task.maps.map import Map, MapSource
from fiberscope.task.task import Heads, Task
from fiberscope.util import allowances
from fiberscope.util.clock import DEFAULT_TIME_LIMIT, best_effort, deadline, limited_to, until
from fiberscope.util.errors import OutOfTime, Stop, TaskError

MOST_ELEMENTS = 100_000


@dataclass(frozen=True, repr=False)
class Group(GroupResult):
    """The maps that can be undone and keep the label of every state. `map in group` tests one; `a & b` intersects."""

    _tasks: tuple[Task, ...] = field(compare=False)  # each by itself, since their definitions may clash in a copy

    @property
    def _knowledge(self) -> Task:
        return _knowledge_of(self._tasks)

    def __contains__(self, source: MapSource) -> bool:
        """Raises OutOfReach if that cannot be decided within the default time limit."""
        knowledge = self._knowledge
        relabeling = Map(knowledge, source).relabeling
        with limited_to(DEFAULT_TIME_LIMIT):
            return relabeling.is_permutation and relabeling.find_changed_label(knowledge.whole_label, TRUE) is None

    def __and__(self, other: "Group") -> "Group":
        return group(*self._tasks, *other._tasks) if isinstance(other, Group) else NotImplemented

    def elements(self) -> Iterator[Map]:
        """Every element of a small group, the identity first."""
        generators = [generator.map for generator in self.generators if generator.map]
        if not self.complete or (self.order.value or MOST_ELEMENTS + 1) > MOST_ELEMENTS:
            raise TaskError(f"a group of order {self.order} is too large to list; the limit is {MOST_ELEMENTS:,}")
        return _closure(Map(self._knowledge), generators)


def _knowledge_of(tasks: tuple[Task, ...]) -> Task:
    return tasks[0].knowledge_with(tasks[1:])


def _closure(identity: Map, generators: list[Map]) -> Iterator[Map]:
    found, seen = [identity], {identity}
    for element in found:
        yield element
        for following in (generator * element for generator in generators):
            if following not in seen:
                seen.add(following)
                found.append(following)


def group(
    task: TaskSource, *others: TaskSource, heads: Heads | None = None, time_limit: float = DEFAULT_TIME_LIMIT
) -> Group:
    """The symmetry group of a task; for several tasks over the same concepts, the symmetries that they share.

    It depends on the rules and the heads alone. It is not the verdict: see `count`.
    """
    end = deadline(time_limit)
    tasks = tuple(as_task(source, heads) for source in (task, *others))
    knowledge = _knowledge_of(tasks)
    architecture = knowledge.architecture
    every_order = Product.of_factorials((head.size, 1) for head in architecture.heads) * wirings(architecture)
    found, causes = Description(Count(Product(), every_order)), None
    with until(end):
        with best_effort(allowances.GROUP) as effort:
            (describe_joint_group if architecture.is_joint else describe_tables)(knowledge, found)
        if not architecture.is_joint:
            with best_effort(allowances.GROUP_FIBERS):
                describe_fibers(knowledge, found)
        causes = None if others else find_causes(tasks[0])
    stop = (effort.cause or Stop.of("", OutOfTime()))._replace(work=allowances.GROUP.work)
    return Group(
        task=knowledge.name,
        heads=architecture.declaration(knowledge.concepts),
        order=found.order,
        structure=found.structure,
        generators=tuple(found.generators),
        orbits=tuple(found.orbits),
        complete=found.complete,
        fibers=tuple(found.fibers),
        fiber_count=found.fiber_count,
        causes=causes,
        stop=None if found.order.exact else stop,
        _tasks=tasks,
    )
