"""A task: concepts, knowledge, support, concept labels and architecture."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from fiberscope.logic.expressions.algebra import every, is_defined, takes
from fiberscope.logic.expressions.expression import TRUE, Expr, leaf
from fiberscope.logic.expressions.sequences import only_if, scalar
from fiberscope.task.arguments import Declarations, check_settings
from fiberscope.task.arguments import Examples as Examples
from fiberscope.task.arguments import Heads as Heads
from fiberscope.task.arguments import Rule as Rule
from fiberscope.task.concepts import Concepts, declare_concepts
from fiberscope.task.data import Annotation, Data, read_annotated_cells, read_annotated_rows, read_data
from fiberscope.task.heads import NAMED, Architecture, declare_heads
from fiberscope.task.rules import Label, Readers, Rules
from fiberscope.task.sequences.any_length import ONE_HEAD_FOR_ALL_STEPS, lengthened, settled, with_places_for
from fiberscope.task.tables.table import TableLike
from fiberscope.util.errors import TaskError, listing, located, suggestion

LABEL_LAYERS = ("fixed", "learned")
EXAMPLES = ("all", "true", "unstated")


@dataclass(frozen=True, init=False, repr=False, eq=False)
class Task:
    """A learning task. It is checked when made, and never changes.

    Args:
        concepts: each name with its values: `"bool"`, `"0..9"`, a list or a range; for an array,
            `{"values": ..., "count": n}`, where `n` may be lengths such as `"1..5"` or `"1.."`. With
            `"known": True`, it is given with each example, and no head reads it.
        labels: each label's name with an expression, or with a function that takes concepts by name.
            A lone expression or function is the label `y`. It may be left out if there are `constraints`.
        define: named expressions, for use in later ones.
        constraints: named conditions that every state must meet, true or predicted.
        data: the observed rows: a list, an array, a data frame or the path of a CSV file. Columns named like
            labels hold recorded labels.
        where: instead of `data`, the condition that observed states meet. It may name a label.
            With neither, every state is observed.
        examples: for yes-or-no labels without `data`: training sees `all` examples, or only `true` ones. With
            `unstated` the counts are for all, and a gate needs both.
        closed: no state exists besides the observed ones, so no cell is free.
        extra_rows: further observed states, besides those of `data` or `where`.
        supervised_concepts: concepts that are annotated on every observed state.
        annotated_rows: annotated states, in any form that `data` takes. An empty cell is not annotated.
        annotated_cells: entries `{"state": row, "concepts": names}`, for states annotated in part.
        heads: `joint`, `factorized`, `shared`, `objects`, `permuted`, or a list of heads.
        one_to_one: the model never reads two observed states as one, as when it must reconstruct its input.
        label_layer: `fixed` if the model applies the rules, `learned` if it learns its own from the labels.
        name: a title for reports.
        notes: sentences on what an importer assumed, which reports show.
        doubts: sentences on assumptions that nobody stated. A gate does not pass while there are any.
        unlisted: for a table of knowledge, the choice of `load` for states without a row, which reports name.
        source: the file that the task came from, for error messages.
    """

    name: str
    source: str | None
    concepts: Concepts
    rules: Rules
    labels: tuple[Label, ...]
    data: Data | None
    where: Expr | None
    examples: Examples
    closed: bool
    extra_states: tuple[tuple[int, ...], ...]
    supervised_concepts: tuple[int, ...]  # those that every map keeps on every observed state: known inputs too
    annotations: tuple[Annotation, ...]
    architecture: Architecture
    one_to_one: bool
    label_layer: str
    notes: tuple[str, ...]
    doubts: tuple[str, ...]
    unlisted: str | None
    tolerance: Fraction  # the share of the data on which a map may change the label

    def __init__(
        self,
        concepts: Declarations,
        labels: Mapping[str, Rule] | Rule | None = None,
        *,
        define: Mapping[str, Rule] | None = None,
        constraints: Mapping[str, Rule] | None = None,
        data: TableLike | None = None,
        where: Rule | None = None,
        examples: Examples = "all",
        closed: bool = False,
        extra_rows: TableLike | None = None,
        supervised_concepts: Sequence[str] = (),
        annotated_rows: TableLike | None = None,
        annotated_cells: Sequence[Mapping[str, Sequence[object]]] = (),
        heads: Heads = "joint",
        one_to_one: bool = False,
        label_layer: str = "fixed",
        name: str = "",
        notes: Sequence[str] = (),
        doubts: Sequence[str] = (),
        unlisted: str | None = None,
        source: str | None = None,
    ) -> None:
        with located(source):
            check_settings(
                texts={"name": name, "[data] unlisted": "" if unlisted is None else unlisted},
                switches={"[model] one_to_one": one_to_one, "[data] closed": closed},
                sentences={"notes": notes, "doubts": doubts},
            )
            if label_layer not in LABEL_LAYERS:
                hint = suggestion(label_layer, LABEL_LAYERS)
                raise TaskError(f"[model] label_layer: unknown layer {label_layer!r}. {hint}")
            if data is not None and where is not None:
                raise TaskError("[data]: give either rows or a condition, not both")
            declared = declare_concepts(concepts)
            if declared.has_any_length:
                sources = {"[data]": data, "[data] extra": extra_rows, "[supervision]": annotated_rows}
                titles = list(map(str, labels if isinstance(labels, Mapping) else ["y"]))
                declared, (data, extra_rows, annotated_rows) = with_places_for(
                    declared, sources, annotated_cells, titles
                )
            rules = Rules(declared, {} if define is None else define, where, {} if constraints is None else constraints)
            read_labels = rules.labels(labels)
            if any(label.is_set for label in read_labels) and (one_to_one or label_layer == "learned"):
                raise TaskError("[model]: a label that allows several values needs fixed rules, without one_to_one")
            with located("[model] heads"):
                architecture = declare_heads(heads, declared)
            with located("[data] where"):
                condition = rules.observed(read_labels)
            with located("[data]"):
                rows = None if data is None else read_data(data, declared, read_labels)
            with located("[data] extra"):
                extra = [] if extra_rows is None else read_data(extra_rows, declared, read_labels).rows.tolist()
            with located("[supervision] concepts"):
                supervised = tuple(sorted({*declared.select(supervised_concepts), *declared.known}))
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
            examples="all",
            closed=closed,
            extra_states=tuple(map(tuple, extra)),
            supervised_concepts=supervised,
            annotations=tuple(annotations),
            architecture=architecture,
            one_to_one=one_to_one,
            label_layer=label_layer,
            notes=tuple(notes),
            doubts=tuple(doubts),
            unlisted=unlisted,
            tolerance=Fraction(0),
        )
        if examples != "all":
            vars(self).update(vars(self.with_examples(examples)))
        elif declared.has_any_length:
            with located(source):
                vars(self).update(vars(settled(self)))

    @property
    def label_parts(self) -> list[Expr]:
        return [part for label in self.labels for part in label.parts]

    @property
    def fixed_labels(self) -> list[Expr]:
        """The rules that the model applies to its own predictions. It also keeps the length of each sequence."""
        kept_lengths = [lengths.length for lengths in self.concepts.lengths]
        if self.label_layer == "fixed":
            return [*self.label_parts, *kept_lengths]
        return kept_lengths if self.allowed is TRUE else [self.allowed, *kept_lengths]

    @property
    def annotated_concepts(self) -> tuple[int, ...]:
        """The concepts that the user annotates on every observed state."""
        return tuple(concept for concept in self.supervised_concepts if not self.concepts[concept].known)

    @property
    def readers(self) -> Readers:
        """The temporal rules in use, and the names of the sequences that rules read directly."""
        of_support = self.rules.readers_of(None if self.where is None else self.rules.where)
        return of_support.union(*(label.readers for label in self.labels))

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
    def observes_every_state(self) -> bool:
        """Whether, rows aside, nothing rules a state out: it has no condition, and every state has a label."""
        return self.where is None and self.has_label is self.concepts.well_formed

    @property
    def whole_label(self) -> list[Expr]:
        """The label parts, all undefined wherever one is: states without a label are then alike."""
        return [scalar(only_if(self.has_label, part)) for part in self.label_parts]

    @property
    def givens(self) -> list[Expr]:
        """What the model is told with each example, and so no map changes: its known inputs and its lengths."""
        return [*map(self.value_of, self.concepts.known), *(lengths.length for lengths in self.concepts.lengths)]

    def with_longest(self, steps: int) -> "Task":
        """The same task, in which each array of any length has places for examples of so many steps."""
        with located(self.source):
            return lengthened(self, dict.fromkeys(self.concepts.arrays, steps))

    def with_heads(self, heads: Heads) -> "Task":
        """The same task under another architecture."""
        with located(self.source), located("heads"):
            architecture = declare_heads(heads, self.concepts)
            if self.concepts.has_any_length and architecture.name not in ONE_HEAD_FOR_ALL_STEPS:
                raise TaskError("an array of any length needs one head for all its steps; use shared heads")
        return self.replaced(architecture=architecture)

    @property
    def examples_unstated(self) -> bool:
        """Whether nothing says that training sees false examples. A pass must then hold without them too."""
        return self.examples == "unstated" and self.data is None

    def with_examples(self, examples: Examples) -> "Task":
        """The same task, trained on `all` examples, or only on those for which every yes-or-no label is `true`."""
        with located(self.source), located("[data] examples"):
            if examples not in EXAMPLES:
                raise TaskError(f"unknown choice {examples!r}. {suggestion(examples, EXAMPLES)}")
            if self.data and examples == "true":
                raise TaskError("the rows of the data already say which examples training sees")
            if self.data:
                task = self.replaced(examples="all")
            else:
                task = self.replaced(examples=examples, where=self.condition_for(examples))
        with located(self.source):
            return settled(task) if self.concepts.has_any_length else task

    def condition_for(self, examples: Examples) -> Expr | None:
        """The condition that the rules state, and with it the one that this choice of examples adds."""
        stated = None if self.where is None else self.rules.observed(self.labels)
        true = TRUE if examples == "all" else _only_true(self.labels)
        if examples != "true":
            return stated
        return true if stated is None else every([stated, true])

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
        return self.replaced(
            data=None, where=None, examples="all", closed=False, extra_states=(), annotations=annotations
        )

    def without_labels(self) -> "Task":
        """What is left to constrain a map: the concept labels, and `one_to_one`."""
        return self.replaced(labels=(), label_layer="fixed", tolerance=Fraction(0))

    def knowledge_with(self, others: Sequence["Task"] = ()) -> "Task":
        """The labels of this task and of the others, with no data and no concept labels."""
        sequences = [lengths for task in (self, *others) for lengths in task.concepts.lengths if lengths.is_unlimited]
        if len(longest := {lengths.longest for lengths in sequences}) > 1 and others:
            first, *rest = (task.with_longest(max(longest)) for task in (self, *others))
            return first.knowledge_with(rest)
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
            supervised_concepts=self.concepts.known,
            one_to_one=False,
            label_layer="fixed",
        )

    def replaced(self, **fields: Any) -> "Task":
        """A copy with other fields, which are taken as they are. It is not part of the public interface."""
        task = object.__new__(Task)
        vars(task).update(vars(self) | fields)
        return task

    def __repr__(self) -> str:
        support = "all states" if self.where is None else "a condition"
        support = f"{len(self.data.rows):,} rows" if self.data else support
        title = f"{self.name!r}: " if self.name else ""
        concepts = f"{len(self.concepts)} concepts"
        concepts = listing(self.concepts.declarations(), 4) if self.concepts.lengths else concepts
        labels = listing((label.name for label in self.labels), 4)
        return f"<Task {title}{concepts} -> {labels}; {support}; {self.architecture.name} heads>"


def _only_true(labels: Sequence[Label]) -> Expr:
    parts = [part for label in labels if label.is_yes_or_no for part in label.parts]
    if not parts:
        raise TaskError("it applies to yes-or-no labels, and this task has none")
    return every(takes(part, 1) for part in parts)
