"""Finds the concept that another library's variable stands for."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from fiberscope.logic.expressions.expression import Expr
from fiberscope.logic.expressions.sequences import Items, Term, flatten
from fiberscope.task.tables.spelling import header_key
from fiberscope.util.errors import TaskError, suggestion


class Categorical(tuple[int | str, ...]):
    """The values of a concept that its library gives a column for each value, even if they are just 0 and 1."""


@dataclass(frozen=True)
class Bindings:
    """What the rules of one task share about other libraries' variables."""

    aliases: Mapping[str, str] = field(default_factory=dict)  # the concept that a CPMpy variable declared, by its name
    categorical: Collection[int] = ()  # the positions of the concepts that were declared as `Categorical`
    spelt: dict[str, str] = field(default_factory=dict)  # for each concept, the name of the variable that found it


class Symbols:
    """For reading one rule."""

    def __init__(self, names: Mapping[str, Term], bindings: Bindings) -> None:
        self._whole, self._aliases, self._bindings = names, bindings.aliases, bindings
        self._variables: dict[str, object] = {}
        self.terms = dict(names)
        for name, term in names.items():
            if isinstance(term, Items):
                self.terms |= {f"{name}[{place}]": item for place, item in enumerate(term.items)}
        claims = Counter(map(header_key, self.terms))
        self._by_key = {header_key(name): name for name in self.terms if claims[header_key(name)] == 1}

    def find(self, symbol: str) -> str | None:
        """As in a table's header, `digit_0` is `digit[0]`."""
        return self._aliases.get(symbol) or (symbol if symbol in self.terms else self._by_key.get(header_key(symbol)))

    def name(self, symbol: str) -> str:
        if (name := self.find(symbol)) is None:
            raise TaskError(f"no concept is named {symbol!r}. {suggestion(symbol, self.terms)}")
        return name

    def claim(self, symbol: str, variable: object) -> str:
        """The concept of a variable that is named `symbol`. To their library two variables are never one."""
        name = self.name(symbol)
        if (earlier := self._bindings.spelt.setdefault(name, symbol)) != symbol:
            raise TaskError(
                f"the variables {earlier!r} and {symbol!r} would both be the concept {name}. "
                "Declare a concept for each, or use one of them throughout"
            )
        if self._variables.setdefault(name, variable) != variable:
            raise TaskError(
                f"two different symbols are named {symbol!r}, as when their assumptions differ; use one throughout"
            )
        return name

    def is_value(self, text: str) -> bool:
        """Whether it is a concept's value, and not exactly a concept's name."""
        is_name = text in self.terms or text in self._aliases
        return not is_name and any(isinstance(term, Expr) and text in term.values for term in self.terms.values())

    def is_binary(self, concept: Expr) -> bool:
        """Whether one column holds the concept, where others have one for each value."""
        return concept.values == (0, 1) and concept.variable not in self._bindings.categorical

    def leaves(self, over: Sequence[str] | None) -> list[Expr]:
        """These concepts, or all of them, with the members of an array one by one."""
        names = self._whole if over is None else map(self.name, [over] if isinstance(over, str) else over)
        leaves = [part for name in names for part in flatten(self.terms[name])]
        variables = [part.variable for part in leaves if part.variable is not None]
        if not leaves or len(set(variables)) < len(variables):
            raise TaskError(f"over: name at least one concept, and each only once, not {over!r}")
        return leaves
