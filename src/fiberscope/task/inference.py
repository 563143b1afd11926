"""Concepts read off the columns of a table, where no task declares them."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fiberscope.logic.expressions.operators import Value
from fiberscope.task.concepts import MAX_VALUES
from fiberscope.task.tables.spelling import (
    MARKED,
    TRUTH_WORDS,
    declaring_missing,
    identifier,
    may_mark_missing,
)
from fiberscope.task.tables.table import Cells, Table
from fiberscope.task.tables.wanted import arrays_among, stem_of
from fiberscope.task.values import is_blank, meaning
from fiberscope.util.errors import TaskError

_CODE = re.compile(r"0\d+")


def infer_domain(table: Table, titles: Sequence[str], keep: Sequence[Any] = ()) -> tuple[Value, ...]:
    """The values in these columns, in order, each once however it is spelt. Truth values alone give (0, 1).

    A cell that may stand for "no value" is refused, unless the table declares it missing or `keep` lists it.
    """
    cells = list(dict.fromkeys(cell for title in titles for cell in _filled(table, title)))
    if not cells:
        raise TaskError(f"{table.file or 'the table'}: the column {titles[0]} has no values")
    meanings = set(map(meaning, cells))
    for title in titles if any(map(may_mark_missing, cells)) else ():
        _refuse_doubtful(table, title, meanings, set(map(meaning, keep)))
    if any(isinstance(cell, str) and _CODE.fullmatch(cell.strip()) for cell in cells):
        return tuple(sorted({str(cell).strip() for cell in cells}))  # 01 is a name, not the number 1
    if meanings <= {0, 1}:
        return (0, 1)
    values: dict[Value, Value] = {}
    for cell in cells:
        is_word = isinstance(meaning(cell), str) or str(cell).strip().casefold() in TRUTH_WORDS
        values.setdefault(meaning(cell), " ".join(cell.split()) if is_word and isinstance(cell, str) else meaning(cell))
    return tuple(values[key] for key in sorted(values, key=lambda key: (isinstance(key, str), key)))


def infer_concepts(
    table: Table, titles: Sequence[str], keep: Sequence[Any] = (), lengths: Mapping[str, str] | None = None
) -> tuple[dict[str, Any], dict[str, str]]:
    """Declarations for these columns, as `Task` takes them, and the title of each concept's column.

    Columns such as `digit_0` and `digit_1` become an array, with the values of them all. `lengths` makes
    sequences of some, as `infer_lengths` gives it.
    """
    arrays = [[titles[position] for position in members] for members in arrays_among(titles)]
    array_of = {title: members for members in arrays for title in members}
    declarations: dict[str, Any] = {}
    title_of: dict[str, str] = {}
    uses: Counter[str] = Counter()
    for members in dict.fromkeys(tuple(array_of.get(title, [title])) for title in titles):
        name = stem = identifier(stem_of(members[0]) if len(members) > 1 else members[0])
        while name in declarations:
            uses[stem] += 1
            name = f"{stem}_v{uses[stem] + 1}"
        values = list(infer_domain(table, members, keep))
        count = (lengths or {}).get(members[0], len(members))
        declarations[name] = {"values": values, "count": count} if len(members) > 1 else values
        title_of |= {f"{name}[{place}]" if len(members) > 1 else name: title for place, title in enumerate(members)}
    return declarations, title_of


def infer_lengths(table: Table, titles: Sequence[str]) -> dict[str, str]:
    """For each column of an array whose empty cells all stand at the ends of rows, its lengths, such as `1..5`."""
    lengths: dict[str, str] = {}
    for positions in arrays_among(titles) if not any(map(is_blank, table.missing)) else ():
        members = [titles[position] for position in positions]
        ended = np.array([table.decode(title, lambda cell: is_blank(cell) and cell is not MARKED) for title in members])
        if ended[-1].any() and not ended[0].any() and (ended[:-1] <= ended[1:]).all():
            lengths |= dict.fromkeys(members, f"{len(members) - ended.sum(axis=0).max()}..{len(members)}")
    return lengths


def _filled(table: Table, title: str) -> list[Any]:
    cells = [cell for cell in dict.fromkeys(Cells.of(table.columns[title]).spellings) if not is_blank(cell)]
    if len(cells) > 10 * MAX_VALUES:  # room for several spellings of each value
        raise TaskError(f"the column {title} has {len(cells):,} values, more than the limit of {MAX_VALUES:,}")
    if not all(isinstance(cell, str | int) for cell in cells):
        table.decode(title, lambda cell: is_blank(cell) or meaning(cell) is None)  # names a cell that is no value
    return cells


def _refuse_doubtful(table: Table, title: str, meanings: set[Value], kept: set[Value]) -> None:
    plain = [value for value in meanings if not may_mark_missing(value)]
    # `none` among words, or -1 among other negative numbers, is a value like them.
    if any(isinstance(value, str) for value in plain):
        kept = kept | {"none"}
    if any(not isinstance(value, str) and value < 0 for value in plain):
        kept = kept | {-1, -9}

    def check(cell: Any) -> int:
        if not is_blank(cell) and may_mark_missing(cell) and meaning(cell) not in kept:
            if meanings == {-1, 1}:
                raise TaskError(
                    f"{cell!r} may mean false, may be a value, or may mean that there is none. Pass --recode=-1=0 for "
                    f'the first, --keep "-1" for the second, or {declaring_missing(cell)} for the third'
                )
            raise TaskError(
                f"{cell!r} may be a value, or may mean that there is none. "
                f'Pass --keep "{str(cell).strip()}" for the first, or {declaring_missing(cell)} for the second'
            )
        return 0

    table.decode(title, check)
