"""The knowledge of a task: its definitions and labels, read into expressions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from fiberscope.logic.diagrams.compiler import GENEROUS, compile_diagram
from fiberscope.logic.diagrams.diagram import Diagram
from fiberscope.logic.expressions.algebra import every, takes
from fiberscope.logic.expressions.evaluate import evaluate
from fiberscope.logic.expressions.expression import Expr, postorder
from fiberscope.logic.expressions.operators import LabelSet
from fiberscope.logic.expressions.parser import parse
from fiberscope.logic.expressions.sequences import Items, Term, flatten, list_of, only_if, scalar
from fiberscope.logic.expressions.tabulate import as_term
from fiberscope.logic.expressions.truth import Truths
from fiberscope.task.adapters.objects import plain_rule
from fiberscope.task.concepts import Concepts, check_name
from fiberscope.task.label_sets import ALLOWS, CHANCES, read_chances, read_label_sets
from fiberscope.task.tabulated import read_tabulated
from fiberscope.task.values import shown
from fiberscope.util.arrays import as_rows
from fiberscope.util.errors import TaskError, located

# The one label of a task that has constraints alone. It is defined wherever they hold.
CONSTRAINTS_ALONE = {"meets_constraints": "True"}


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

    @property
    def seen(self) -> str | None:
        """For a label with several values: `some` or `all` of them, or `exactly` this set."""
        return self._one_set.seen if self._one_set else None

    @property
    def is_chance(self) -> bool:
        """Whether its value is a distribution over answers."""
        return bool(self._one_set and self._one_set.chances)

    @cached_property
    def _one_set(self) -> LabelSet | None:
        exprs = postorder(self.parts) if self.is_set else ()
        values = (value for expr in exprs for value in (expr.op.parameters if expr.op else expr.values))
        return next((value for value in values if isinstance(value, LabelSet)), None)

    @property
    def is_yes_or_no(self) -> bool:
        return all(part.range._replace(partial=False).boolean for part in self.parts)

    def as_plain_values(self) -> "Label":
        """A set of labels then serves only for itself, as a symmetry requires."""
        if self.seen in (None, "exactly"):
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
        self._truths = Truths(self._concepts)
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
                self._required[name] = takes(self.condition(self.constraints[name]), 1)
        self.allowed = every(self._required.values())

    def read(self, source: Any) -> Term:
        plain = self._plain(source)
        return parse(plain, self._names, self._truths) if isinstance(plain, str) else as_term(plain)

    def condition(self, source: Any) -> Expr:
        return self._truths.condition(self.read(source))

    def observed(self, labels: Sequence[Label]) -> Expr | None:
        """The condition of `where`. It may name a label, unless a concept or a definition has that name."""
        if self.where is None:
            return None
        if isinstance(self.where, str):
            named = {label.name: list_of(label.parts) if label.is_list else label.parts[0] for label in labels}
            sets = {label.name for label in labels if label.is_set}
            names = {name: term for name, term in named.items() if name not in sets} | self._names
            term = parse(self.where, names, self._truths)
        else:
            term = self.read(self.where)
        return takes(self._truths.condition(scalar(term)), 1)

    def labels(self, sources: Any) -> tuple[Label, ...]:
        if self.constraints and (sources is None or (isinstance(sources, Mapping) and not sources)):
            sources = CONSTRAINTS_ALONE
        if not isinstance(sources, Mapping | int | float | None):
            sources = {"y": sources}
        if not isinstance(sources, Mapping) or not sources:
            raise TaskError('[labels]: give at least one label, as in y = "a + b", or else [constraints]')
        labels = []
        for name, source in sources.items():
            with located(f"[labels] {name}"):
                labels.append(self.label(str(name), source))
        return tuple(labels)

    def label(self, name: str, source: Any) -> Label:
        plain: Any
        if isinstance(source, Mapping) and ALLOWS in source:
            plain, term = dict(source), as_term(read_label_sets(source, self.read, self.condition))
        elif isinstance(source, Mapping) and CHANCES in source:
            plain, term = dict(source), as_term(read_chances(source, self.read))
        else:
            plain = self._plain(source)
            term = self.read(plain)
        parts = tuple(scalar(only_if(self.allowed, part)) for part in flatten(term))
        return Label(name, parts, isinstance(term, Items), plain, self._required)

    def _plain(self, source: Any) -> str | Diagram:
        if isinstance(source, Mapping):
            return read_tabulated(source, self._declared)
        return plain_rule(source, self._concepts, self._names, self._declared.aliases)
