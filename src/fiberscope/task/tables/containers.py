"""Makes a table of a Python object: a data frame, a dict of columns, an array, or rows with or without names."""

import dataclasses
import io
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from fiberscope.task.tables.cells import Cells, Numbers
from fiberscope.task.tables.lists import Block, flattened, is_list, plain_list
from fiberscope.task.tables.name_files import Names
from fiberscope.task.tables.spelling import header_key
from fiberscope.task.tables.table import ROW_NAMES, Table
from fiberscope.task.tables.wanted import Wanted, array_of
from fiberscope.util.errors import TaskError, listing

_PLACEHOLDER = re.compile(r"[_f]?(\d+)")  # what pandas, named tuples and NumPy call a column that has no name


def from_container(source: Any, wanted: Wanted, names: Names | None) -> Table:
    source = as_numpy(source)
    if isinstance(source, Mapping):
        return _from_mapping(source, wanted, names)
    if hasattr(source, "column_names") or hasattr(source, "columns"):
        return _from_frame(source, wanted, names)
    if not _is_collection(source):
        raise TaskError(f"expected a list of rows, got {source!r}")
    if isinstance(source, np.ndarray) and (fields := source.dtype.names):
        return from_columns(fields, lambda position: source[fields[position]], wanted, names)
    if isinstance(source, np.ndarray) and source.size and source.dtype != object:
        matrix = np.asanyarray(source.A if isinstance(source, np.matrix) else source).reshape(len(source), -1)
        if matrix.shape[1] == len(titles := _titles(wanted, names)):
            return from_columns(titles, lambda position: matrix[:, position], wanted, None)
    return _from_rows(plain_list(source), wanted, names)


def from_columns(header: Iterable[Any], column: Callable[[int], Any], wanted: Wanted, names: Names | None) -> Table:
    """`column` gives the cells at a position. It is asked only for those that are wanted."""
    titles = list(map(str, header))
    if names is not None and len(names) != len(titles):
        raise TaskError(f"the table has {len(titles):,} columns, but {names.counted}")
    if names is None and _is_in_order(titles, wanted):
        titles = list(wanted.required)
    elif names is None and _are_steps(titles, wanted):
        titles = [f"{wanted.sequences[0]}[{title}]" for title in titles]
    columns: dict[str, Sequence[Any]] = {}
    for name, position in wanted.positions(titles if names is None else names).items():
        cells = as_numpy(column(position))
        if _is_collection(cells):
            columns[name] = _cells(cells)
        elif name in wanted.required or name in wanted.arrays:  # an archive may also hold a seed or a title
            raise TaskError(f"column {name}: expected a list of values, got {cells!r}")
    if len(lengths := set(map(len, columns.values()))) > 1:
        found = listing(f"{name} has {len(cells):,}" for name, cells in columns.items())
        raise TaskError(f"the columns differ in length: {found}")
    return Table(columns, max(lengths, default=0))


def as_numpy(given: Any) -> Any:
    """A tensor of PyTorch or JAX as an array, and anything else as it is."""
    if _is_tensor(given):
        tensor = given.detach().cpu().to_dense()
        is_unknown_to_numpy = tensor.is_floating_point() and tensor.element_size() < 4
        return (tensor.float() if is_unknown_to_numpy else tensor).numpy()
    is_array = hasattr(given, "__dlpack__") and hasattr(given, "ndim") and not isinstance(given, np.ndarray)
    return np.asarray(given) if is_array else given


def _is_collection(given: Any) -> bool:
    is_scalar = isinstance(given, str | bytes | io.IOBase) or getattr(given, "ndim", None) == 0
    return isinstance(given, Iterable) and not is_scalar


def _is_tensor(given: Any) -> bool:
    return hasattr(given, "detach") and hasattr(given, "ndim")


def _cells(column: Any) -> Sequence[Any]:
    if isinstance(column, Cells | Block):
        return column
    if hasattr(column, "to_pylist"):  # Arrow
        is_numeric = re.fullmatch(r"bool|u?int\d+|float|double", str(column.type)) and not column.null_count
        column = np.asarray(column) if is_numeric else column.to_pylist()
    if not isinstance(getattr(column, "dtype", None), np.dtype) or np.ma.isMaskedArray(column):
        cells = plain_list(column)
        has_tensors = any(map(_is_tensor, set(map(type, cells))))
        return [as_numpy(cell)[()] if _is_tensor(cell) else cell for cell in cells] if has_tensors else cells
    array = np.asarray(column)
    if array.ndim > 1 and array.shape[1:] != (1,):
        return Block(array)
    array = array.reshape(len(array))
    if array.dtype.kind in "biuf":
        return Numbers(array)
    return plain_list(np.char.decode(array, errors="replace") if array.dtype.kind == "S" else array)


def _is_in_order(titles: Sequence[str], wanted: Wanted) -> bool:
    """Whether some titles are only positions, and any others stand where a row without names would have them."""
    if wanted.others or len(titles) != len(wanted.required):
        return False
    placeholders = [_PLACEHOLDER.fullmatch(title) if header_key(title) not in wanted.keys else None for title in titles]
    return any(placeholders) and all(
        int(placeholder[1]) == position if placeholder else header_key(title) == header_key(name)
        for position, (placeholder, title, name) in enumerate(zip(placeholders, titles, wanted.required, strict=True))
    )


def _are_steps(titles: Sequence[str], wanted: Wanted) -> bool:
    """Whether the titles are only positions, and the one concept is a sequence, which may have any number of them."""
    is_one_sequence = len(wanted.sequences) == 1 and set(map(array_of, wanted.required)) == set(wanted.sequences)
    return is_one_sequence and list(titles) == list(map(str, range(len(titles))))


def _from_frame(frame: Any, wanted: Wanted, names: Names | None) -> Table:
    """Of pandas, Polars, Arrow or the like. An index counts only where a column is missing without it."""
    titles = list(frame.column_names if hasattr(frame, "column_names") else frame.columns)
    if not hasattr(frame, "iloc"):
        return from_columns(titles, lambda position: frame[titles[position]], wanted, names)
    keys = {header_key(str(title)) for title in titles}
    levels = {
        str(name or ROW_NAMES): level
        for level, name in enumerate(frame.index.names)
        if names is None
        and header_key(str(name or ROW_NAMES)) in wanted.keys - keys
        and (name or frame.index.dtype.kind not in "iu")
    }

    def column(position: int) -> Any:
        if position < len(titles):
            return frame.iloc[:, position]
        return frame.index.get_level_values(list(levels.values())[position - len(titles)])

    return from_columns([*titles, *levels], column, wanted, names)


def _from_mapping(source: Mapping[Any, Any], wanted: Wanted, names: Names | None) -> Table:
    """Columns by title, or one of the layouts of pandas' `to_dict`."""
    titles = list(source)
    is_by_title = not wanted.keys.isdisjoint(header_key(str(title)) for title in titles)
    if not is_by_title and {"columns", "data"} <= set(titles):
        given = Names(list(source["columns"])) if names is None else names
        return from_container(source["data"], wanted, given)
    if isinstance(source, dict) and titles and all(isinstance(value, Mapping) for value in source.values()):
        if not is_by_title and not wanted.keys.isdisjoint(header_key(str(key)) for key in source[titles[0]]):
            return _from_rows(list(source.values()), wanted, names)
        rows = dict.fromkeys(row for cells in source.values() for row in cells)
        return from_columns(titles, lambda at: [source[titles[at]].get(row) for row in rows], wanted, names)

    indexes: list[Any] = []

    def column(position: int) -> Any:
        cells = source[titles[position]]
        if hasattr(cells, "reindex"):  # a Series
            indexes.append(cells.index)
            return cells.reindex(indexes[0]) if _is_reordered(cells.index, indexes[0]) else cells
        return list(cells.values()) if isinstance(cells, Mapping) else cells

    return from_columns(titles, column, wanted, names)


def _is_reordered(index: Any, other: Any) -> bool:
    """Series that name the same rows in another order are matched by those names, as pandas matches them."""
    if len(index) != len(other) or index.equals(other):
        return False
    return bool(index.is_unique and other.is_unique and index.isin(other).all())


def _from_rows(rows: list[Any], wanted: Wanted, names: Names | None) -> Table:
    records = [] if {list, tuple}.issuperset(map(type, rows)) else list(map(_by_name, rows))
    if all(record is None for record in records):
        return _from_positions(rows, wanted, names)
    for number, record in enumerate(records):
        if record is None:
            titles = _titles(wanted, names)
            records[number] = dict(zip(titles, _of_width(flattened(rows[number]), titles, number + 1), strict=True))
    named = [_with_inner(record or {}, wanted) for record in records]
    keys = list(dict.fromkeys(key for record in named for key in record))
    return from_columns(keys, lambda position: [record.get(keys[position]) for record in named], wanted, names)


def _by_name(row: Any) -> Mapping[Any, Any] | None:
    """The cells of a row that names them."""
    if isinstance(row, Mapping):
        return row
    if dataclasses.is_dataclass(row):
        return {field.name: getattr(row, field.name) for field in dataclasses.fields(row)}
    fields = getattr(row, "_fields", None) or getattr(getattr(row, "dtype", None), "names", None)
    if fields is None and hasattr(row, "keys"):  # a Series, or a row of a database
        fields = list(row.keys())
        if all(isinstance(field, int) for field in fields):
            return None
    if fields is not None and len(set(fields)) < len(fields):
        raise TaskError(f"a row has several cells of one name: {listing(map(str, fields))}")
    return None if fields is None else dict(zip(fields, plain_list(row), strict=True))


def _with_inner(record: Mapping[Any, Any], wanted: Wanted) -> Mapping[Any, Any]:
    """Cells may be grouped, as in {"image": "1.png", "attributes": {"big": 1, "furry": 0}}."""
    if dict not in map(type, record.values()):
        return record
    cells = {key: cell for key, cell in record.items() if not isinstance(cell, dict)}
    for group, inner in record.items():
        for key, cell in inner.items() if isinstance(inner, dict) else ():
            if key in cells and header_key(str(key)) in wanted.keys:
                raise TaskError(f"a row has {key} twice, once under {group}")
            cells[f"{group}.{key}" if key in cells else key] = cell
    return cells


def _from_positions(rows: list[Any], wanted: Wanted, names: Names | None) -> Table:
    if wanted.sequences and names is None:
        groups = {name: list(members) for name, members in groupby(wanted.required, lambda n: array_of(n) or n)}
        titles: Sequence[str] = list(groups)
        rows = [_by_group(row, groups, wanted.sequences, number) for number, row in enumerate(rows, 1)]
    else:
        titles = _titles(wanted, names)
        holds_lists = not wanted.arrays.keys().isdisjoint(titles)
        rows = [
            _of_width(plain_list(row) if holds_lists else flattened(row), titles, number)
            for number, row in enumerate(rows, 1)
        ]
    return from_columns(titles, lambda position: [row[position] for row in rows], wanted, None)


def _by_group(row: Any, groups: Mapping[str, list[str]], sequences: Sequence[str], number: int) -> list[Any]:
    """A cell for each single concept and a list for each array, from a row that is nested so, or flat."""
    items = plain_list(row) if is_list(row) else [row]
    if len(items) == len(groups) and all(
        is_list(item) == (members != [name]) for item, (name, members) in zip(items, groups.items(), strict=True)
    ):
        return items
    items, widths = flattened(row), {name: len(members) for name, members in groups.items()}
    if len(sequences) == 1:
        widths[sequences[0]] += len(items) - sum(widths.values())
    if len(items) != sum(widths.values()) or min(widths.values()) < 0:
        raise TaskError(f"row {number}: expected a value or a list for each of {listing(groups)}, got {row!r}")
    grouped = []
    for name, width in widths.items():
        grouped.append(items[0] if groups[name] == [name] else items[:width])
        items = items[width:]
    return grouped


def _of_width(row: list[Any], titles: Sequence[str], number: int) -> list[Any]:
    if len(row) != len(titles):
        raise TaskError(f"row {number}: expected {len(titles)} values ({listing(titles)}), got {len(row)}")
    return row


def _titles(wanted: Wanted, names: Names | None) -> Sequence[str]:
    if names is None and wanted.others:
        raise TaskError("the columns have no names; give them with --columns (in Python, columns=[...])")
    return wanted.required if names is None else names
