"""Finds where each sequence ends in a table's rows, and refuses rows that are no sequences of an allowed length."""

import numpy as np

from fiberscope.task.sequences.lengths import Lengths
from fiberscope.task.tables.table import Table
from fiberscope.util.arrays import Array
from fiberscope.util.errors import TaskError

_EMPTY = -1
UNRECORDED = -2  # a cell that is declared missing: the step is there, but its value is not


def close_ends(columns: Array, lengths: Lengths, table: Table, blanks: bool, open_ends: bool) -> None:
    """Write ABSENT after the last value of each row. `columns` has a row for each concept, and -1 for an empty cell.

    With `blanks`, a row may have gaps, or too few values to tell where it ends.
    """

    def refuse(faulty: Array, cause: str) -> None:
        if faulty.any():
            row = int(faulty.argmax())
            raise TaskError(f"{table.place(row)}: {cause.replace('STEPS', str(steps[row]))}")

    places = np.arange(lengths.longest)[:, None]
    ends = []
    for name, members in zip(lengths.arrays, lengths.members, strict=True):
        is_filled = columns[list(members)] != _EMPTY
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
