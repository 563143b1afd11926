"""A ground program as a Boolean circuit over the values of variables.

A literal is the number of a gate, or its negative for the negation. Equal gates are made once.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Literal, NamedTuple

from fiberscope.util.errors import TaskError

MAX_GATES = 1_000_000

TRUE, FALSE = 1, -1


class CircuitGate(NamedTuple):
    kind: Literal["takes", "all", "any", "at_least"]
    inputs: tuple[int, ...] = ()
    numbers: tuple[int, ...] = ()  # for `takes`, a variable and a value; for `at_least`, the bound and the weights


class GroundCircuit:
    def __init__(self) -> None:
        self.gates = [CircuitGate("any"), CircuitGate("all")]  # number 0 has no negative, so it is never used
        self._numbers: dict[CircuitGate, int] = {}

    def takes(self, variable: int, value: int) -> int:
        return self._add(CircuitGate("takes", numbers=(variable, value)))

    def every(self, literals: Iterable[int]) -> int:
        return self._join("all", set(literals), TRUE)

    def some(self, literals: Iterable[int]) -> int:
        return self._join("any", set(literals), FALSE)

    def at_least(self, bound: int, weighted: Sequence[tuple[int, int]]) -> int:
        """Whether the weights, all positive, of the true literals reach the bound."""
        bound -= sum(weight for literal, weight in weighted if literal == TRUE)
        open_ones = sorted(pair for pair in weighted if abs(pair[0]) != TRUE)
        literals, weights = tuple(pair[0] for pair in open_ones), tuple(pair[1] for pair in open_ones)
        if bound <= 0:
            return TRUE
        if sum(weights) < bound:
            return FALSE
        if min(weights) >= bound:
            return self.some(literals)
        return self._add(CircuitGate("at_least", literals, (bound, *weights)))

    def any_body(self, bodies: Iterable[Collection[int]]) -> int:
        """Whether all the literals of some body hold.

        The bodies are factored as in a decision diagram, which shrinks a rule with many ground instances to few gates.
        """
        return self._factored([sorted(body, key=abs) for body in bodies if FALSE not in body], 0)

    def below(self, roots: Iterable[int]) -> list[int]:
        """The gates that these literals depend on, each after its inputs."""
        needed = set(map(abs, roots))
        for number in range(max(needed, default=0), 0, -1):
            if number in needed:
                needed.update(map(abs, self.gates[number].inputs))
        return sorted(needed)

    def _factored(self, bodies: Sequence[Sequence[int]], start: int) -> int:
        """As `any_body`, for the literals from `start` on."""
        if len(bodies) == 1:
            return self.every(bodies[0][start:])
        by_first = defaultdict(list)
        for body in bodies:
            if len(body) == start:
                return TRUE
            by_first[body[start]].append(body)
        by_rest = defaultdict(list)
        for first, own in by_first.items():
            by_rest[self._factored(own, start + 1)].append(first)
        return self.some(self.every([self.some(firsts), rest]) for rest, firsts in by_rest.items())

    def _join(self, kind: Literal["all", "any"], literals: set[int], neutral: int) -> int:
        literals.discard(neutral)
        if -neutral in literals or any(-literal in literals for literal in literals):
            return -neutral
        if len(literals) <= 1:
            return literals.pop() if literals else neutral
        return self._add(CircuitGate(kind, tuple(sorted(literals))))

    def _add(self, gate: CircuitGate) -> int:
        number = self._numbers.setdefault(gate, len(self.gates))
        if number == len(self.gates):
            if number > MAX_GATES:
                raise TaskError(f"the ground program has more than the limit of {MAX_GATES:,} gates")
            self.gates.append(gate)
        return number
