"""Each use of a network on its inputs is a concept. Uses that share an input are read by one head together."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from problog.logic import Constant, Term, is_ground, unquote

from fiberscope.formats.programs.program import EMBEDDING, Program, list_items, subterms
from fiberscope.logic.expressions.operators import Value, normal
from fiberscope.task.concepts import MAX_CONCEPTS
from fiberscope.task.tables.spelling import identifier
from fiberscope.util.errors import TaskError

_LARGEST_DENOMINATOR = 10**6

Reading = tuple[str, Any]  # a network and its inputs


def value_of(term: Any) -> Value:
    """A float is taken for the nearest simple fraction, or rounding would split one label into several."""
    if isinstance(term, Constant) and isinstance(term.value, int | float) and abs(term.value) < math.inf:
        return normal(Fraction(term.value).limit_denominator(_LARGEST_DENOMINATOR))
    if not term.args:
        return unquote(str(term))
    if term.signature == "-/1" and not isinstance(number := value_of(term.args[0]), str):
        return -number
    if (items := list_items(term)) is not None:
        return f"[{', '.join(str(value_of(item)) for item in items)}]"
    return f"{unquote(term.functor)}({', '.join(str(value_of(part)) for part in term.args)})"


class Readings:
    def __init__(self, program: Program) -> None:
        self._program = program
        self.numbers: dict[Reading, int] = {}  # in the order in which they were met

    def number(self, network: str, inputs: Any) -> int:
        if not is_ground(inputs):
            raise TaskError(
                f"the network {network} gets an input that is a variable. In the query, give each input a name "
                "in lower case, as in addition(a, b, Sum)"
            )
        if len(self.numbers) > MAX_CONCEPTS:
            raise TaskError(f"a task may have at most {MAX_CONCEPTS:,} concepts")
        return self.numbers.setdefault((network, inputs), len(self.numbers))

    def declare(self) -> tuple[dict[str, Any], list[str]]:
        """The concepts and the heads, as `Task` takes them, and the name of each reading by its number."""
        if not self.numbers:
            raise TaskError("the query reaches no network")
        mentioned = dict.fromkeys(part for query in self._program.queries for part in subterms(query.goal))
        place = defaultdict(lambda: len(mentioned), {part: position for position, part in enumerate(mentioned)})
        uses: dict[str, list[Reading]] = defaultdict(list)
        for reading in sorted(self.numbers, key=lambda reading: [place[part] for part in _sources(reading[1])]):
            uses[reading[0]].append(reading)
        predicates = Counter(self._program.networks[network].predicate for network in uses)
        concepts: dict[str, Any] = {}
        names: dict[Reading, str] = {}
        for network, readings in uses.items():
            predicate, domain = self._program.networks[network]
            name = identifier(predicate if predicates[predicate] == 1 else network)
            while name in concepts:
                name += "_"
            values = [float(value) if isinstance(value, Fraction) else value for value in map(value_of, domain)]
            concepts[name] = {"values": values, "count": len(readings)} if len(readings) > 1 else values
            names |= {reading: f"{name}[{k}]" if len(readings) > 1 else name for k, reading in enumerate(readings)}
        return {"concepts": concepts, "heads": _heads(names)}, [names[reading] for reading in self.numbers]


def _sources(inputs: Any) -> list[Any]:
    """What a network sees: the items of its input, and whatever an embedding among them was made from."""
    if isinstance(inputs, Term) and inputs.functor == EMBEDDING:
        return _sources(inputs.args[1])
    items = list_items(inputs)
    return [inputs] if items is None else [source for item in items for source in _sources(item)]


def _heads(names: dict[Reading, str]) -> Any:
    """A network that sees an input sees every concept of that input, whichever of them it is meant to report."""
    order = {reading: position for position, reading in enumerate(names)}
    slot_of = {reading: [reading] for reading in names}
    first_reader: dict[Any, Reading] = {}
    for reading in names:
        for source in _sources(reading[1]):
            own, other = slot_of[reading], slot_of[first_reader.setdefault(source, reading)]
            if own is not other:
                other += own
                slot_of |= dict.fromkeys(own, other)
    slots: list[Sequence[Reading]] = [
        sorted(slot, key=order.__getitem__) for r, slot in slot_of.items() if slot[0] == r
    ]
    if len(slots) == len(names):
        return "shared"
    heads = defaultdict(list)
    for number, slot in enumerate(slots):
        is_one_object = len({inputs for _, inputs in slot}) == 1
        heads[tuple(network for network, _ in slot) if is_one_object else number].append([names[r] for r in slot])
    return "joint" if len(slots) == 1 else list(heads.values())
