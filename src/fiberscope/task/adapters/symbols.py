"""Finds the concept that another library's variable stands for."""

from collections import Counter
from collections.abc import Mapping, Sequence

from fiberscope.logic.expressions.expression import Expr
from fiberscope.logic.expressions.sequences import Items, Term, flatten
from fiberscope.task.tables.spelling import header_key
from fiberscope.util.errors import TaskError, suggestion


class Symbols:
    def __init__(self, names: Mapping[str, Term], aliases: Mapping[str, str]) -> None:
        self._whole, self._aliases = names, aliases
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

    def is_value(self, text: str) -> bool:
        return any(isinstance(term, Expr) and text in term.values for term in self.terms.values())

    def leaves(self, over: Sequence[str] | None) -> list[Expr]:
        """These concepts, or all of them, with the members of an array one by one."""
        names = self._whole if over is None else map(self.name, [over] if isinstance(over, str) else over)
        leaves = [part for name in names for part in flatten(self.terms[name])]
        variables = [part.variable for part in leaves if part.variable is not None]
        if not leaves or len(set(variables)) < len(variables):
            raise TaskError(f"over: name at least one concept, and each only once, not {over!r}")
        return leaves
