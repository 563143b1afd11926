"""The knowledge of a task: its definitions and labels, read into expressions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from fiberscope.logic.diagrams.compiler import GENEROUS, compile_diagram
from fiberscope.logic.diagrams.diagram import Diagram
from fiberscope.logic.expressions.algebra import every, takes
from fiberscope.logic.expressions.evaluate import evaluate
from fiberscope.logic.expressions.expression import Expr
from fiberscope.logic.expressions.parser import parse
from fiberscope.logic.expressions.sequences import Items, Term, condition, flatten, only_if, scalar
from fiberscope.logic.expressions.tabulate import as_term
from fiberscope.task.adapters.objects import plain_rule
from fiberscope.task.concepts import Concepts, check_name
from fiberscope.task.label_sets import ALLOWS, read_label_sets
from fiberscope.task.tabulated import read_tabulated
from fiberscope.task.values import shown
from fiberscope.util.arrays import as_rows
from fiberscope.util.errors import TaskError, located


@dataclass(frozen=True, eq=False)
class Label:
    name: str
    parts: tuple[Expr, ...]  # one, unless the label is a list
    is_list: bool
    source: Any  # the text of an expression, a Diagram if it was tabulated, or the keys of a set of labels
    constraints: Mapping[str, Expr] = field(default_factory=dict)  # a state that breaks one has no label

    @property
    def is_set(self) -> bool:
        return any(part.range.sets for part in self.parts)

    def as_plain_values(self) -> "Label":
        """A set of labels then serves only for itself, as a symmetry requires."""
        if not self.is_set:
            return self
        diagram = compile_diagram(self.parts[0], GENEROUS).map(lambda value: value and replace(value, seen="exactly"))
        return replace(self, parts=tuple(flatten(as_term(diagram))))

    def on(self, state: Sequence[int]) -> Any:
        """The label of a state, as results show it; None if it has none."""
        values = [shown(column.at(0)) for column in evaluate(self.parts, as_rows([state], len(state)))]
        if None in values:
            return None
        return tuple(values) if self.is_list else values[0]


class Rules:
    """Reads rules against the concepts and the definitions, and keeps each in a form that a task file can hold."""

    def __init__(self, concepts: Concepts, definitions: Any, where: Any, constraints: Any) -> None:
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
        if not isinstance(constraints, Mapping):
            raise TaskError(f"[constraints]: expected a table of named conditions, got {constraints!r}")
        self.constraints: dict[str, str | Diagram] = {}
        self._required: dict[str, Expr] = {}
        for name, source in constraints.items():
            with located(f"[constraints] {name}"):
                self.constraints[name] = self._plain(source)
                self._required[name] = takes(condition(self.read(self.constraints[name])), 1)
        self.allowed = every(self._required.values())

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
        is_set = isinstance(source, Mapping) and ALLOWS in source
        plain = dict(source) if is_set else self._plain(source)
        term = as_term(read_label_sets(source, self.read)) if is_set else self.read(plain)
        parts = tuple(scalar(only_if(self.allowed, part)) for part in flatten(term))
        return Label(name, parts, isinstance(term, Items), plain, self._required)

    def _plain(self, source: Any) -> str | Diagram:
        if isinstance(source, Mapping):
            return read_tabulated(source, self._declared)
        return plain_rule(source, self._concepts, self._names, self._declared.aliases)
