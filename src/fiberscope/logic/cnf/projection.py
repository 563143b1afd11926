"""Says, without its helper variables, when a formula in CNF can be satisfied.

Most helpers come from an encoding (Tseitin's, a counter, a selector for each case), and the clauses say what value is
best for each. Such a helper becomes a definition, so that the result is no larger than the formula. The others are
eliminated, a connected group at a time, by counterexample-guided refinement with two SAT solvers.
"""

from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fiberscope.util.arrays import connected_components
from fiberscope.util.errors import TooLarge

_MOST_ROUNDS = 10_000
_MOST_PROPAGATIONS = 20_000_000
_REMEDY = "list more variables in the projection, or write the rule in a task file"

Clause = tuple[int, ...]


@dataclass(frozen=True)
class Projected:
    """`definitions` gives a literal of a helper the truth value of some clauses, over shown and earlier variables."""

    definitions: dict[int, list[Clause]]
    clauses: list[Clause]


def project(clauses: Iterable[Sequence[int]], shown: Collection[int]) -> Projected:
    tidy = dict.fromkeys(tuple(dict.fromkeys(clause)) for clause in clauses)
    search = _Definitions([clause for clause in tidy if len(set(map(abs, clause))) == len(clause)], shown)
    search.run()
    left = list(search.clauses.values())
    kept = [clause for clause in left if search.known.issuperset(map(abs, clause))]
    refinement = _Refinement(search.known)
    for group in _groups(left, search.known):
        kept += refinement.eliminate(group)
    return Projected(search.definitions, kept)


class _Definitions:
    """Take a literal of a helper, and the clauses that its truth would leave to their other literals.

    Making it true wherever those hold without it loses no solution in two cases: if they are all the clauses that it
    could break, or if wherever they hold another clause needs it. Both ask that their other variables be known.
    """

    def __init__(self, clauses: list[Clause], shown: Collection[int]) -> None:
        self.clauses, self.known = dict(enumerate(clauses)), set(shown)
        self.definitions: dict[int, list[Clause]] = {}
        self._holding: dict[int, set[int]] = defaultdict(set)  # the numbers of the clauses that have each literal
        self._unknown = [sum(abs(literal) not in self.known for literal in clause) for clause in clauses]
        for number, clause in self.clauses.items():
            for literal in clause:
                self._holding[literal].add(number)

    def run(self) -> None:
        waiting = deque(sorted({abs(literal) for literal in self._holding} - self.known))
        is_waiting = set(waiting)
        while waiting:
            is_waiting.remove(helper := waiting.popleft())
            for neighbour in sorted(self._define(helper) - self.known - is_waiting):
                waiting.append(neighbour)
                is_waiting.add(neighbour)

    def _define(self, helper: int) -> set[int]:
        """Defines it if that is possible now. Returns the variables for which that may have become possible."""
        ready = {
            literal: sorted(number for number in self._holding[literal] if self._unknown[number] == 1)
            for literal in (helper, -helper)
        }
        rests = {literal: [_without(self.clauses[number], literal) for number in ready[literal]] for literal in ready}
        complete = [literal for literal in ready if len(ready[-literal]) == len(self._holding[-literal])]
        if not complete and not _exclude_each_other(*rests.values()):
            return set()
        literal = min(complete or ready, key=lambda literal: len(rests[-literal]))
        self.definitions[literal] = rests[-literal]
        self.known.add(helper)
        touched = self._holding[helper] | self._holding[-helper]
        changed = {abs(other) for number in touched if self._unknown[number] == 2 for other in self.clauses[number]}
        for number in touched:
            self._unknown[number] -= 1
        for number in ready[-literal]:  # they hold by the definition
            self._drop(number)
        for number in ready[literal]:
            if all(any(-other in rest for other in self.clauses[number]) for rest in rests[-literal]):
                self._drop(number)  # so does one that cannot fail together with any of those
        if not rests[-literal]:  # it is always true, and its clauses no longer bind their other helpers
            for number in sorted(self._holding[literal]):
                changed.update(map(abs, self._drop(number)))
        return changed

    def _drop(self, number: int) -> Clause:
        for literal in self.clauses[number]:
            self._holding[literal].remove(number)
        return self.clauses.pop(number)


def _without(clause: Clause, literal: int) -> Clause:
    return tuple(other for other in clause if other != literal)


def _exclude_each_other(first: list[Clause], second: list[Clause]) -> bool:
    """Whether it is quickly shown that the two lists of clauses cannot both hold."""
    if not all([*first, *second]):
        return True
    if not first or not second:
        return False
    with _solver(_renumbered([*first, *second])[0]) as solver:
        solver.conf_budget(1000)
        return solver.solve_limited(expect_interrupt=True) is False


def _groups(clauses: list[Clause], known: set[int]) -> Iterable[list[Clause]]:
    """The clauses that still have helpers, in groups that share none."""
    helpers = {clause: own for clause in clauses if (own := [abs(x) for x in clause if abs(x) not in known])}
    links = np.array([(own[0], other) for own in helpers.values() for other in own], dtype=np.intp).reshape(-1, 2)
    component = connected_components(int(links.max(initial=0)) + 1, *links.T)
    groups = defaultdict(list)
    for clause, own in helpers.items():
        groups[component[own[0]]].append(clause)
    return groups.values()


class _Refinement:
    """One solver proposes values of the known variables that are not yet accounted for, and the other tries them.

    A failure gives a clause of the result. A success gives values of the helpers, and accounts for all that they suit.
    """

    def __init__(self, known: set[int]) -> None:
        self._known, self._rounds, self._propagations = known, _MOST_ROUNDS, _MOST_PROPAGATIONS

    def eliminate(self, group: list[Clause]) -> list[Clause]:
        clauses, variables = _renumbered(group)
        outer = {number for number, variable in enumerate(variables, 1) if variable in self._known}
        rests = {tuple(literal for literal in clause if abs(literal) in outer) for clause in clauses}
        fails = {rest: number for number, rest in enumerate(sorted(rests), len(variables) + 1)}
        inner = [
            ({x for x in c if abs(x) not in outer}, fails[tuple(x for x in c if abs(x) in outer)]) for c in clauses
        ]
        learnt: list[Clause] = []
        with _solver(clauses) as trier, _solver([-fails[rest], -x] for rest in fails for x in rest) as proposer:
            while self._solve(proposer, []):
                if self._solve(trier, [literal for literal in proposer.get_model() or () if abs(literal) in outer]):
                    true = set(trier.get_model())
                    excluded = {flag for helpers, flag in inner if true.isdisjoint(helpers)}
                    self._propagations -= len(inner)
                else:
                    excluded = {-literal for literal in self._shrunk(trier)}
                    learnt.append(
                        tuple(variables[abs(x) - 1] * (1 if x > 0 else -1) for x in sorted(excluded, key=abs))
                    )
                if not excluded:
                    break
                proposer.add_clause(sorted(excluded))
                self._rounds -= 1
        return learnt

    def _shrunk(self, solver: Any) -> list[int]:
        """Assumptions of the last call that fail together, and none of which is needless."""
        core = list(solver.get_core() or ())
        for literal in list(core):
            if literal in core and not self._solve(solver, [other for other in core if other != literal]):
                core = list(solver.get_core() or ())
        return core

    def _solve(self, solver: Any, assumptions: list[int]) -> bool:
        before = solver.accum_stats()["propagations"]
        solver.prop_budget(max(self._propagations, 1))
        answer = solver.solve_limited(assumptions, expect_interrupt=True)
        self._propagations -= solver.accum_stats()["propagations"] - before
        if answer is None or min(self._rounds, self._propagations) < 0:
            raise TooLarge(
                "the variables outside the projection are not defined by the others, and leave too many cases", _REMEDY
            )
        return bool(answer)


def _renumbered(clauses: Sequence[Clause]) -> tuple[list[list[int]], list[int]]:
    """The clauses over variables 1, 2 and so on, and the variable that each of those stands for."""
    variables = sorted({abs(literal) for clause in clauses for literal in clause})
    new = {sign * variable: sign * number for number, variable in enumerate(variables, 1) for sign in (1, -1)}
    return [[new[literal] for literal in clause] for clause in clauses], variables


def _solver(clauses: Iterable[Sequence[int]]) -> Any:
    from pysat.solvers import Minisat22

    return Minisat22(bootstrap_with=list(clauses))
