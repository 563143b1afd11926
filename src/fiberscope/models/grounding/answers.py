"""Annotations and frequencies, in the forms in which users give them."""

from collections.abc import Mapping, Sequence
from functools import partial
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np

from fiberscope.models.grounding.inputs import Wiring
from fiberscope.models.grounding.sample import CANNOT_TELL, Answers, Place
from fiberscope.results.groundings import Question
from fiberscope.task.concepts import Concept, Concepts
from fiberscope.task.data import DATA_ROW
from fiberscope.task.maps.map import Shown
from fiberscope.task.tables.sources import as_table
from fiberscope.task.tables.spelling import is_blank, meaning
from fiberscope.task.tables.table import Table, TableLike
from fiberscope.task.values import Spellings, shown
from fiberscope.util.arrays import Array
from fiberscope.util.errors import TaskError, listing, located
from fiberscope.util.phrases import names_text

Annotations: TypeAlias = Mapping[tuple[int, str], Shown | None] | TableLike
Frequencies: TypeAlias = Mapping[str, Sequence[float] | Mapping[Shown, float]]

_NOT_ANNOTATED = -2
_MARKS: dict[object, int] = {-1: _NOT_ANNOTATED, "?": CANNOT_TELL, "cannot tell": CANNOT_TELL}
_LEAST_FREQUENCY = 1e-4  # a value that is said never to occur is still believed where it is annotated


def position_of(value: object, concept: Concept) -> int:
    """Of an answer among the concept's values. None is "cannot tell"."""
    if value is None:
        return CANNOT_TELL
    try:
        position = Spellings(concept.values).position(value.item() if hasattr(value, "item") else value)
    except (TypeError, ValueError, RuntimeError):  # as for an array of several numbers
        position = None
    if position is None:
        values = listing((repr(shown(own)) for own in concept.values), 12)
        raise TaskError(f"{value!r} is not a value of {concept.name}, which takes {values}")
    return position


def named_answers(answers: Answers, concepts: Concepts) -> dict[Question, Shown | None]:
    named = {}
    for (example, concept), value in answers.items():
        told = None if value == CANNOT_TELL else shown(concepts[concept].values[value])
        named[Question(example, concepts.names[concept])] = told
    return named


def read_annotations(given: Any, concepts: Concepts, is_present: Array) -> dict[Place, int]:
    with located("annotations"):
        if given is None:
            return {}
        if isinstance(given, Mapping) and all(isinstance(key, tuple) and len(key) == 2 for key in given):
            return dict(_answer(example, name, value, concepts, is_present) for (example, name), value in given.items())
        if isinstance(given, np.ndarray | list | tuple):
            return answers_in_table(as_table(given, concepts.names), concepts, is_present)
        return answers_in_table(as_table(given, (), [DATA_ROW, *concepts.names]), concepts, is_present)


def _answer(example: object, name: str, value: object, concepts: Concepts, is_present: Array) -> tuple[Place, int]:
    if not isinstance(example, Integral) or isinstance(example, bool) or not 0 <= int(example) < len(is_present):
        raise TaskError(f"there is no example {example!r}; they are numbered from 0 to {len(is_present) - 1}")
    with located(f"example {example} (counted from 0)"):
        if name in concepts.arrays:
            raise TaskError(f"{name} is an array; name one of its members, such as {name}[0]")
        (concept,) = concepts.select([name])
        if not is_present[int(example), concept]:
            raise TaskError(f"it ends before {name}")
        return (int(example), concept), position_of(value, concepts[concept])


def answers_in_table(table: Table, concepts: Concepts, is_present: Array) -> dict[Place, int]:
    """It has a row for each example, or names them by number."""
    if table.columns.keys().isdisjoint(concepts.names):
        raise TaskError(f"{table.file or 'the table'} has no column for any of {names_text(concepts.names)}")
    if DATA_ROW in table.columns:
        examples = table.decode(DATA_ROW, partial(_example_numbered, len(is_present)))
    elif table.length == len(is_present):
        examples = np.arange(table.length)
    else:
        rows = f"{table.file or 'the table'} has {table.length:,} rows for {len(is_present):,} examples"
        raise TaskError(f"{rows}, so it needs a column {DATA_ROW} that numbers them from 1")
    answers: dict[Place, int] = {}
    for number, concept in enumerate(concepts):
        cells = table.decode(concept.name, partial(_cell_answer, concept)) if concept.name in table.columns else ()
        for row in np.flatnonzero(np.not_equal(cells, _NOT_ANNOTATED)).tolist():
            place = int(examples[row]), number
            if not is_present[place]:
                raise TaskError(f"{table.place(row)}: that example ends before {concept.name}")
            if answers.setdefault(place, int(cells[row])) != cells[row]:
                raise TaskError(f"{table.place(row)}: an earlier row gives that example another {concept.name}")
    return answers


def _example_numbered(examples: int, cell: object) -> int:
    number = None if is_blank(cell) else meaning(cell)
    if not isinstance(number, int) or not 1 <= number <= examples:
        raise TaskError(f"{cell!r} is not the number of an example, from 1 to {examples:,}")
    return number - 1


def _cell_answer(concept: Concept, cell: object) -> int:
    """A mark means what it usually does only where it is no value of the concept."""
    if is_blank(cell):
        return _NOT_ANNOTATED
    if Spellings(concept.values).position(cell) is None and meaning(cell) in _MARKS:
        return _MARKS[meaning(cell)]
    return position_of(cell, concept)


def read_frequencies(given: Frequencies | None, wiring: Wiring) -> list[Array | None]:
    """For each output, the mean over those of its concepts that have any."""
    by_concept = {}
    with located("frequencies"):
        if not isinstance(given, Mapping | None):
            raise TaskError(f"expected a dict by concept name, got {given!r}")
        for name, shares in (given or {}).items():
            for concept in wiring.concepts.select([name]):
                with located(name):
                    by_concept[concept] = _distribution(shares, wiring.concepts[concept])
    found = [[by_concept[own] for own in output.concepts if own in by_concept] for output in wiring.outputs]
    return [np.mean(own, axis=0) if own else None for own in found]


def _distribution(shares: Any, concept: Concept) -> Array:
    if isinstance(shares, Mapping):
        by_position = {position_of(value, concept): share for value, share in shares.items()}
        shares = [by_position.get(position) for position in range(len(concept.values))]
    try:
        numbers = np.array(shares, dtype=float)
    except (TypeError, ValueError):
        numbers = np.array(np.nan)
    if numbers.shape != (len(concept.values),) or not (numbers >= 0).all() or not 0 < numbers.sum() < np.inf:
        raise TaskError(f"expected a count or share of at least 0 for each of its {len(concept.values)} values")
    numbers = np.maximum(numbers / numbers.sum(), _LEAST_FREQUENCY)
    return np.asarray(numbers / numbers.sum())
