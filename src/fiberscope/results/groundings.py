"""What `ground` returns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from fiberscope.results.display import NOT_IN_JSON, Displayed
from fiberscope.results.findings import DeclaredHeads
from fiberscope.task.concepts import Concepts
from fiberscope.task.maps.map import Shown
from fiberscope.task.values import shown
from fiberscope.util.arrays import Array

ByExample: TypeAlias = ArrayLike | Mapping[str, ArrayLike]

# What keeps a grounding from being settled, gravest first.
Obstacle: TypeAlias = Literal["labels_do_not_fit", "values_overlap", "spot_check", "rivals", "unnamed", "unconfirmed"]


class Question(NamedTuple):
    example: int  # counted from 0
    concept: str


@dataclass(frozen=True)
class DoubtedAnswer:
    example: int
    concept: str
    value: Shown
    expected: Shown  # from the inputs, the labels and the other answers


@dataclass(frozen=True)
class ValueShare:
    """A value of a concept, which stands for all the concepts that its head reads in the same way."""

    concept: str
    value: Shown
    share: float
    answers: int
    typical: tuple[Question, ...]


@dataclass(frozen=True)
class Renaming:
    concept: str
    value: Shown
    becomes: Shown
    share: float  # of the concept's inputs
    typical: Question


@dataclass(frozen=True)
class Rival:
    """Another naming of the inputs that fits the labels about as well, and that the answers do not refute."""

    label_accuracy: float
    differs: float  # the share of all concept values
    changes: tuple[Renaming, ...]  # the largest first


@dataclass(frozen=True)
class SpotCheck:
    """Concept values drawn at random, whose answers are used for nothing else. "Cannot tell" counts as wrong."""

    size: int
    answered: int
    right: int
    confidence: float
    lower_bound: float | None  # on the share of `concepts` that is right, once every question has an answer


@dataclass(frozen=True, repr=False, eq=False)
class Grounding(Displayed):
    """The concepts of every example, what to annotate next, and whether that can stop."""

    task: str
    heads: DeclaredHeads
    method: Literal["groups", "committee"]
    obstacles: tuple[Obstacle, ...]
    questions: tuple[Question, ...]  # best first
    asking_helps: bool  # false once more answers are unlikely to settle it
    label_accuracy: float  # of concepts read from the inputs alone
    chance_accuracy: float  # of the same concepts, against the labels of other examples
    naming_accuracy: float  # the label accuracy of the chosen naming, measured as that of the rivals is
    estimated_error: float  # the share of `concepts` that lies between values
    values: tuple[ValueShare, ...]
    rivals: tuple[Rival, ...]
    doubted: tuple[DoubtedAnswer, ...]  # the answers that everything else speaks against
    spot_check: SpotCheck | None
    seed: int
    annotations: Mapping[Question, Shown | None] = field(metadata=NOT_IN_JSON)  # None for "cannot tell"
    indices: Array = field(metadata=NOT_IN_JSON)  # `concepts`, as positions among the declared values
    confidence: Array = field(metadata=NOT_IN_JSON)
    annotated: Array = field(metadata=NOT_IN_JSON)  # like `indices`, for training: -1 unless annotated and not doubted
    _concepts: Concepts
    _reader: Callable[[ByExample, ByExample | None], Array]
    _pictures: Mapping[Question, Array]  # small ones, of the inputs that the report names
    _work: Mapping[str, Array]  # what a later round need not repeat

    json_properties = ("settled", "examples", "answers")

    @property
    def settled(self) -> bool:
        """True only if no materially different naming is left, the inputs separate, and answers confirm it."""
        return not self.obstacles

    @property
    def examples(self) -> int:
        return len(self.indices)

    @property
    def answers(self) -> int:
        return len(self.annotations)

    @property
    def names(self) -> tuple[str, ...]:
        """Of the columns of `concepts`: every concept but the known inputs."""
        return self._concepts.names

    @property
    def concepts(self) -> Array:
        """The value of each concept of each example. It is None after the end of a sequence."""
        return _values_at(self.indices, self._concepts)

    def predict(self, inputs: ByExample, lengths: ByExample | None = None) -> Array:
        """The values for new inputs, which need no labels, in the shape (examples, concepts)."""
        return _values_at(self._reader(inputs, lengths), self._concepts)

    def __bool__(self) -> bool:
        raise TypeError("a grounding has no truth value: test its `settled`")

    def __repr__(self) -> str:
        state = "settled" if self.settled else "not settled"
        return f"<Grounding of {self.examples:,} examples from {self.answers:,} annotations: {state}>"


def _values_at(indices: Array, concepts: Concepts) -> Array:
    """Integers if all values are, else objects."""
    values = [list(map(shown, concept.values)) for concept in concepts]
    if (indices == concepts.sizes).any():
        values = [[*own, None] for own in values]
    dtype = None if all(isinstance(value, int) for own in values for value in own) else object
    return np.column_stack([np.array(own, dtype=dtype)[column] for own, column in zip(values, indices.T, strict=True)])
