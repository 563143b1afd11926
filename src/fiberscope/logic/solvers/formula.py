"""A growing list of clauses. Every helper variable is a function of the others, so none adds models."""

from collections.abc import Sequence
from itertools import combinations

ALWAYS = 1  # a literal that is true in every model

_LARGEST_PAIRWISE = 12


class Formula:
    def __init__(self) -> None:
        self.variables = ALWAYS
        self.clauses: list[list[int]] = []
        self.shared: dict[tuple[object, ...], list[int]] = {}  # gates that are defined once and used by many

    def new_variables(self, count: int) -> list[int]:
        self.variables += count
        return list(range(self.variables - count + 1, self.variables + 1))

    def add(self, clause: Sequence[int]) -> None:
        if ALWAYS not in clause and not (len(clause) == 2 and clause[0] == -clause[1]):
            self.clauses.append([literal for literal in clause if literal != -ALWAYS] or [-ALWAYS])

    def one_of(self, count: int) -> list[int]:
        """New literals, of which exactly one is true."""
        if count == 1:
            return [ALWAYS]
        if count == 2:
            (variable,) = self.new_variables(1)
            return [-variable, variable]
        literals = self.new_variables(count)
        self.exactly_one(literals)
        return literals

    def exactly_one(self, literals: Sequence[int]) -> None:
        while len(literals) > _LARGEST_PAIRWISE:
            groups = [literals[start : start + 4] for start in range(0, len(literals), 4)]
            for group in groups:
                self._at_most_one(group)
            literals = [self.any_of(group) for group in groups]
        self._at_most_one(literals)
        self.add(literals)

    def any_of(self, literals: Sequence[int]) -> int:
        """A literal that is true when at least one of these is."""
        literals = [literal for literal in literals if literal != -ALWAYS]
        if len(literals) <= 1:
            return literals[0] if literals else -ALWAYS
        (result,) = self.new_variables(1)
        self.add([-result, *literals])
        self.clauses += [[-literal, result] for literal in literals]
        return result

    def _at_most_one(self, literals: Sequence[int]) -> None:
        self.clauses += [[-first, -second] for first, second in combinations(literals, 2)]
