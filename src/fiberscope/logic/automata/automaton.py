"""Deterministic automata with an output on each state (Moore machines). Symbols and states are numbers."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from fiberscope.logic.expressions import operators as ops
from fiberscope.logic.expressions.algebra import apply
from fiberscope.logic.expressions.expression import FALSE, Expr
from fiberscope.logic.expressions.operators import Operator, Value
from fiberscope.util.arrays import Array, group_rows
from fiberscope.util.errors import TaskError

MAX_STATES = 10_000
MAX_TRANSITIONS = 1_000_000

State = TypeVar("State", bound=Hashable)


@dataclass(frozen=True, eq=False)
class Automaton:
    """It starts in state 0, and every state is reachable. Nearer states have lower numbers."""

    following: Array  # for each state and symbol, the next state
    outputs: tuple[Value, ...]

    def __len__(self) -> int:
        return len(self.outputs)

    @property
    def symbols(self) -> int:
        return int(self.following.shape[1])

    @cached_property
    def table(self) -> list[list[int]]:
        return list(self.following.tolist())

    def minimal(self) -> "Automaton":
        """Moore's algorithm: split the states by output, then by where they lead, until nothing changes."""
        block, blocks = ops.number_values(self.outputs)[0], 0
        while blocks < block.max() + 1:
            blocks = int(block.max()) + 1
            first, block = group_rows(np.column_stack([block, block[self.following]]))
        table = block[self.following[first]].tolist()
        return explore(int(block[0]), table.__getitem__, lambda state: self.outputs[first[state]])

    def shortest_traces(self) -> list[tuple[int, ...]]:
        """For each state, a shortest trace that leads to it."""
        traces: dict[int, tuple[int, ...]] = {0: ()}
        queue = [0]
        for state in queue:
            for symbol, following in enumerate(self.table[state]):
                if following not in traces:
                    traces[following] = (*traces[state], symbol)
                    queue.append(following)
        return [traces[state] for state in range(len(self))]

    def unrolled(self, steps: Iterable[Expr]) -> Expr:
        """The output after these steps. A step that is `symbols`, one past the last symbol, is skipped."""
        state = FALSE
        for step in steps:
            state = apply(self._transition, [state, step])
        return apply(ops.lookup([[output] for output in self.outputs]), [state, FALSE])

    @cached_property
    def _transition(self) -> Operator:
        return ops.lookup([[*row, state] for state, row in enumerate(self.table)])


def explore(
    start: State, successors: Callable[[State], Iterable[State]], output: Callable[[State], Value]
) -> Automaton:
    """The automaton of the states that can be reached. `successors` gives the next state for each symbol."""
    states, number_of = [start], {start: 0}
    table = []
    for state in states:
        row = []
        for following in successors(state):
            if following not in number_of:
                number_of[following] = len(states)
                states.append(following)
            row.append(number_of[following])
        table.append(row)
        refuse_size(len(states), len(row))
    return Automaton(np.array(table), tuple(map(output, states)))


def product(automata: Sequence[Automaton], output: Callable[[tuple[Value, ...]], Value] = tuple) -> Automaton:
    """Runs them side by side. `output` combines their outputs."""

    def successors(states: tuple[int, ...]) -> Iterable[tuple[int, ...]]:
        return zip(*(automaton.table[state] for automaton, state in zip(automata, states, strict=True)), strict=True)

    def outputs(states: tuple[int, ...]) -> Value:
        return output(tuple(automaton.outputs[state] for automaton, state in zip(automata, states, strict=True)))

    return explore((0,) * len(automata), successors, outputs)


def refuse_size(states: int, symbols: int) -> None:
    if states > MAX_STATES or states * symbols > MAX_TRANSITIONS:
        raise TaskError(
            f"the automaton grows past the limit of {MAX_STATES:,} states or {MAX_TRANSITIONS:,} transitions"
        )
