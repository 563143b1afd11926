"""A ground program without choices, and without recursion through negation, as a circuit.

Such a program has at most one stable model on each state. Its atoms are computed one strongly connected component
after another, each as the least fixed point of its rules.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from fiberscope.formats.programs.asp.grounding import GroundProgram, GroundRule
from fiberscope.formats.programs.circuit import FALSE, GroundCircuit

_CONSTRAINTS = 0  # no atom has this number; here it is derived where a constraint is broken


class NotStratified(Exception):
    """A state may have several stable models."""


def circuit_of(program: GroundProgram) -> tuple[GroundCircuit, Mapping[int, int], int]:
    """The circuit, the literal of each answer's atom, and the literal that says that no constraint is broken."""
    rules_for: dict[int, list[GroundRule]] = defaultdict(list)
    for rule in program.rules:
        if rule.is_choice and not rule.heads:
            continue
        if rule.is_choice or len(rule.heads) > 1:
            raise NotStratified
        rules_for[rule.heads[0] if rule.heads else _CONSTRAINTS].append(rule)
    uses = {atom: {abs(literal) for rule in own for literal in rule.body} for atom, own in rules_for.items()}
    builder = _Builder(rules_for)
    for variable, atoms in enumerate(program.inputs):
        builder.literals |= {atom: builder.circuit.takes(variable, value) for value, atom in enumerate(atoms)}
    for component in _components(uses):
        builder.add(component, is_recursive=len(component) > 1 or component[0] in uses[component[0]])
    answers = {atom: builder.literal(atom) for atom in program.answers}
    return builder.circuit, answers, -builder.literals.get(_CONSTRAINTS, FALSE)


class _Builder:
    def __init__(self, rules_for: Mapping[int, Sequence[GroundRule]]) -> None:
        self.circuit = GroundCircuit()
        self.literals: dict[int, int] = {}
        self._rules_for = rules_for

    def literal(self, clingo_literal: int) -> int:
        literal = self.literals.get(abs(clingo_literal), FALSE)
        return literal if clingo_literal > 0 else -literal

    def add(self, component: Sequence[int], is_recursive: bool) -> None:
        if not is_recursive:
            self.literals[component[0]] = self._derived(component[0])
            return
        members = set(component)
        rules = [rule for atom in component for rule in self._rules_for[atom]]
        if any(-literal in members for rule in rules for literal in rule.body):
            raise NotStratified
        inside = [(rule, len(members.intersection(rule.body))) for rule in rules]
        if all(count == 0 or (count == 1 and rule.weights is None) for rule, count in inside):
            self._eliminate(component)
        else:
            self._iterate(component)

    def _derived(self, atom: int) -> int:
        """Whether a rule derives the atom from the literals so far."""
        return self.circuit.any_body(map(self._body, self._rules_for[atom]))

    def _body(self, rule: GroundRule) -> list[int]:
        literals = list(map(self.literal, rule.body))
        if rule.weights is None:
            return literals
        return [self.circuit.at_least(rule.bound, list(zip(literals, rule.weights, strict=True)))]

    def _iterate(self, component: Sequence[int]) -> None:
        """On any state, a round that changes something derives one more atom."""
        for _ in component:
            before = list(map(self.literal, component))
            for atom in component:
                self.literals[atom] = self._derived(atom)
            if before == list(map(self.literal, component)):
                return

    def _eliminate(self, component: Sequence[int]) -> None:
        """Gaussian elimination, for rules that each use at most one atom of the component, as reachability's do.

        An atom holds if, for some term of its row, the term's literal and the term's atom both hold.
        """
        rows = {atom: self._row(atom, set(component)) for atom in component}
        users: dict[int, set[int]] = defaultdict(set)
        for atom, row in rows.items():
            for other in row:
                users[other].add(atom)
        solved = []
        while rows:
            atom = min(rows, key=lambda atom: (len(rows[atom]) * len(users[atom]), atom))  # the least fill-in
            row = rows.pop(atom)
            row.pop(atom, None)  # in the least fixed point, no atom supports itself
            for other in row:
                users[other].discard(atom)
            for user in users[atom] - {atom}:
                link = rows[user].pop(atom)
                for other, literal in row.items():
                    through = self.circuit.every([link, literal])
                    rows[user][other] = self.circuit.some([rows[user].get(other, FALSE), through])
                    users[other].add(user)
            solved.append((atom, row))
        for atom, row in reversed(solved):
            terms = ([link, self.literals[other]] if other else [link] for other, link in row.items())
            self.literals[atom] = self.circuit.some(map(self.circuit.every, terms))

    def _row(self, atom: int, members: set[int]) -> dict[int, int]:
        """The literal that links each member to the atom. Under 0 is the one that derives it outright."""
        bodies = defaultdict(list)
        for rule in self._rules_for[atom]:
            member = next((literal for literal in rule.body if literal in members), 0)
            rest = rule._replace(body=[literal for literal in rule.body if literal != member])
            bodies[member].append(self._body(rest))
        return {member: self.circuit.any_body(own) for member, own in bodies.items()}


def _components(uses: Mapping[int, set[int]]) -> Iterator[list[int]]:
    """Tarjan's strongly connected components, each after those that it uses."""
    order: dict[int, int] = {}
    lowest: dict[int, int] = {}  # of the atoms that are in no component yet
    waiting: list[int] = []
    for root in uses:
        path = [] if root in order else [(root, iter(uses[root]))]
        while path:
            atom, others = path[-1]
            if atom not in order:
                order[atom] = lowest[atom] = len(order)
                waiting.append(atom)
            for other in others:
                if other in uses and other not in order:
                    path.append((other, iter(uses[other])))
                    break
                if other in lowest:
                    lowest[atom] = min(lowest[atom], order[other])
            else:
                path.pop()
                if lowest[atom] < order[atom]:
                    lowest[path[-1][0]] = min(lowest[path[-1][0]], lowest[atom])
                    continue
                component = [waiting.pop()]
                while component[-1] != atom:
                    component.append(waiting.pop())
                for member in component:
                    del lowest[member]
                yield component
