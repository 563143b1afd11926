"""Turns the cells of a table into positions among each concept's values."""

from typing import TYPE_CHECKING, Any

import numpy as np

from fiberscope.task.sequences.lengths import ABSENT, Lengths
from fiberscope.task.tables.spelling import MARKED, declaring_missing, may_mark_missing
from fiberscope.task.tables.table import Table
from fiberscope.task.values import Spellings, is_blank, meaning, shown
from fiberscope.util.arrays import Array
from fiberscope.util.errors import TaskError, listing

if TYPE_CHECKING:
    from fiberscope.task.concepts import Concept, Concepts

BLANK = -1
_UNRECORDED = -2  # a cell of a sequence that is declared missing: the step is there, but its value is not


def encode(concepts: "Concepts", table: Table, blanks: bool, open_ends: bool) -> Array:
    columns = np.full((len(concepts), table.length), BLANK, dtype=np.int16)
    spellings = {values: Spellings(values) for values in {concept.values for concept in concepts}}
    for position, concept in enumerate(concepts):
        if concept.name in table.columns:
            columns[position] = _encode_column(table, concept, spellings[concept.values], blanks)
    for lengths in concepts.lengths:
        _close_ends(columns, lengths, table, blanks, open_ends)
    if concepts.lengths:
        columns[columns == _UNRECORDED] = BLANK
    rows = columns.T.astype(np.int32, order="C")
    rows.flags.writeable = False
    return rows


def _encode_column(table: Table, concept: "Concept", spellings: Spellings, blanks: bool) -> Array:
    def code_of(cell: Any) -> int:
        if is_blank(cell) and not (isinstance(cell, str) and cell in concept.values):
            if cell is MARKED and marks_in_use:
                raise TaskError(f"{marks_in_use[0]!r} is declared as missing, but is also a value of {concept.name}")
            if concept.values[-1] is ABSENT:
                return _UNRECORDED if cell is MARKED else BLANK
            if blanks:
                return BLANK
            hint = "" if table.missing else f". To leave such rows out, pass {declaring_missing('')}"
            if concept.values == (0, 1):
                hint += '. If it means false, pass --recode "=0"'
            raise TaskError(f"the cell is empty, but a row of data needs a value for every concept{hint}")
        position = spellings.position(cell)
        if position is None:
            values = listing((repr(shown(value)) for value in concept.real_values), 12)
            raise TaskError(f"{cell!r} is not a value of {concept.name}, which takes {values}{_hint(cell, concept)}")
        return position

    marks_in_use = [mark for mark in table.missing if not is_blank(mark) and spellings.position(mark) is not None]
    return table.decode(concept.name, code_of)


def _hint(cell: Any, concept: "Concept") -> str:
    if not may_mark_missing(cell):
        return ""
    hint = f". If it means that there is none, pass {declaring_missing(cell)}"
    if concept.values[-1] is ABSENT:
        return f'{hint}. If it pads a shorter example, pass --recode="{str(cell).strip()}="'
    return (
        f"{hint}. If it means false, pass --recode=-1=0" if concept.values == (0, 1) and meaning(cell) == -1 else hint
    )


def _close_ends(columns: Array, lengths: Lengths, table: Table, blanks: bool, open_ends: bool) -> None:
    """Write ABSENT after the last value of each row. `columns` has a row for each concept.

    With `blanks`, a row may have gaps, or too few values to tell where it ends.
    """

    def refuse(faulty: Array, cause: str) -> None:
        if faulty.any():
            row = int(faulty.argmax())
            raise TaskError(f"{table.place(row)}: {cause.replace('STEPS', str(steps[row]))}")

    places = np.arange(lengths.longest)[:, None]
    ends: list[Array] = []
    for name, members in zip(lengths.arrays, lengths.members, strict=True):
        is_filled = columns[list(members)] != BLANK
        steps = (is_filled * (places + 1)).max(axis=0, initial=0)
        for place, title in enumerate(table.members(name)[lengths.longest :], lengths.longest):
            steps[~table.blanks(title)] = place + 1
        wish = f"{name} has STEPS values, but its count is {lengths}"
        refuse(steps > lengths.longest, wish)
        if not blanks:
            refuse(steps < lengths.shortest, wish)
            refuse(is_filled.sum(axis=0) < steps, f"{name} has an empty cell before its last value")
            refuse(steps != (ends[0] if ends else steps), f"{name} has STEPS values, but {lengths.arrays[0]} has not")
        ends.append(steps)
    end = np.max(ends, axis=0)
    for members, absent in zip(lengths.members, lengths.absent, strict=True) if not open_ends else ():
        columns[list(members)] = np.where((places >= end) & (end >= lengths.shortest), absent, columns[list(members)])
