"""The counting problem as DIMACS CNF, with one model for each admissible map.

It states the definition and reduces nothing, so an outside counter checks the engines, and needs no multiplier.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import combinations, product

import numpy as np

from fiberscope.formats.loading import TaskSource, as_task
from fiberscope.logic.cnf.clauses import Circuit
from fiberscope.logic.expressions.algebra import accepts
from fiberscope.logic.expressions.evaluate import evaluate
from fiberscope.logic.expressions.expression import Expr
from fiberscope.logic.expressions.operators import Value
from fiberscope.logic.solvers.formula import ALWAYS, Formula
from fiberscope.task.support import Support, observe
from fiberscope.task.task import Heads, Task
from fiberscope.util.errors import OutOfReach, TaskError, printable

MAX_STATES = 100_000
MAX_CLAUSES = 5_000_000

_STATES_TO_AVERAGE = 256
_SMALLER = "export fewer states, with --data or --subsample"
_SHORTER = 'give each sequence a longest length, as in count = "1..4", or pass --data'

State = Sequence[int]
Image = list[tuple[int, ...]]  # for each concept, the literal of each value that it can be read as


def to_dimacs(task: TaskSource, *, heads: Heads | None = None, on_support: bool = False) -> str:
    """A formula whose model count is `admissible`, or with `on_support`, `admissible_on_support`.

    The projection lists the variables of the tables and the wiring. They fix all others, so it does not matter
    whether a counter honours it.
    """
    task = as_task(task, heads)
    try:
        maps = MapFormula(task)
        if not on_support:
            maps.add_every_cell()
        maps.demand(observe(task))
    except OutOfReach:
        raise TaskError("the rules are too large to write as clauses") from None
    counted = "admissible_on_support" if on_support else "admissible"
    projection = " ".join(map(str, sorted(maps.projection)))
    body = [" ".join(map(str, [*clause, 0])) for clause in _tidied(maps.formula.clauses)]
    header = [
        f"p cnf {maps.formula.variables} {len(body)}",
        "c t pmc",
        f"c {printable(task.name)}: one model for each map in {counted}, with {task.architecture.name} heads",
        f"c p show {projection} 0",  # not `c ind` as well: Ganak refuses a file that has both
    ]
    return "\n".join([*header, *body, ""])


def _tidied(clauses: Iterable[Sequence[int]]) -> Iterable[Iterable[int]]:
    """Some counters fail on a literal that is repeated in a clause."""
    yield [ALWAYS]
    for clause in clauses:
        literals = dict.fromkeys(clause)
        if ALWAYS not in literals and not any(-literal in literals for literal in literals):
            yield literals


class MapFormula:
    def __init__(self, task: Task) -> None:
        self._task, self._sizes, self._heads = task, task.concepts.sizes, task.architecture.heads
        self._advice = _SHORTER if task.concepts.has_any_length else _SMALLER
        self.formula, self.projection = Formula(), {ALWAYS}
        self._cell, self._both, self._circuit = cache(self._new_cell), cache(self._and), cache(self._new_circuit)
        self._sources: dict[int, dict[int, int]] = defaultdict(dict)  # the literal of each wire, by its two ends
        if task.architecture.wired:
            self._add_wiring()

    def add_every_cell(self) -> None:
        if sum(head.size * sum(head.shape) for head in self._heads) > MAX_CLAUSES:
            raise TaskError(f"the tables need more than the limit of {MAX_CLAUSES:,} variables; pass --on-support")
        for number, head in enumerate(self._heads):
            for cell in product(*map(range, head.shape)):
                self._cell(number, cell)

    def demand(self, support: Support) -> None:
        task = self._task
        listed = support.rows[:0] if support.is_listed else support.region.listed(MAX_STATES)
        if listed is None or len(listed) + len(support.rows) > MAX_STATES:
            raise TaskError(f"more than the limit of {MAX_STATES:,} states are observed; {self._advice}")
        rows, parts = np.concatenate([listed, support.rows]), task.label_parts
        columns, pinned = evaluate(parts, rows), {entry.state: entry.concepts for entry in support.annotations}
        stated: set[tuple[object, ...]] = set()
        fibers: dict[tuple[Value, ...], list[Image]] = defaultdict(list)
        start, kept = len(self.formula.clauses), evaluate(task.fixed_labels, rows)
        for row, state in enumerate(map(tuple, rows.tolist())):
            image, label = self._image(state), tuple(column.at(row) for column in columns)
            for circuit in map(self._circuit, task.fixed_labels, (column.at(row) for column in kept)):
                inputs = {concept: image[concept] for concept in circuit.variables}
                if (key := (circuit, *inputs.values())) not in stated:
                    stated.add(key)
                    circuit.copy_into(self.formula, inputs)
            for concept in {*task.supervised_concepts, *pinned.get(state, ())}:
                self.formula.add([image[concept][state[concept]]])
            fibers[label].append(image)
            # Where no two states share clauses, half the average so far is a safe guess for each of the rest.
            is_steady = row >= _STATES_TO_AVERAGE and (task.architecture.wired or task.architecture.is_joint)
            average = (len(self.formula.clauses) - start) // (row + 1)
            self._refuse_size(average * (len(rows) - row) // 2 if is_steady else 0)
        for images in fibers.values() if task.one_to_one else ():
            self._keep_apart(combinations(images, 2), math.comb(len(images), 2))
        # Fixed rules keep states with different labels apart already.
        for first, second in combinations(fibers.values(), 2) if task.label_layer == "learned" else ():
            self._keep_apart(product(first, second), len(first) * len(second))

    def _keep_apart(self, pairs: Iterable[Sequence[Image]], count: int) -> None:
        self._refuse_size(count * len(self._sizes))
        for pair in pairs:
            alike = (list(map(self._both, first, second)) for first, second in zip(*pair, strict=True))
            self.formula.add([-self.formula.any_of(ways) for ways in alike])
            self._refuse_size()

    def _image(self, state: State) -> Image:
        outputs: dict[int, tuple[int, ...]] = {}
        for number, head in enumerate(self._heads):
            for slot in head.slots:
                outputs |= zip(slot, self._cell(number, tuple(state[concept] for concept in slot)), strict=True)
        if not self._sources:
            return [outputs[concept] for concept in range(len(state))]
        return [
            tuple(
                self.formula.any_of([self._both(wire, outputs[source][value]) for source, wire in wires.items()])
                for value in range(self._sizes[target])
            )
            for target, wires in sorted(self._sources.items())
        ]

    def _add_wiring(self) -> None:
        self._refuse_size(len(self._sizes) ** 2)
        concepts = self._task.concepts
        for source, size in enumerate(self._sizes):
            targets = [source] if concepts[source].known else [t for t in concepts.predicted if self._sizes[t] == size]
            for target, wire in zip(targets, self._choice(len(targets)), strict=True):
                self._sources[target][source] = wire
        for wires in self._sources.values():
            self.formula.exactly_one(list(wires.values()))

    def _new_cell(self, number: int, cell: tuple[int, ...]) -> Image:
        """A model is told its known inputs and where each sequence ends, so it has no choice about those."""
        self._refuse_size()
        head = self._heads[number]
        is_fixed = head.known or not head.exists(cell)
        can_be_absent = head.can_be_absent or [False] * len(cell)
        image = []
        for value, size, is_step in zip(cell, head.shape, can_be_absent, strict=True):
            if is_fixed or (is_step and value == size - 1):
                image.append(tuple(ALWAYS if other == value else -ALWAYS for other in range(size)))
            else:
                image.append((*self._choice(size - 1), -ALWAYS) if is_step else self._choice(size))
        return image

    def _choice(self, options: int) -> tuple[int, ...]:
        literals = self.formula.one_of(options)
        self.projection.update(map(abs, literals))
        return tuple(literals)

    def _and(self, first: int, second: int) -> int:
        return -self.formula.any_of([-first, -second])

    def _new_circuit(self, part: Expr, value: Value) -> Circuit:
        return Circuit(accepts(value, part), self._sizes)

    def _refuse_size(self, more: int = 0) -> None:
        if len(self.formula.clauses) + more > MAX_CLAUSES:
            raise TaskError(f"the formula has more than the limit of {MAX_CLAUSES:,} clauses; {self._advice}")
