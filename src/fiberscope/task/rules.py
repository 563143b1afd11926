"""The knowledge of a task: its definitions and labels, read into expressions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fiberscope.arrays import as_rows
from fiberscope.errors import TaskError, located
from fiberscope.knowledge.evaluate import evaluate
from fiberscope.knowledge.expression import Expr
from fiberscope.knowledge.parser import parse
from fiberscope.knowledge.sequences import Items, Term, flatten
from fiberscope.knowledge.tabulate import tabulate
from fiberscope.task.concepts import Concepts, check_name
from fiberscope.task.values import shown


@dataclass(frozen=True, eq=False)
class Label:
    name: str
    parts: tuple[Expr, ...]  # one, unless the label is a list
    is_list: bool
    source: Any  # as it was given

    @staticmethod
    def of(name: str, term: Term, source: Any) -> "Label":
        return Label(name, tuple(flatten(term)), isinstance(term, Items), source)

    def on(self, state: Sequence[int]) -> Any:
        """The label of a state, as results show it; None if it has none."""
        values = [shown(column.at(0)) for column in evaluate(self.parts, as_rows([state], len(state)))]
        if None in values:
            return None
        return tuple(values) if self.is_list else values[0]


class Rules:
    """Reads expressions and functions against the concepts and the definitions."""

    def __init__(self, concepts: Concepts, definitions: Any, where: Any) -> None:
        self._concepts = concepts.terms()
        self._names = dict(self._concepts)
        if not isinstance(definitions, Mapping):
            raise TaskError(f"[define]: expected a table of named expressions, got {definitions!r}")
        self.definitions, self.where = dict(definitions), where  # as they were given
        for name, source in definitions.items():
            with located(f"[define] {name}"):
                check_name(name)
                if name in self._names:
                    raise TaskError("a concept already has this name")
                self._names[name] = self.read(source)

    def read(self, source: Any) -> Term:
        if callable(source):
            return tabulate(source, self._concepts)
        if not isinstance(source, str | int | float | list):
            raise TaskError(f'expected an expression in quotes, as in "a + b", got {source!r}')
        if isinstance(source, list) and any(isinstance(item, str) for item in source):
            raise TaskError("put the whole list in one pair of quotes, as in \"[a, b]\" or \"['red', 'blue']\"")
        return parse(source if isinstance(source, str) else repr(source), self._names)

    def labels(self, sources: Any) -> tuple[Label, ...]:
        sources = {"y": sources} if callable(sources) or isinstance(sources, str) else sources
        if not isinstance(sources, Mapping) or not sources:
            raise TaskError('[labels]: give at least one label, as in y = "a + b"')
        labels = []
        for name, source in sources.items():
            with located(f"[labels] {name}"):
                labels.append(Label.of(str(name), self.read(source), source))
        return tuple(labels)
