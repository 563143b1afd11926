"""The knowledge of a task: its definitions and labels, read into expressions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fiberscope.adapters.objects import plain_rule
from fiberscope.arrays import as_rows
from fiberscope.errors import TaskError, located
from fiberscope.knowledge.diagram import Diagram
from fiberscope.knowledge.evaluate import evaluate
from fiberscope.knowledge.expression import Expr
from fiberscope.knowledge.parser import parse
from fiberscope.knowledge.sequences import Items, Term, flatten
from fiberscope.knowledge.tabulate import as_term
from fiberscope.task.concepts import Concepts, check_name
from fiberscope.task.tabulated import read_tabulated
from fiberscope.task.values import shown


@dataclass(frozen=True, eq=False)
class Label:
    name: str
    parts: tuple[Expr, ...]  # one, unless the label is a list
    is_list: bool
    source: Any  # the text of an expression, or a Diagram if it was tabulated

    def on(self, state: Sequence[int]) -> Any:
        """The label of a state, as results show it; None if it has none."""
        values = [shown(column.at(0)) for column in evaluate(self.parts, as_rows([state], len(state)))]
        if None in values:
            return None
        return tuple(values) if self.is_list else values[0]


class Rules:
    """Reads rules against the concepts and the definitions, and keeps each in a form that a task file can hold."""

    def __init__(self, concepts: Concepts, definitions: Any, where: Any) -> None:
        self._declared, self._concepts = concepts, concepts.terms()
        self._names = dict(self._concepts)
        if not isinstance(definitions, Mapping):
            raise TaskError(f"[define]: expected a table of named expressions, got {definitions!r}")
        self.definitions: dict[str, str | Diagram] = {}
        for name, source in definitions.items():
            with located(f"[define] {name}"):
                check_name(name)
                if name in self._names:
                    raise TaskError("a concept already has this name")
                self.definitions[name] = self._plain(source)
                self._names[name] = self.read(self.definitions[name])
        with located("[data] where"):
            self.where = None if where is None else self._plain(where)

    def read(self, source: Any) -> Term:
        plain = self._plain(source)
        return parse(plain, self._names) if isinstance(plain, str) else as_term(plain)

    def labels(self, sources: Any) -> tuple[Label, ...]:
        if not isinstance(sources, Mapping | int | float | None):
            sources = {"y": sources}
        if not isinstance(sources, Mapping) or not sources:
            raise TaskError('[labels]: give at least one label, as in y = "a + b"')
        labels = []
        for name, source in sources.items():
            with located(f"[labels] {name}"):
                labels.append(self.label(str(name), source))
        return tuple(labels)

    def label(self, name: str, source: Any) -> Label:
        plain = self._plain(source)
        term = self.read(plain)
        return Label(name, tuple(flatten(term)), isinstance(term, Items), plain)

    def _plain(self, source: Any) -> str | Diagram:
        if isinstance(source, Mapping):
            return read_tabulated(source, self._declared)
        return plain_rule(source, self._concepts, self._names, self._declared.aliases)
