"""The observed states of a task, in the form that suits their number."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, compress

import numpy as np

from fiberscope.logic.expressions.algebra import every, has_values, negation, some
from fiberscope.logic.expressions.evaluate import holds
from fiberscope.logic.expressions.expression import FALSE, TRUE, Expr, leaf
from fiberscope.logic.region import Region, State
from fiberscope.task.concepts import BLANK
from fiberscope.task.data import Annotation
from fiberscope.task.heads import Head
from fiberscope.task.sequences.lengths import Lengths, cut_to, steps_in
from fiberscope.task.sequences.traces import Traces
from fiberscope.task.task import Task
from fiberscope.util import allowances
from fiberscope.util.arrays import Array, as_rows, distinct_rows
from fiberscope.util.clock import best_effort
from fiberscope.util.errors import TaskError, located

_MOST_LISTED = 50_000
_SAMPLED = 256
_SHORT_LENGTHS = 4


@dataclass(frozen=True, eq=False)
class Support:
    """A state is observed when it meets `condition` or is one of `rows`, never both.

    The condition is TRUE on the full support, and FALSE when the rows are all there is.
    """

    region: Region
    rows: Array
    annotations: tuple[Annotation, ...]  # one for each annotated state
    lengths: tuple[Lengths, ...] = ()
    traces: Traces | None = None  # the condition as an automaton, which spares unrolling it for any length

    @property
    def condition(self) -> Expr:
        return self.region.condition

    @property
    def is_full(self) -> bool:
        return self.condition is TRUE

    @property
    def is_listed(self) -> bool:
        return self.condition is FALSE

    def as_list(self, most: int) -> "Support":
        """The same support with every state listed, if its condition holds on at most so many."""
        is_endless = any(lengths.is_unlimited for lengths in self.lengths)
        inside = None if self.is_listed or (is_endless and self.size_bounds[0] > most) else self.region.listed(most)
        if inside is None:
            return self
        return replace(
            self, region=Region(FALSE, self.region.sizes), rows=np.concatenate([self.rows, inside]), traces=None
        )

    def states(self) -> Iterator[State]:
        """Sequences that meet the condition come shortest first."""
        regions = self._regions_by_length() if self.lengths and not self.is_listed else [self.region]
        return chain(map(tuple, self.rows.tolist()), chain.from_iterable(regions))

    def _regions_by_length(self) -> Iterator[Region]:
        reached = TRUE  # some sequence has at least so many steps
        for steps in range(1, max(lengths.longest for lengths in self.lengths) + 1):
            goes_on = some(lengths.present()[steps] for lengths in self.lengths if steps < lengths.longest)
            yield Region(every([self.condition, reached, negation(goes_on)]), self.region.sizes)
            reached = goes_on

    def __contains__(self, state: State) -> bool:
        return state in self._listed or (not self.is_listed and holds(self.condition, as_rows([state], len(state)))[0])

    @cached_property
    def _listed(self) -> set[State]:
        return set(map(tuple, self.rows.tolist()))

    @cached_property
    def annotated_rows(self) -> Array:
        return as_rows([entry.state for entry in self.annotations], len(self.region.sizes))

    @cached_property
    def annotated_cells(self) -> Array:
        """For each of `annotated_rows`, a mask of its annotated concepts."""
        masks = np.zeros(self.annotated_rows.shape, dtype=bool)
        rows = np.repeat(np.arange(len(masks)), [len(entry.concepts) for entry in self.annotations])
        masks[rows, [concept for entry in self.annotations for concept in entry.concepts]] = True
        return masks

    def values_taken(self, further: Sequence[State] = ()) -> list[Array]:
        """For each concept, a mask of the values that it takes in an observed state or in one of these."""
        taken = self.region.values_taken()
        for mask, values in zip(taken, np.concatenate([self.rows, as_rows(further, len(taken))]).T, strict=True):
            mask[values] = True
        return taken

    @cached_property
    def as_condition(self) -> Expr:
        """Holds on every observed state, listed or not."""
        return some([self.condition, *(has_values(dict(enumerate(row)), self.region.sizes) for row in self._listed)])

    @cached_property
    def size_bounds(self) -> tuple[int, int]:
        """The fewest and the most observed states. They differ only if a hard condition cannot be counted in time."""
        states = math.prod(self.region.sizes)
        if self.is_full or self.is_listed:
            return (states, states) if self.is_full else (len(self.rows), len(self.rows))
        with best_effort(allowances.SUPPORT_SIZE):
            size = len(self.rows) + (self.traces.observed_count() if self.traces else self.region.size())
            return size, size
        return len(self.rows) + 1, states if len(self.rows) else states - 1

    @cached_property
    def examples(self) -> Array:
        """Every listed state, and a sample of the others."""
        if self.is_listed:
            return self.rows
        sample = self.traces.examples() if self.traces else self.region.sample(_SAMPLED)
        if self.lengths and not self.traces:  # nearly all states are long, and short ones make better examples
            shortened = np.concatenate([cut_to(sample, self.lengths, extra) for extra in range(_SHORT_LENGTHS)])
            sample = np.concatenate([distinct_rows(shortened[holds(self.condition, shortened)]), sample])
        return distinct_rows(np.concatenate([sample, self.annotated_rows, self.rows]))

    def free_states(self, head: Head) -> list[tuple[int, int]]:
        """For one head over sequences: the ways to read the states that are not observed, as powers to multiply."""
        (slot,) = head.slots
        touched = Counter(map(head.pattern_of, self.rows[:, slot].tolist()))
        for pattern in () if self.is_listed else head.patterns:
            ends = (
                leaf(member, [int(is_present)] * (size - 1) + [int(not is_present)])
                for member, size, is_present in compress(
                    zip(slot, head.shape, pattern, strict=True), head.can_be_absent
                )
            )
            touched[pattern] += Region(every([self.condition, *ends]), self.region.sizes).size()
        return head.choices_by_pattern(touched)


def observe(task: Task) -> Support:
    with located(task.source):
        sizes = task.concepts.sizes
        whole = as_rows([*task.extra_states, *(e.state for e in task.annotations if BLANK not in e.state)], len(sizes))
        region, rows = _states_of(task)
        rows = distinct_rows(np.concatenate([rows, whole[~holds(region.condition, whole)]]))
        if len(rows) == math.prod(sizes):
            region, rows = Region(TRUE, sizes), rows[:0]
        traces = Traces.of(task) if task.concepts.has_any_length and not task.data else None
        if not len(rows) and (not len(traces.examples()) if traces else region.find() is None):
            raise TaskError(f"{_why_empty(task)}, so the support is empty")
        annotated: dict[tuple[int, ...], Annotation] = {}
        for entry in task.annotations:
            if BLANK in entry.state:
                with located(f"[supervision]: {entry.place}"):
                    entry = replace(entry, state=_complete(entry, task, region, rows))
            if earlier := annotated.get(entry.state):
                entry = replace(entry, concepts=tuple(sorted({*entry.concepts, *earlier.concepts})))
            annotated[entry.state] = entry
        return Support(region, rows, tuple(annotated.values()), task.concepts.lengths, traces)


def _why_empty(task: Task) -> str:
    if task.where is None:
        return "[labels]: no state has a label"
    if task.examples == "true":
        return "[data] examples: no observed state makes every yes-or-no label true"
    return "[data] where: no labelled state meets it"


def _states_of(task: Task) -> tuple[Region, Array]:
    sizes = task.concepts.sizes
    if task.data:
        return Region(FALSE, sizes), task.data.rows
    condition = every([TRUE if task.where is None else task.where, task.has_label])
    no_rows = as_rows([], len(sizes))
    if not task.concepts.lengths and Region(negation(condition), sizes).find() is None:
        return Region(TRUE, sizes), no_rows
    region = Region(condition, sizes)
    rows = None if task.concepts.has_any_length else region.listed(_MOST_LISTED)
    if rows is not None and task.concepts.lengths:
        rows = rows[steps_in(rows, task.concepts.lengths).argsort(kind="stable")]
    return (region, no_rows) if rows is None else (Region(FALSE, sizes), rows)


def _complete(entry: Annotation, task: Task, region: Region, rows: Array) -> tuple[int, ...]:
    """The observed state that a row with empty cells stands for."""
    given = {member: entry.state[member] for member in entry.concepts}
    matches = [tuple(row) for row in rows[(rows[:, list(given)] == list(given.values())).all(axis=1)][:2].tolist()]
    found = region.find(given)
    if found is None and not matches:
        raise TaskError("no observed state has the values of this row")
    # Where each head sees only annotated concepts or none of them, any matching state pins the same cells.
    slots = (slot for head in task.architecture.heads for slot in head.slots)
    immaterial = not task.architecture.wired and all(len({member in given for member in slot}) == 1 for slot in slots)
    if not immaterial and (found is not None or len(matches) > 1):
        raise TaskError(
            f"the row has empty cells, so several observed states fit it, and with {task.architecture.name} heads "
            "it matters which one was annotated. Add a data_row column with the row's number in the data, "
            "or give the whole state under [supervision] cells"
        )
    return matches[0] if found is None else found
