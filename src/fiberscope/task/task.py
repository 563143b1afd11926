"""A task: concepts, knowledge, support, concept labels and architecture."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, TypeAlias

from fiberscope.logic.expressions.algebra import every, is_defined, takes, truth
from fiberscope.logic.expressions.expression import TRUE, Expr, leaf
from fiberscope.logic.expressions.sequences import only_if, scalar
from fiberscope.task.concepts import Concepts, declare_concepts
from fiberscope.task.data import Annotation, Data, read_annotated_cells, read_annotated_rows, read_data
from fiberscope.task.heads import NAMED, Architecture, declare_heads
from fiberscope.task.rules import Label, Rules
from fiberscope.util.errors import TaskError, listing, located, suggestion

LABEL_LAYERS = ("fixed", "learned")

Rule: TypeAlias = Any  # an expression, a function, or an object that `adapters` knows
Heads: TypeAlias = str | Sequence[Sequence[Sequence[str]]]


@dataclass(frozen=True, init=False, repr=False, eq=False)
class Task:
    """A learning task. It is checked when made, and never changes.

    Args:
        concepts: each name with its values: `"bool"`, `"0..9"`, a list or a range; for an array,
            `{"values": ..., "count": n}`.
        labels: each label's name with an expression, or with a function that takes concepts by name.
            A lone expression or function is the label `y`.
        define: named expressions, for use in later ones.
        constraints: named conditions that every state must meet, true or predicted.
        data: the observed rows: a list, an array, a data frame or the path of a CSV file. Columns named like
            labels hold recorded labels.
        where: instead of `data`, the condition that observed states meet. With neither, every state is observed.
        extra_rows: further observed states, besides those of `data` or `where`.
        supervised_concepts: concepts that are annotated on every observed state.
        annotated_rows: annotated states, in any form that `data` takes. An empty cell is not annotated.
        annotated_cells: entries `{"state": row, "concepts": names}`, for states annotated in part.
        heads: `joint`, `factorized`, `shared`, `objects`, `permuted`, or a list of heads.
        one_to_one: the model never reads two observed states as one, as when it must reconstruct its input.
        label_layer: `fixed` if the model applies the rules, `learned` if it learns its own from the labels.
        name: a title for reports.
        source: the file that the task came from, for error messages.
    """

    name: str
    source: str | None
    concepts: Concepts
    rules: Rules
    labels: tuple[Label, ...]
    data: Data | None
    where: Expr | None
    extra_states: tuple[tuple[int, ...], ...]
    supervised_concepts: tuple[int, ...]
    annotations: tuple[Annotation, ...]
    architecture: Architecture
    one_to_one: bool
    label_layer: str
    tolerance: Fraction  # the share of the data on which a map may change the label

    def __init__(
        self,
        concepts: Mapping[str, Any],
        labels: Mapping[str, Rule] | Rule,
        *,
        define: Mapping[str, Rule] | None = None,
        constraints: Mapping[str, Rule] | None = None,
        data: Any = None,
        where: Rule | None = None,
        extra_rows: Any = None,
        supervised_concepts: Sequence[str] = (),
        annotated_rows: Any = None,
        annotated_cells: Sequence[Mapping[str, Any]] = (),
        heads: Heads = "joint",
        one_to_one: bool = False,
        label_layer: str = "fixed",
        name: str = "",
        source: str | None = None,
    ) -> None:
        with located(source):
            if not isinstance(name, str):
                raise TaskError(f"name: expected text, got {name!r}")
            if not isinstance(one_to_one, bool):
                raise TaskError(f"[model] one_to_one: expected true or false, got {one_to_one!r}")
            if label_layer not in LABEL_LAYERS:
                hint = suggestion(label_layer, LABEL_LAYERS)
                raise TaskError(f"[model] label_layer: unknown layer {label_layer!r}. {hint}")
            if data is not None and where is not None:
                raise TaskError("[data]: give either rows or a condition, not both")
            declared = declare_concepts(concepts)
            rules = Rules(declared, {} if define is None else define, where, {} if constraints is None else constraints)
            read_labels = rules.labels(labels)
            if any(label.is_set for label in read_labels) and (one_to_one or label_layer == "learned"):
                raise TaskError("[model]: a label that allows several values needs fixed rules, without one_to_one")
            with located("[model] heads"):
                architecture = declare_heads(heads, declared)
            with located("[data] where"):
                condition = _condition(rules)
            with located("[data]"):
                rows = None if data is None else read_data(data, declared, read_labels)
            with located("[data] extra"):
                extra = [] if extra_rows is None else read_data(extra_rows, declared, read_labels).rows.tolist()
            with located("[supervision] concepts"):
                supervised = tuple(sorted(set(declared.select(supervised_concepts))))
            with located("[supervision] cells"):
                annotations = read_annotated_cells(annotated_cells, declared, read_labels)
            with located("[supervision]"):
                if annotated_rows is not None:
                    annotations += read_annotated_rows(annotated_rows, declared, read_labels, rows, distinct=True)
        vars(self).update(
            name=name,
            source=source,
            concepts=declared,
            rules=rules,
            labels=read_labels,
            data=rows,
            where=condition,
            extra_states=tuple(map(tuple, extra)),
            supervised_concepts=supervised,
            annotations=tuple(annotations),
            architecture=architecture,
            one_to_one=one_to_one,
            label_layer=label_layer,
            tolerance=Fraction(0),
        )

    @property
    def label_parts(self) -> list[Expr]:
        return [part for label in self.labels for part in label.parts]

    @property
    def fixed_labels(self) -> list[Expr]:
        """The rules that the model applies to its own predictions."""
        return self.label_parts if self.label_layer == "fixed" else [self.allowed] * (self.allowed is not TRUE)

    @property
    def allowed(self) -> Expr:
        return self.rules.allowed

    @property
    def has_label_sets(self) -> bool:
        return any(label.is_set for label in self.labels)

    @property
    def targets(self) -> list[Expr]:
        """What an image must share with its observed state: a concept supervised everywhere acts as one more label."""
        return list(dict.fromkeys([*self.fixed_labels, *map(self.value_of, self.supervised_concepts)]))

    @property
    def distinguished(self) -> list[Expr]:
        """Observed states that differ in one of these must not be read as one state."""
        if self.one_to_one:
            return list(map(self.value_of, range(len(self.concepts))))
        return self.label_parts if self.label_layer == "learned" else []

    def value_of(self, concept: int) -> Expr:
        return leaf(concept, range(self.concepts.sizes[concept]))

    @property
    def has_label(self) -> Expr:
        return every(map(is_defined, self.label_parts))

    @property
    def whole_label(self) -> list[Expr]:
        """The label parts, all undefined wherever one is: states without a label are then alike."""
        return [scalar(only_if(self.has_label, part)) for part in self.label_parts]

    def with_heads(self, heads: Heads) -> "Task":
        """The same task under another architecture."""
        with located(self.source), located("heads"):
            architecture = declare_heads(heads, self.concepts)
        return self.replaced(architecture=architecture)

    def with_other_heads(self) -> list["Task"]:
        """Under each named architecture that fits the task and differs from those before it."""
        variants = [self]
        for name in NAMED:
            with suppress(TaskError):
                variant = self.with_heads(name)
                if not any(variant.architecture.is_like(known.architecture) for known in variants):
                    variants.append(variant)
        return variants[1:]

    def fully_observed(self, annotations: tuple[Annotation, ...] = ()) -> "Task":
        """The same task with every state observed, and these annotations."""
        return self.replaced(data=None, where=None, extra_states=(), annotations=annotations)

    def without_labels(self) -> "Task":
        """What is left to constrain a map: the concept labels, and `one_to_one`."""
        return self.replaced(labels=(), label_layer="fixed", tolerance=Fraction(0))

    def knowledge_with(self, others: Sequence["Task"] = ()) -> "Task":
        """The labels of this task and of the others, with no data and no concept labels."""
        labels = {label.name: label for label in self.labels}
        for number, other in enumerate(others, 2):
            if other.concepts != self.concepts or not other.architecture.is_like(self.architecture):
                what = "concepts, values and order" if other.concepts != self.concepts else "heads"
                raise TaskError(f"{other.source or f'task {number}'} must have the same {what} as the first task")
            for label in other.labels:
                name = f"{label.name} (task {number})" if label.name in labels else label.name
                labels[name] = replace(label, name=name)
        title = " and ".join(task.name for task in (self, *others) if task.name)
        return self.fully_observed().replaced(
            name=title,
            labels=tuple(label.as_plain_values() for label in labels.values()),
            supervised_concepts=(),
            one_to_one=False,
            label_layer="fixed",
        )

    def replaced(self, **fields: Any) -> "Task":
        """A copy with other fields, which are taken as they are. It is not part of the public interface."""
        return _with_fields(vars(self) | fields)

    def __reduce__(self) -> tuple[Any, ...]:
        """Equal expressions must be one object, so another process reads the rules again."""
        rules, data = self.rules, self.data
        sources = rules.definitions, rules.where, rules.constraints, {label.name: label.source for label in self.labels}
        plain = {name: value for name, value in vars(self).items() if name not in ("rules", "labels", "where")}
        if data:
            plain["data"] = replace(data, recorded=replace(data.recorded, origin=None))
        return _unpickled, (plain, self.where is not None, *sources)

    def __repr__(self) -> str:
        support = (
            f"{len(self.data.rows):,} rows" if self.data else "all states" if self.where is None else "a condition"
        )
        title = f"{self.name!r}: " if self.name else ""
        labels = listing((label.name for label in self.labels), 4)
        return f"<Task {title}{len(self.concepts)} concepts -> {labels}; {support}; {self.architecture.name} heads>"


def _condition(rules: Rules) -> Expr | None:
    return None if rules.where is None else takes(truth(scalar(rules.read(rules.where))), 1)


def _with_fields(fields: Mapping[str, Any]) -> Task:
    task = object.__new__(Task)
    vars(task).update(fields)
    return task


def _unpickled(
    plain: dict[str, Any], has_where: bool, definitions: Any, where: Any, constraints: Any, labels: Any
) -> Task:
    rules = Rules(plain["concepts"], definitions, where if has_where else None, constraints)
    read = tuple(rules.label(name, source) for name, source in labels.items())
    return _with_fields(plain | {"rules": rules, "labels": read, "where": _condition(rules)})
