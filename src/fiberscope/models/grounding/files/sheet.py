"""The sheet of questions, out and back, and the table of concepts. A sheet has the columns of a plan's, and a key."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

from fiberscope.models.grounding.answers import answers_in_table
from fiberscope.models.grounding.problem import Problem
from fiberscope.models.grounding.sample import Place
from fiberscope.results.groundings import Grounding
from fiberscope.task.data import DATA_ROW
from fiberscope.task.tables.sources import as_table
from fiberscope.task.tables.spelling import header_key, is_blank
from fiberscope.task.tables.table import TableLike
from fiberscope.task.tables.writing import write_table
from fiberscope.util.errors import TaskError
from fiberscope.util.files import FilePath

_KEY = "sheet_key"
_FILL_IN = "fill_in"


def write_sheet(
    path: FilePath, result: Grounding, problem: Problem, paths: Mapping[str, Sequence[Any]], overwrite: bool
) -> None:
    asked: dict[int, list[str]] = {}
    for example, concept in result.questions:
        asked.setdefault(example, []).append(concept)
    taken = set(map(header_key, [DATA_ROW, _FILL_IN, _KEY, *result.names, *problem.wiring.concepts.arrays]))
    titles = [f"picture of {title}" if header_key(title) in taken else title for title in paths]
    rows = []
    for example, concepts in asked.items():
        wanted = "all" if len(concepts) == len(result.names) else " ".join(concepts)
        pictures = [cells[example] for cells in paths.values()]
        rows.append([example + 1, *pictures, wanted, *[""] * len(result.names), _key(problem, example)])
    write_table(path, [DATA_ROW, *titles, _FILL_IN, *result.names, _KEY], rows, overwrite)


def read_sheet(source: TableLike, problem: Problem) -> dict[Place, int]:
    """A filled sheet, or any table of annotations."""
    concepts = problem.wiring.concepts
    table = as_table(source, (), [DATA_ROW, _KEY, *concepts.names])
    if _KEY in table.columns and DATA_ROW in table.columns:
        for row, (key, number) in enumerate(zip(table.columns[_KEY], table.numbers(DATA_ROW).tolist(), strict=True)):
            if not is_blank(key) and str(key).strip().casefold() != _key(problem, number - 1):
                raise TaskError(
                    f"{table.place(row)}: this row is from a sheet about other inputs, or its {DATA_ROW} was changed"
                )
    return answers_in_table(table, concepts, problem.dealt.is_present)


def is_filled_sheet(path: FilePath, problem: Problem) -> bool:
    names = problem.wiring.concepts.names
    try:
        table = as_table(path, [_KEY], names)
    except TaskError:
        return False
    return not all(table.blanks(name).all() for name in names if name in table.columns)


def write_concepts(path: FilePath, result: Grounding, overwrite: bool) -> None:
    header = [DATA_ROW, *result.names, *(f"confidence_{name}" for name in result.names)]
    both = zip(result.concepts.tolist(), result.confidence.astype(float).round(3).tolist(), strict=True)
    write_table(path, header, ([row, *values, *sure] for row, (values, sure) in enumerate(both, 1)), overwrite)


def _key(problem: Problem, example: float) -> str:
    """It starts with a letter, or a spreadsheet might take it for a number."""
    return "k" + hashlib.sha256(f"{problem.inputs_digest} {float(example)}".encode()).hexdigest()[:8]
