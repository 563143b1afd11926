"""Networks on symbols, as in the Forth examples: the unknown is each network's one table.

Every entry of a table is a concept, and the label says whether the tables answer all the training queries. There is
one state, the true tables, so its fiber holds the tables that training cannot tell from them.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from problog.logic import Term

from fiberscope.formats.programs.calls import Call
from fiberscope.formats.programs.cases import state_where
from fiberscope.formats.programs.circuit import FALSE
from fiberscope.formats.programs.labels import circuit_knowledge, yes_or_no
from fiberscope.formats.programs.outcomes import Question
from fiberscope.formats.programs.prolog.dataflow import inputs_in
from fiberscope.formats.programs.prolog.examples import HOW_TO_GIVE_CONCEPTS, QueryLine
from fiberscope.formats.programs.prolog.grounding import ground
from fiberscope.formats.programs.prolog.program import Program
from fiberscope.formats.programs.prolog.queries import queries_of
from fiberscope.formats.programs.prolog.readings import ReadingNumbers
from fiberscope.formats.programs.prolog.terms import is_number, value_of
from fiberscope.formats.programs.variables import StateSpace
from fiberscope.logic.expressions.operators import in_order
from fiberscope.task.concepts import MAX_CONCEPTS
from fiberscope.task.rules import Rules
from fiberscope.util.errors import TaskError

_FITS = Question("fits", "of every example", is_yes_or_no=True)


def table_task(program: Program, examples: Sequence[QueryLine]) -> dict[str, Any]:
    """The arguments of `Task`."""
    places = {example.atom: example.place for example in reversed(examples)}
    queries = queries_of(list(places)[::-1], {})
    entries = _Entries(program, queries, {})
    circuit, answers = ground(program, queries, entries)
    holds = {query.goal: answers[query.question][1] for query in queries}
    for atom, literal in holds.items():
        if literal == FALSE:
            raise TaskError(f"{places[atom]}: the program never gives {atom}, whatever its networks answer")
    entries.add_unused()
    space = entries.variables.declare()
    if space.choices:
        raise TaskError("a program whose networks read symbols cannot have chance in it too")
    knowledge = circuit_knowledge(circuit, {_FITS: yes_or_no(circuit.every(holds.values()))}, space)
    note = (
        f"Each concept is an entry of a network's table, and each map is a table that answers all {len(holds):,} "
        "distinct queries of the data. One such table stands in for the true one."
    )
    row = _fitting_table(knowledge, space) | {_FITS.name: 1}
    return space.arguments | knowledge | {"data": [row], "closed": True, "heads": "joint", "notes": [note]}


class _Entries(ReadingNumbers):
    def check(self, network: str, inputs: Sequence[Any]) -> None:
        for term in inputs:
            if not is_number(term) and (type(term) is not Term or term.args):
                raise TaskError(
                    f"in the data, the network {network} gets an input that is no symbol. {HOW_TO_GIVE_CONCEPTS}"
                )
        if len(inputs) == 1 and (network, 0) not in self.computed:
            raise TaskError(
                f"the network {network} reads one input of each example. Say which arguments are inputs, "
                'as in --query "addition(a, b, Sum)"'
            )

    def call(self, name: str, inputs: Sequence[Any]) -> Call:
        """All the entries come from one network, so they count as reading one input."""
        rank = (list(self.networks).index(name), *(in_order(value_of(term)) for term in inputs))
        return replace(super().call(name, inputs), sources=(name,), rank=rank)

    def add_unused(self) -> None:
        """An entry that no query reaches is free, and must be counted."""
        symbols: dict[str, list[set[Any]]] = {}
        for network, inputs in self.numbers:
            items = inputs_in(inputs)
            for seen, item in zip(symbols.setdefault(network, [set() for _ in items]), items, strict=True):
                seen.add(item)
        for network, columns in symbols.items():
            if math.prod(map(len, columns)) > MAX_CONCEPTS:
                raise TaskError(
                    f"the table of the network {network} has more than the limit of {MAX_CONCEPTS:,} entries"
                )
            for entry in product(*columns):
                self.variables.number(self.call(network, entry))


def _fitting_table(knowledge: Mapping[str, Any], space: StateSpace) -> dict[str, Any]:
    rules = Rules(space.concepts, knowledge.get("define", {}), None, {})
    state = state_where(knowledge["labels"][_FITS.name], rules, space)
    if state is None:
        raise TaskError("no table of the networks answers all the queries of the data; one of them must be wrong")
    return space.concepts.describe(state)
