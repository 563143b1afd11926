"""A problem as clauses, to which the demands of observed states are added one at a time."""

from collections import defaultdict
from contextlib import suppress
from itertools import pairwise

from fiberscope.engines.per_head.search.cells import Solution
from fiberscope.engines.per_head.search.checker import Demand
from fiberscope.engines.per_head.search.problem import Problem
from fiberscope.engines.per_head.search.separation import Apart
from fiberscope.logic.cnf.clauses import Circuit
from fiberscope.logic.solvers.formula import ALWAYS, Formula
from fiberscope.util.clock import check_time
from fiberscope.util.errors import TooLarge


class Encoding:
    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self.formula = Formula()
        self.literals: list[dict[int, int]] = []  # for each variable, the literal of each of its choices
        for choices in problem.choices:
            check_time()
            self.literals.append(dict(zip(choices, self.formula.one_of(len(choices)), strict=True)))
        self._sources: list[list[int]] = [[] for _ in range(problem.heads)]
        for head in range(problem.heads):
            for target in problem.choices[head]:
                self._sources[target].append(head)
        self._outputs: dict[tuple[int, ...], list[int]] = {}
        self._meetings: dict[tuple[int, int], int] = {}
        self._added: set[tuple[object, ...]] = set()
        self._one_to_one(range(len(self.literals) if problem.cells.are_classes else problem.heads))
        if problem.is_wired:
            self._follow_wiring()
            self._order_blocks()

    def literal(self, variable: int, point: int) -> int:
        return self.literals[variable].get(point, -ALWAYS)

    def add(self, demand: Demand) -> bool:
        """False if the demand has no clause form that fits."""
        circuit = self._problem.space.circuit(demand.label, demand.value, exactly=self._problem.cells.are_classes)
        if circuit is None:
            return False
        feeds = {slot: self._feeding(slot, demand.variables) for slot in circuit.variables}
        key = (circuit, *feeds.values())
        if key not in self._added:
            circuit.copy_into(self.formula, {slot: self._output(slot, cells) for slot, cells in feeds.items()})
            self._added.add(key)
        return True

    def keep_apart(self, demand: Apart) -> None:
        if (demand,) not in self._added:
            self.formula.add([-self._alike(*pair) for pair in demand.pairs])
            self._added.add((demand,))

    def _alike(self, one: int, other: int) -> int:
        """A literal for "these two variables take the same point"."""
        if (one, other) not in self._meetings:
            (meet,) = self.formula.new_variables(1)
            for point, literal in self.literals[one].items():
                self.formula.add([-literal, -self.literal(other, point), meet])
                self.formula.add([-literal, self.literal(other, point), -meet])
            self._meetings[one, other] = meet
        return self._meetings[one, other]

    def add_equations(self) -> None:
        """Where the wiring is open, they hold only of the maps that leave every head in its place."""
        problem, space = self._problem, self._problem.space
        points = [space.points_of(space.head_of_point[point]) for point in problem.identity.tolist()]
        sizes = list(map(len, points))
        rewired = [-self.literal(head, head) for head in range(problem.heads) if self.literal(head, head) != ALWAYS]
        unless = [self.formula.any_of(rewired)] if rewired else []
        for condition in (condition for equations in problem.equations for condition in equations.conditions):
            if (condition,) not in self._added:
                with suppress(TooLarge):
                    inputs = {v: [self.literal(v, point) for point in points[v]] for v in condition.variables}
                    Circuit(condition, sizes).copy_into(self.formula, inputs, unless)
                self._added.add((condition,))

    def forbid(self, demand: Demand, solution: Solution) -> None:
        """Rule out only the image that this solution gives the demand's state."""
        self.formula.add([-self.literal(variable, solution[variable]) for variable in set(demand.variables)])

    def _feeding(self, slot: int, variables: tuple[int, ...]) -> tuple[int, ...]:
        """The cells of a state that can be read at this slot."""
        if self._problem.space.architecture.wired:
            return tuple(variables[source] for source in self._sources[slot])
        return (variables[slot],)

    def _output(self, slot: int, cells: tuple[int, ...]) -> list[int]:
        """A literal for each class that can be predicted at this slot."""
        space = self._problem.space
        points = space.points_of(space.head_of_slot[slot])
        if len(cells) == 1:
            return [self.literal(cells[0], point) for point in points]
        if (slot, *cells) not in self._outputs:
            self._outputs[slot, *cells] = outputs = self.formula.one_of(len(points))
            for point, output in zip(points, outputs, strict=True):
                causes = [self.literals[cell][point] for cell in cells if point in self.literals[cell]]
                self.formula.clauses += [[-cause, output] for cause in causes]
                self.formula.add([-output, *causes])
        return self._outputs[slot, *cells]

    def _one_to_one(self, variables: range) -> None:
        takers = defaultdict(list)
        for variable in variables:
            for point, literal in self.literals[variable].items():
                takers[point].append(literal)
        for literals in takers.values():
            check_time()
            self.formula.exactly_one(literals)

    def _follow_wiring(self) -> None:
        problem = self._problem
        for head in range(problem.heads):
            for target, wire in self.literals[head].items():
                check_time()
                for variable in problem.cells.variables_of(head):
                    choices = self.literals[variable]
                    there = [choices[point] for point in problem.space.points_of(target) if point in choices]
                    self.formula.clauses += [[-literal, wire] for literal in there]
                    self.formula.add([-wire, *there])

    def _order_blocks(self) -> None:
        for block in self._problem.blocks:
            for earlier, later in pairwise(block):
                check_time()
                earlier_is_taken = -ALWAYS
                for source in self._sources[later]:
                    self.formula.add([-self.literal(source, later), earlier_is_taken])
                    earlier_is_taken = self.formula.any_of([earlier_is_taken, self.literal(source, earlier)])
