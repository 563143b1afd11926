"""The points that each variable takes in some admissible map."""

from collections.abc import Collection, Sequence

from fiberscope.engines.per_head.search.cells import Solution
from fiberscope.engines.per_head.search.oracle import Oracle
from fiberscope.engines.per_head.symmetry.group import Group
from fiberscope.engines.per_head.symmetry.stabiliser import Stabiliser


class Possibilities:
    """`points` grows, and is final for the variables before `settled`. With `wiring`, only maps wired so count."""

    def __init__(self, oracle: Oracle, group: Group, wiring: Sequence[int] = ()) -> None:
        self._oracle, self._wiring = oracle, list(enumerate(wiring))
        self._stabiliser = Stabiliser(group.generators)
        for target in wiring:
            self._stabiliser.hold(target)
        self._orbits: dict[int, set[int]] = {}
        self.points: list[set[int]] = [set() for _ in oracle.problem.choices]
        self._candidates: Sequence[Collection[int]] = oracle.problem.choices
        self.settled = 0
        self.surprises: list[tuple[int, Solution]] = []  # maps that took a variable to a point not yet explained
        if all(source == target for source, target in self._wiring):
            self._record(oracle.problem.identity)

    def rule_out_all_but(self, points: Sequence[Collection[int]]) -> None:
        """For each variable, as is known from elsewhere."""
        self._candidates = [set(own).intersection(left) for own, left in zip(self._candidates, points, strict=True)]

    def complete(self) -> list[set[int]]:
        """May be interrupted and called again."""
        choices = self._candidates
        while self.settled < len(choices):
            variable, solution = self.settled, None
            known = [(variable, point) for point in choices[variable] if point in self.points[variable]]
            if len(known) < len(choices[variable]):
                solution = self._oracle.find(self._wiring, avoid=known)
            if solution is None:
                self.settled += 1
            else:
                self._record(solution)
                self.surprises.append((variable, solution))
        return self.points

    def at_most(self) -> list[list[int]]:
        """With every choice for the variables that are not settled. It needs a whole wiring."""
        problem = self._oracle.problem
        domains = [[target] for _, target in self._wiring]
        for head, target in self._wiring:
            for variable in problem.cells.variables_of(head):
                there = (point for point in problem.space.points_of(target) if point in self._candidates[variable])
                domains.append(sorted(self.points[variable] if variable < self.settled else there))
        return domains

    def _record(self, solution: Solution) -> None:
        for known, point in zip(self.points, solution.tolist(), strict=True):
            if point not in known:
                if point not in self._orbits:
                    orbit = set(self._stabiliser.orbit(point))
                    self._orbits |= dict.fromkeys(orbit, orbit)
                known |= self._orbits[point]
