"""Data as DeepProbLog stores it, one query a line, as rows of concepts."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from problog.logic import Constant, Not, Term, Var, is_ground

from fiberscope.formats.programs.prolog.queries import Query, parse_goal
from fiberscope.formats.programs.prolog.readings import ReadingNumbers, sources_of
from fiberscope.formats.programs.prolog.terms import merged_floats, replaced, value_of, variables_in
from fiberscope.formats.programs.variables import StateSpace
from fiberscope.task.tables.text_files import read_text
from fiberscope.task.values import shown
from fiberscope.util.errors import TaskError, located

HOW_TO_GIVE_CONCEPTS = (
    "Data helps only if it holds the true concepts: in the place of the inputs, as in addition(3, 5, 8), "
    "or as facts of their own, as in digit(image7, 3)"
)


class QueryLine(NamedTuple):
    place: str
    atom: Any


def read_examples(path: Path) -> list[QueryLine]:
    parse, examples = cache(parse_goal), []
    for number, line in enumerate(map(str.strip, read_text(path).splitlines()), 1):
        if line and not line.startswith("%"):
            place = f"{path}, line {number}"
            with located(place):
                atom = parse(line)
                if not is_ground(atom):
                    raise TaskError(f"{atom} has a variable, but an example gives its inputs and its answer")
            examples.append(QueryLine(place, atom))
    return examples


def columns_of(
    examples: Sequence[QueryLine], query: Query, readings: ReadingNumbers, space: StateSpace
) -> dict[str, list[Any]]:
    """The data as a table. An input is its concept's value, or a fact such as `digit(image7, 3).` gives that."""
    reader = _Reader(query, readings, space)
    instances = []
    for example in examples:
        with located(example.place):
            if reader.instance(example.atom) is not None:
                instances.append(example)
            else:
                reader.add_fact(example.atom)
    if not instances:
        raise TaskError(f"no line of the data is an example of the query {query.question.text}")
    row_of, rows = cache(reader.row), []
    for place, atom in instances:
        with located(place):
            rows.append(row_of(atom))
    return {name: [row[name] for row in rows] for name in rows[0]}


class _Reader:
    def __init__(self, query: Query, readings: ReadingNumbers, space: StateSpace) -> None:
        self._query, self._readings, self._space = query, readings, space
        self._facts: dict[tuple[str, Any], Any] = {}
        self._readers = Counter(source for _, inputs in readings.numbers for source in sources_of(inputs))
        self._known = {Term(name): variable for name, variable in readings.known.items()}
        self._open = {*self._readers, *self._known, *query.head.args}
        self.instance = cache(self._instance)

    def add_fact(self, atom: Any) -> None:
        for name, network in self._readings.networks.items():
            found = _match(network.head, _positive(atom), variables_in(network.head))
            if found is None or (isinstance(atom, Not) and isinstance(network.output, Var)):
                continue
            value = Constant(0) if isinstance(atom, Not) else replaced(network.output, found)
            if self._facts.setdefault((name, replaced(network.inputs, found)), value) != value:
                raise TaskError(f"{atom} contradicts an earlier line")
            return
        raise TaskError(
            f"{atom} does not have the shape of the query {self._query.question.text}, and is no fact about a network"
        )

    def row(self, atom: Any) -> dict[str, Any]:
        found = self.instance(atom) or {}
        terms = {variable: found[term] for term, variable in self._known.items()}
        terms |= {variable: self._value(*reading, found) for reading, variable in self._readings.numbers.items()}
        row = {self._query.question.name: self._answer(atom, found)}
        for variable, term in terms.items():
            concept = self._space.concepts[self._space.positions[variable]]
            if value_of(term) not in concept.values:
                raise TaskError(f"{term} is not a value of {concept.name}. {HOW_TO_GIVE_CONCEPTS}")
            row[concept.name] = shown(value_of(term))
        return row

    def _instance(self, atom: Any) -> dict[Any, Any] | None:
        goal = self._query.goal
        return _match(goal, _positive(atom) if self._query.question.is_yes_or_no else atom, self._open)

    def _value(self, network: str, inputs: Any, found: Mapping[Any, Any]) -> Any:
        if (fact := self._facts.get((network, replaced(inputs, found)))) is not None:
            return fact
        source, *others = sources_of(inputs)
        if others or self._readers[source] > 1 or source not in found:
            raise TaskError(f"the line does not say what the network {network} should read. {HOW_TO_GIVE_CONCEPTS}")
        return found[source]

    def _answer(self, atom: Any, found: Mapping[Any, Any]) -> Any:
        if self._query.question.is_yes_or_no:
            return int(not isinstance(atom, Not))
        terms = [found[variable] for variable in self._query.head.args]
        values = [shown(value_of(term, merged_floats(terms))) for term in terms]
        return values[0] if len(values) == 1 else f"[{', '.join(map(str, values))}]"


def _positive(atom: Any) -> Any:
    return atom.child if isinstance(atom, Not) else atom


def _match(pattern: Any, term: Any, open_parts: Collection[Any]) -> dict[Any, Any] | None:
    """What stands in `term` for each open part of the pattern, if the rest is the same."""
    found: dict[Any, Any] = {}
    pairs = [(pattern, term)]
    while pairs:
        wanted, given = pairs.pop()
        if wanted in open_parts:
            if found.setdefault(wanted, given) != given:
                return None
        elif wanted.signature != given.signature:
            return None
        else:
            pairs += zip(wanted.args, given.args, strict=True)
    return found
