"""A task whose rules are all automata over one sequence, seen as one automaton.

A map keeps every label when the automaton and its relabelled copy, run side by side, never disagree. That product is
finite, so a breadth-first search of it decides for traces of any length, and ends on a shortest one that refutes.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from fiberscope.logic.automata.automaton import Automaton, explore, product
from fiberscope.logic.expressions.evaluate import evaluate, holds
from fiberscope.logic.expressions.expression import TRUE
from fiberscope.logic.expressions.operators import UNDEFINED, Value, keeps
from fiberscope.task.sequences.lengths import Lengths
from fiberscope.task.sequences.temporal import TemporalRule
from fiberscope.util.arrays import Array, all_states
from fiberscope.util.clock import check_time
from fiberscope.util.errors import TaskError

if TYPE_CHECKING:
    from fiberscope.task.task import Task

_MOST_SHOWN = 50

Values = tuple[int, ...]


class Traces:
    """The output of `automaton` is a trace's label and whether it is observed; None if it has no label."""

    def __init__(self, task: "Task", rules: Iterable[TemporalRule]) -> None:
        (self.lengths,) = task.concepts.lengths
        self.values = all_states(self.lengths.absent)  # for each symbol, the value of each array
        shortest, symbols = self.lengths.shortest, len(self.values)
        counter = explore(0, lambda steps: [min(steps + 1, shortest)] * symbols, lambda steps: steps)
        whole = product([counter, *(rule.over(self.lengths.arrays, task.concepts) for rule in rules)])
        # The rules see only the outputs of the automata, so one trace for each combination of those tells the labels.
        shortest_with: dict[Value, tuple[int, ...]] = {}
        for trace, output in zip(whole.shortest_traces(), whole.outputs, strict=True):
            shortest_with.setdefault(output, trace)
        output_for = dict(zip(shortest_with, self._outputs(task, list(shortest_with.values())), strict=True))
        self.automaton = Automaton(whole.following, tuple(map(output_for.get, whole.outputs))).minimal()
        self.is_total = task.observes_every_state
        self._state_count = task.concepts.state_count
        self.most_steps = math.inf if self.lengths.is_unlimited else self.lengths.longest
        self._serves: dict[tuple[int, int], bool] = {}

    @staticmethod
    def of(task: "Task") -> "Traces | None":
        """None unless one head reads every step of the only sequence, and the rules see it through automata alone."""
        if len(task.concepts.lengths) != 1 or len(task.architecture.heads) != 1 or not task.labels:
            return None
        (lengths,), (head,) = task.concepts.lengths, task.architecture.heads
        rules = [reader for reader in task.readers if isinstance(reader, TemporalRule)]
        if (
            len(rules) < len(task.readers)
            or task.distinguished
            or head.slots != tuple(zip(*lengths.members, strict=True))
        ):
            return None
        try:
            return Traces(task, rules)
        except TaskError:  # the product is past the limit; the unrolled rules serve instead
            return None

    def _outputs(self, task: "Task", traces: Sequence[Sequence[int]]) -> list[Value]:
        """A trace over the longest length is cut. No search goes that far, so its output does not matter."""
        task = task.with_longest(max(map(len, traces)))
        (lengths,) = task.concepts.lengths
        rows = _rows([trace[: lengths.longest] for trace in traces], lengths, self.values)
        columns, is_inside = evaluate(task.label_parts, rows), holds(TRUE if task.where is None else task.where, rows)
        labels = (tuple(column.at(row) for column in columns) for row in range(len(rows)))
        return [
            None if UNDEFINED in label else (label, seen)
            for label, seen in zip(labels, is_inside.tolist(), strict=True)
        ]

    def row(self, trace: Sequence[int] | None) -> Array | None:
        """The trace as a state of the task, if there is one and it has places enough."""
        if trace is None or len(trace) > self.lengths.longest:
            return None
        return np.asarray(_rows([trace], self.lengths, self.values)[0])

    def refutation(self, readings: Collection[tuple[int, int]], unobserved_too: bool = False) -> tuple[int, ...] | None:
        """A shortest observed trace that changes its label. `readings` pairs symbols with what they are read as.

        Only traces of the paired symbols are searched, so a part of a map can be tested.
        """
        table, outputs = self.automaton.table, self.automaton.outputs
        came_from: dict[tuple[int, int], tuple[tuple[int, int], int] | None] = {(0, 0): None}
        frontier, steps = [(0, 0)], 0
        while frontier and steps < self.most_steps:
            check_time()
            reached, steps = [], steps + 1
            for pair in frontier:
                true_row, read_row = table[pair[0]], table[pair[1]]
                for symbol, image in readings:
                    following = true_row[symbol], read_row[image]
                    if following in came_from:
                        continue
                    came_from[following] = pair, symbol
                    output = outputs[following[0]]
                    if output and (output[1] or unobserved_too) and not self._keeps_label(*following):
                        return _trace_to(following, came_from)
                    reached.append(following)
            frontier = reached
        return None

    def changed_by(self, moves: Mapping[Values, Values], unobserved_too: bool = False) -> Array | None:
        """As `refutation`, for the moves of the head. The state is None only if there is no such trace."""
        cells = list(map(tuple, self.values.tolist()))
        symbol_of = {cell: symbol for symbol, cell in enumerate(cells)}
        trace = self.refutation([(symbol_of[cell], symbol_of[moves.get(cell, cell)]) for cell in cells], unobserved_too)
        if trace and len(trace) > self.lengths.longest:
            raise AssertionError("a task has too few places for a shortest refutation")
        return self.row(trace)

    def showing(self, symbol: int) -> tuple[int, ...] | None:
        """A shortest observed trace in which this symbol occurs."""
        table, outputs = self.automaton.table, self.automaton.outputs
        traces: dict[tuple[int, bool], tuple[int, ...]] = {(0, False): ()}
        queue = list(traces)
        for state, is_shown in queue:
            trace = traces[state, is_shown]
            if is_shown and outputs[state] and outputs[state][1]:
                return trace
            for step, following in enumerate(table[state] if len(trace) < self.most_steps else ()):
                if (key := (following, is_shown or step == symbol)) not in traces:
                    traces[key] = (*trace, step)
                    queue.append(key)
        return None

    def examples(self) -> Array:
        """Short observed traces that end in different states, or show different symbols."""
        pairs = zip(self.automaton.shortest_traces(), self.automaton.outputs, strict=True)
        traces = [trace for trace, output in pairs if output and output[1]][:_MOST_SHOWN]
        traces += filter(None, map(self.showing, range(min(len(self.values), _MOST_SHOWN))))
        fitting = [trace for trace in dict.fromkeys(traces) if len(trace) <= self.lengths.longest]
        return _rows(fitting, self.lengths, self.values)

    def observed_count(self) -> int:
        """The observed traces that the task has places for."""
        if self.is_total:
            return self._state_count
        edges = [Counter(row).items() for row in self.automaton.table]
        ends = [state for state, output in enumerate(self.automaton.outputs) if output and output[1]]
        traces, total = Counter([0]), 0
        for _ in range(self.lengths.longest):
            check_time()
            before, traces = traces, Counter()
            for state, count in before.items():
                for following, symbols in edges[state]:
                    traces[following] += count * symbols
            total += sum(traces[state] for state in ends)
        return total

    def _keeps_label(self, true: int, read: int) -> bool:
        if (true, read) not in self._serves:
            own, other = self.automaton.outputs[true], self.automaton.outputs[read]
            self._serves[true, read] = other is not None and all(map(keeps, own[0], other[0]))
        return self._serves[true, read]


def _rows(traces: Sequence[Sequence[int]], lengths: Lengths, values: Array) -> Array:
    rows = np.zeros((len(traces), len(lengths.arrays) * lengths.longest), dtype=np.int32)
    for array, members in enumerate(lengths.members):
        rows[:, members] = lengths.absent[array]
        for row, trace in zip(rows, traces, strict=True):
            row[list(members[: len(trace)])] = values[list(trace), array]
    return rows


def _trace_to(
    pair: tuple[int, int], came_from: dict[tuple[int, int], tuple[tuple[int, int], int] | None]
) -> tuple[int, ...]:
    backwards = []
    while step := came_from[pair]:
        pair, symbol = step
        backwards.append(symbol)
    return tuple(reversed(backwards))
