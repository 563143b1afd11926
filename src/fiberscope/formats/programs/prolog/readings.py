"""Turns the calls of networks and the known inputs that a query reaches into variables."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NoReturn

from problog.logic import Term, Var, is_ground, unquote

from fiberscope.formats.programs.calls import Call
from fiberscope.formats.programs.prolog.dataflow import computed_inputs, inputs_in
from fiberscope.formats.programs.prolog.program import EMBEDDING, Network, Program
from fiberscope.formats.programs.prolog.queries import Query
from fiberscope.formats.programs.prolog.terms import is_number, list_items, replaced, subterms, term_of, value_of
from fiberscope.formats.programs.variables import KnownInput, Variables
from fiberscope.logic.expressions.operators import Value
from fiberscope.util.errors import TaskError


class ReadsSymbols(TaskError):
    """A network is a function of the program's own symbols, so its calls are no free concepts."""


class ReadingNumbers:
    """A reading is a network on its inputs."""

    def __init__(self, program: Program, queries: Sequence[Query], known: Mapping[str, tuple[Value, ...]]) -> None:
        self.networks, self.variables = program.networks, Variables()
        self.numbers: dict[tuple[str, Any], int] = {}  # of their variables
        self.known = {name: self.variables.number(KnownInput(name, values)) for name, values in known.items()}
        self.known_terms = {name: list(map(term_of, values)) for name, values in known.items()}
        self.computed = computed_inputs([*program.clauses, *((query.head, query.body) for query in queries)])
        domains = [*(network.domain for network in self.networks.values()), *self.known_terms.values()]
        self._symbols = {term for domain in domains for term in domain}
        mentioned = dict.fromkeys(part for query in queries for part in subterms(query.goal))
        self._place = {part: position for position, part in enumerate(mentioned)}

    def number(self, network: str, inputs: Any) -> int:
        if (network, inputs) not in self.numbers:
            if not is_ground(inputs):
                raise TaskError(
                    f"the network {network} gets an input that is a variable. In the query, give each input a name "
                    "in lower case, as in addition(a, b, Sum)"
                )
            self.check(network, inputs_in(inputs))
            self.numbers[network, inputs] = self.variables.number(self.call(network, inputs_in(inputs)))
        return self.numbers[network, inputs]

    def check(self, network: str, inputs: Sequence[Any]) -> None:
        for place, term in enumerate(inputs):
            if (network, place) in self.computed and any(map(self._is_symbol, sources_of(term))):
                _refuse_symbols(network, "a value that the program computes or is given")
        if len(inputs) > 1 and all(map(is_number, inputs)):
            _refuse_symbols(network, "numbers")

    def check_answer(self, terms: Iterable[Any]) -> None:
        """A network that compares inputs which the answer then lists, as in sorting, is used on symbols."""
        listed = {item for term in terms for item in list_items(term) or ()}
        for network, inputs in self.numbers if listed else ():
            if len(items := inputs_in(inputs)) > 1 and listed.issuperset(items):
                _refuse_symbols(network, "the items that the program arranges")

    def call(self, name: str, inputs: Sequence[Any]) -> Call:
        network = self.networks[name]
        sources = [source for item in inputs for source in sources_of(item)]
        fixed = [
            str(value_of(part)) for part in network.head.args if not any(isinstance(p, Var) for p in subterms(part))
        ]
        return Call(
            network=name,
            inputs=tuple(str(_readable(item)) for item in inputs),
            output=None,
            sources=tuple(map(str, sources)),
            values=tuple(map(value_of, network.domain)),
            predicate=" ".join([unquote(network.head.functor), *fixed]),
            text=_call_text(network, inputs),
            rank=tuple(self._place.get(source, len(self._place)) for source in sources),
            parts=frozenset(map(str, subterms(sources))),
        )

    def _is_symbol(self, term: Any) -> bool:
        return is_number(term) or term in self._symbols


def sources_of(inputs: Any) -> list[Any]:
    """What a network sees: the items of its input, and whatever an embedding among them was made from."""
    if isinstance(inputs, Term) and inputs.functor == EMBEDDING:
        return sources_of(inputs.args[1])
    items = list_items(inputs)
    return [inputs] if items is None else [source for item in items for source in sources_of(item)]


def _readable(term: Any) -> Any:
    if term.functor != EMBEDDING:
        return term
    return Term(str(term.args[0]), *map(_readable, inputs_in(term.args[1])))


def _call_text(network: Network, items: Sequence[Any]) -> str:
    given = dict(zip(inputs_in(network.inputs), map(_readable, items), strict=False))
    if isinstance(network.output, Var):
        given[network.output] = Var("_")
    return str(replaced(network.head, given))


def _refuse_symbols(network: str, what: str) -> NoReturn:
    raise ReadsSymbols(
        f"the network {network} reads {what}, so its calls are entries of one table and not concepts of an example. "
        "To count the tables that fit, pass the training queries, one a line with their answers, as --data FILE"
    )
