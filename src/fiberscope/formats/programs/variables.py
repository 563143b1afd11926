"""What the answers of a program depend on: calls of networks, known inputs and random choices."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from fiberscope.formats.programs.calls import Call, heads_of, name_calls, notes_on
from fiberscope.logic.expressions.operators import Value
from fiberscope.task.concepts import MAX_CONCEPTS, Concepts, declare_concepts
from fiberscope.util.errors import TaskError, listing


@dataclass(frozen=True)
class KnownInput:
    name: str
    values: tuple[Value, ...]


@dataclass(frozen=True, eq=False)
class RandomChoice:
    """A random choice of one outcome, independent of everything else."""

    text: str
    chances: tuple[Fraction, ...]
    is_learned: bool


Variable = Call | KnownInput | RandomChoice


@dataclass(frozen=True)
class StateSpace:
    """The variables as concepts. The random choices come last, and are no concepts of the task."""

    arguments: dict[str, Any]  # of `Task`
    concepts: Concepts
    positions: Sequence[int]  # of each variable, by its number
    choices: Sequence[RandomChoice]
    prefix: str  # no name of the user's starts with it

    @property
    def first_choice(self) -> int:
        return len(self.concepts) - len(self.choices)

    def name_of(self, variable: int) -> str:
        return self.concepts.names[self.positions[variable]]


class Variables:
    """Numbers the variables in the order in which they are met."""

    def __init__(self) -> None:
        self._numbers: dict[Variable, int] = {}

    def number(self, variable: Variable) -> int:
        number = self._numbers.setdefault(variable, len(self._numbers))
        if number >= MAX_CONCEPTS:
            raise TaskError(f"a task may have at most {MAX_CONCEPTS:,} concepts")
        return number

    def declare(self) -> StateSpace:
        calls = [variable for variable in self._numbers if isinstance(variable, Call)]
        known = [variable for variable in self._numbers if isinstance(variable, KnownInput)]
        choices = [variable for variable in self._numbers if isinstance(variable, RandomChoice)]
        if not calls:
            raise TaskError("the query reaches no network")
        counts, names = name_calls(calls, taken=[given.name for given in known])
        declared = {name: _declaration(call.values, count) for name, (call, count) in counts.items()}
        plain = declared | {given.name: _declaration(given.values) for given in known}
        prefix = "_" * (1 + max(len(name) - len(name.lstrip("_")) for name in plain))
        drawn = {choice: f"{prefix}choice{number}" for number, choice in enumerate(choices)}
        concepts = declare_concepts(plain | {name: range(len(choice.chances)) for choice, name in drawn.items()})
        every_name: dict[Any, str] = {**names, **drawn, **{given: given.name for given in known}}
        arguments = {
            "concepts": declared | {given.name: {"values": plain[given.name], "known": True} for given in known},
            "heads": heads_of(names),
            "notes": notes_on(names),
            "doubts": _doubts(choices),
        }
        positions = concepts.select([every_name[variable] for variable in self._numbers])
        return StateSpace(arguments, concepts, positions, choices, prefix)


def _declaration(values: Sequence[Value], count: int | None = None) -> Any:
    written = [float(value) if isinstance(value, Fraction) else value for value in values]
    return written if count is None else {"values": written, "count": count}


def _doubts(choices: Sequence[RandomChoice]) -> list[str]:
    learned = dict.fromkeys(choice.text for choice in choices if choice.is_learned)
    if not learned:
        return []
    return [
        f"The model also learns the probability of {listing(learned, 3)}, which was taken as written. Another value "
        "could make up for wrong concepts. If it stays fixed, write it as a plain number."
    ]
