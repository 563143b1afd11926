"""How the rules compare with the labels that the data records."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fiberscope.task.maps.map import Map, Shown


@dataclass(frozen=True)
class Conflict:
    """A state that the data records under several labels, the commonest first."""

    state: Mapping[str, Shown]
    labels: tuple[Mapping[str, Any], ...]
    times: tuple[int, ...]
    data_rows: tuple[tuple[int, ...], ...]  # the first few for each


@dataclass(frozen=True)
class BetterFit:
    """A relabeling after which the rules match more recorded labels than on the true concepts."""

    map: Map
    accuracy: float


@dataclass(frozen=True)
class LabelCheck:
    """The rules against the labels recorded in the data."""

    rows: int  # that record at least one label
    disagreeing_rows: int
    agreeing_rows: int  # whose labels are as the rules give them, and whose state has all its labels in such rows
    by_label: Mapping[str, int]
    first: str | None  # the first disagreement, in words
    states: int
    conflicting_states: int
    conflicts: tuple[Conflict, ...]  # those that cost most rows
    best_accuracy: float | None  # of any function of the concepts, on the rows that record every label
    better_columns: Mapping[str, str]  # for a label, the column of another that its rule fits far better
    is_undetermined: bool  # the model has no rules but the data's own, and what disagrees no rules could fit
    reordering: BetterFit | None = None  # of columns or values
    preferred: BetterFit | None = None  # by a model with the task's heads
    preferred_is_best: bool = False  # no map of those heads fits better than it, or than the truth if there is none
