"""Each call of a network is a concept. Calls that share an input are read by one head together."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fiberscope.logic.expressions.operators import Value
from fiberscope.task.tables.spelling import identifier
from fiberscope.util.arrays import connected_components
from fiberscope.util.errors import listing


@dataclass(frozen=True)
class Call:
    network: str
    inputs: tuple[str, ...]
    output: int | None  # which one, of a network that has several
    sources: tuple[str, ...] = field(compare=False)  # the raw inputs that it sees, also through an embedding
    values: tuple[Value, ...] = field(compare=False)
    predicate: str = field(compare=False)
    text: str = field(compare=False)  # as the program writes it
    rank: tuple[Any, ...] = field(compare=False)  # orders the calls of one network
    parts: frozenset[str] = field(compare=False, default=frozenset())  # of its sources, which others may read alone

    @property
    def arguments(self) -> tuple[str, ...]:
        return self.inputs if self.output is None else (*self.inputs, str(self.output))


def name_calls(
    calls: Sequence[Call], taken: Iterable[str]
) -> tuple[dict[str, tuple[Call, int | None]], dict[Call, str]]:
    """Each name to declare, with one of its calls and its length if it is an array, and the concept of each call."""
    by_network: dict[str, list[Call]] = defaultdict(list)
    for call in sorted(calls, key=lambda call: call.rank):
        by_network[call.network].append(call)
    predicates = Counter(own[0].predicate for own in by_network.values())
    declared: dict[str, tuple[Call, int | None]] = {}
    names: dict[Call, str] = {}
    used = set(taken)

    def declare(title: str, call: Call, count: int | None = None) -> str:
        name = identifier(title)
        while name in used:
            name += "_"
        used.add(name)
        declared[name] = call, count
        return name

    for network, own in by_network.items():
        stem = own[0].predicate if predicates[own[0].predicate] == 1 else f"{own[0].predicate} {network}"
        if len(own) == 1:
            names[own[0]] = declare(stem, own[0])
        elif _form_a_row(own):
            array = declare(stem, own[0], len(own))
            names |= {call: f"{array}[{place}]" for place, call in enumerate(own)}
        else:
            names |= {call: declare(" ".join([stem, *call.arguments]), call) for call in own}
    return declared, names


def _form_a_row(calls: Sequence[Call]) -> bool:
    """Whether a position tells them apart: they differ in one argument only, or each has inputs of its own."""
    varying = sum(len(set(column)) > 1 for column in zip(*(call.arguments for call in calls), strict=False))
    readers = Counter(source for call in calls for source in set(call.sources))
    return varying <= 1 or max(readers.values()) == 1


def notes_on(names: Mapping[Call, str]) -> list[str]:
    """Which call each concept stands for."""
    by_network = defaultdict(list)
    for call, name in names.items():
        by_network[call.network].append(f"{name} is {call.text}")
    return [f"From the network {network}: {listing(parts, 6)}." for network, parts in by_network.items()]


def heads_of(names: Mapping[Call, str]) -> Any:
    """A network that sees an input sees every concept of that input, whichever of them it is meant to report."""
    slots = _slots(list(names))
    if len(slots) == len(names):
        return "shared"
    if len(slots) == 1:
        return "joint"
    heads: dict[Any, list[list[str]]] = defaultdict(list)
    for number, slot in enumerate(slots):
        is_one_object = len({call.inputs for call in slot}) == 1
        table = tuple((call.network, call.output) for call in slot) if is_one_object else number
        heads[table].append([names[call] for call in slot])
    return list(heads.values())


def _slots(calls: Sequence[Call]) -> list[list[Call]]:
    reader = {source: number for number, call in enumerate(calls) for source in call.sources}
    links = [
        (number, reader[seen])
        for number, call in enumerate(calls)
        for seen in {*call.sources, *call.parts}
        if seen in reader
    ]
    first, second = np.array(links, dtype=np.intp).reshape(-1, 2).T
    slots = defaultdict(list)
    for call, slot in zip(calls, connected_components(len(calls), first, second).tolist(), strict=True):
        slots[slot].append(call)
    return list(slots.values())
