"""The concepts that pytorch-concepts annotates a tensor with."""

from collections.abc import Sequence
from typing import Any, Protocol

from fiberscope.task.adapters.symbols import Categorical
from fiberscope.task.tables.spelling import identifier
from fiberscope.util.errors import TaskError, suggestion


class Annotated(Protocol):
    """What is read of `torch_concepts.Annotations`, which need not be installed."""

    @property
    def labels(self) -> Sequence[str]: ...
    @property
    def states(self) -> Sequence[Sequence[str]]: ...
    @property
    def types(self) -> Sequence[str]: ...


def concepts_from_annotations(
    annotations: Annotated, *, without: Sequence[str] = (), by_index: bool = False
) -> dict[str, Any]:
    """Concepts as `Task` takes them, from `torch_concepts.Annotations`. Cardinality 1 is a binary concept.

    Args:
        without: the annotated columns that are no concepts, such as the task's labels.
        by_index: number the values of a categorical concept from 0, as tensors do, and do not use its states' names.
    """
    if not all(hasattr(annotations, part) for part in ("labels", "states", "types")):
        raise TaskError(f"expected torch_concepts.Annotations, of version 1.0.0a7 or later, got {annotations!r}")
    without = [without] if isinstance(without, str) else without
    for label in without:
        if label not in annotations.labels:
            raise TaskError(f"no annotated column is named {label!r}. {suggestion(label, annotations.labels)}")
    concepts: dict[str, Any] = {}
    for label, kind, states in zip(annotations.labels, annotations.types, annotations.states, strict=True):
        if label in without:
            continue
        if kind == "continuous":
            raise TaskError(f"the concept {label} is continuous, and only finitely many values can be counted")
        if kind == "categorical" and len(states) == 1:
            raise TaskError(
                f"these annotations do not list the states of {label}; pass those from before to_concept_space"
            )
        if (name := identifier(label)) in concepts:
            raise TaskError(f"two concepts would both be named {name}; rename {label!r}")
        numbered = by_index or list(states) == list(map(str, range(len(states))))
        concepts[name] = "bool" if kind == "binary" else Categorical(range(len(states)) if numbered else states)
    return concepts
