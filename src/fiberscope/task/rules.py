"""The knowledge of a task: its definitions and labels, read into expressions."""

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeAlias

from fiberscope.logic.diagrams.compiler import GENEROUS, compile_diagram
from fiberscope.logic.diagrams.diagram import Diagram
from fiberscope.logic.expressions.algebra import differs, every, takes
from fiberscope.logic.expressions.evaluate import evaluate
from fiberscope.logic.expressions.expression import TRUE, Expr, constant, postorder
from fiberscope.logic.expressions.operators import LabelSet
from fiberscope.logic.expressions.parser import parse
from fiberscope.logic.expressions.places import NO_ITEM, parts_of
from fiberscope.logic.expressions.sequences import Items, Term, flatten, list_of, only_if, scalar
from fiberscope.logic.expressions.syntax import syntax_tree
from fiberscope.logic.expressions.tabulate import argument_names, as_term, tabulate
from fiberscope.logic.expressions.truth import Truths
from fiberscope.task.adapters.objects import comes_from, plain_rule
from fiberscope.task.adapters.symbols import Bindings
from fiberscope.task.concepts import Concepts, check_name
from fiberscope.task.label_sets import ALLOWS, CHANCES, read_chances, read_label_sets
from fiberscope.task.sequences.temporal import TemporalRule, is_temporal, read_temporal
from fiberscope.task.tabulated import read_tabulated
from fiberscope.task.values import shown
from fiberscope.util.arrays import as_rows
from fiberscope.util.errors import TaskError, located

# The one label of a task that has constraints alone. It is defined wherever they hold.
CONSTRAINTS_ALONE = {"meets_constraints": "True"}

Source: TypeAlias = str | Diagram | TemporalRule
# How a rule sees the arrays whose length varies: through an automaton, or directly, which the array's name stands for.
Readers: TypeAlias = frozenset[TemporalRule | str]


@dataclass(frozen=True, eq=False)
class Label:
    name: str
    parts: tuple[Expr, ...]  # one, unless the label is a list
    is_list: bool
    source: Any  # a Source, or the keys of a set of labels
    constraints: Mapping[str, Expr] = field(default_factory=dict)  # a state that breaks one has no label
    is_ragged: bool = False  # a list whose length varies. The parts after its end are NO_ITEM
    readers: Readers = frozenset()
    rules: "Rules | None" = None  # that read it

    @property
    def term(self) -> Term:
        if not self.is_list:
            return self.parts[0]
        guards = [differs(part, constant(NO_ITEM)) if self.is_ragged else TRUE for part in self.parts]
        return replace(list_of(self.parts, guards), is_packed=True)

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
        if not self.is_list:
            return values[0]
        return tuple(value for value in values if not (self.is_ragged and value == NO_ITEM))


class Rules:
    """Reads rules against the concepts and the definitions, and keeps each in a form that a task file can hold."""

    def __init__(self, concepts: Concepts, definitions: Any, where: Any, constraints: Any) -> None:
        self._declared, self._concepts = concepts, concepts.terms()
        self._names = dict(self._concepts)
        self._readers: dict[str, Readers] = {
            name: frozenset([name]) for lengths in concepts.lengths for name in lengths.arrays
        }
        # A function may depend on a sequence in ways that the tabulated lengths do not show.
        self._arguments: dict[Diagram, list[str]] = {}
        self._bindings = Bindings(concepts.aliases, concepts.categorical)
        self._truths = Truths(self._concepts)
        if not isinstance(definitions, Mapping):
            raise TaskError(f"[define]: expected a table of named expressions, got {definitions!r}")
        self.definitions: dict[str, Source] = {}
        for name, source in definitions.items():
            with located(f"[define] {name}"):
                check_name(name)
                if name in self._names:
                    raise TaskError("a concept already has this name")
                self.definitions[name] = self._plain(source)
                self._names[name] = self.read(self.definitions[name])
                self._readers[name] = self.readers_of(self.definitions[name])
        with located("[data] where"):
            self.where = None if where is None else self._plain(where)
        if not isinstance(constraints, Mapping):
            raise TaskError(f"[constraints]: expected a table of named conditions, got {constraints!r}")
        self.constraints: dict[str, Source] = {}
        self._required: dict[str, Expr] = {}
        for name, source in constraints.items():
            with located(f"[constraints] {name}"):
                self.constraints[name] = self._plain(source)
                self._required[name] = takes(self.condition(self.constraints[name]), 1)
        self.allowed = every([concepts.well_formed, *self._required.values()])

    def over(self, concepts: Concepts) -> "Rules":
        """The same rules, over concepts with more places."""
        return Rules(concepts, self.definitions, self.where, self.constraints)

    def readers_of(self, source: Any) -> Readers:
        if not self._declared.lengths:
            return frozenset()
        if isinstance(source, TemporalRule):
            return frozenset([source])
        if isinstance(source, Mapping):
            return frozenset(reader for part in source.values() for reader in self.readers_of(part))
        names: list[str] = []
        if isinstance(source, Diagram):
            names = [self._declared.names[variable].partition("[")[0] for variable in source.variables]
            names += self._arguments.get(source, [])
        elif isinstance(source, str):
            names = [node.id for node in ast.walk(syntax_tree(source)) if isinstance(node, ast.Name)]
        return frozenset(reader for name in names for reader in self._readers.get(name, ()))

    def read(self, source: Any) -> Term:
        plain = self._plain(source)
        if isinstance(plain, TemporalRule):
            return plain.unrolled(self._declared)
        return parse(plain, self._names, self._truths) if isinstance(plain, str) else as_term(plain)

    def condition(self, source: Any) -> Expr:
        return self._truths.condition(self.read(source))

    def observed(self, labels: Sequence[Label]) -> Expr | None:
        """The condition of `where`. It may name a label, unless a concept or a definition has that name."""
        if self.where is None:
            return None
        if isinstance(self.where, str):
            names = {label.name: label.term for label in labels if not label.is_set} | self._names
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
        parts = tuple(scalar(only_if(self.allowed, part)) for part in parts_of(term))
        is_ragged = isinstance(term, Items) and not term.is_fixed
        readers = self.readers_of(plain) | self.readers_of(self.constraints)
        return Label(name, parts, isinstance(term, Items), plain, self._required, is_ragged, readers, self)

    def _plain(self, source: Any) -> Source:
        if isinstance(source, TemporalRule):
            return source
        if is_temporal(source):
            return read_temporal(source, self._declared)
        if isinstance(source, Mapping):
            return read_tabulated(source, self._declared)
        is_function = callable(source) and not any(comes_from(name, source) for name in ("sympy", "cpmpy", "torch"))
        if is_function and self._declared.lengths:
            diagram = tabulate(source, self._concepts, [lengths.arrays for lengths in self._declared.lengths])
            self._arguments[diagram] = argument_names(source, self._concepts)
            return diagram
        return plain_rule(source, self._concepts, self._names, self._bindings)
