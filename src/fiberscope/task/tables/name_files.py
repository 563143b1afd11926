"""Reads the names of a matrix's columns or rows from a file of their own."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from itertools import dropwhile
from pathlib import Path

from fiberscope.task.tables.file_kinds import kind_of
from fiberscope.task.tables.text_files import read_text
from fiberscope.util.errors import TaskError, located
from fiberscope.util.files import FilePath

_NUMBERED = re.compile(r"(\d{1,9})\"?(?:[.:)]?\s+|\s*[,;]\s*)(\S.*)")
_NUMBER_LAST = re.compile(r"([^\t,;]+)[\t,;][\s\"]*(\d{1,9})")
_PADDING = ' \t\N{NO-BREAK SPACE},;"'


class Names(list[str]):
    """Names, with the words for where they came from."""

    def __init__(self, given: Sequence[str] | FilePath) -> None:
        is_file = isinstance(given, str | os.PathLike)
        super().__init__(_read(Path(given)) if isinstance(given, str | os.PathLike) else map(str, given))
        self.counted = f"{given if is_file else 'the list of names'} has {len(self):,}"


def _read(path: Path) -> list[str]:
    """One name to a line, perhaps with its number; all of them on one line; or a list in JSON."""
    if kind_of(path) == "json":
        from fiberscope.task.tables.json_file import read_names

        return read_names(path)
    lines = [name for line in read_text(path).split("\n") if (name := line.strip(_PADDING))]
    if not lines:
        raise TaskError(f"{path} is empty")
    if len(lines) == 1 and not _NUMBERED.fullmatch(lines[0]):
        return [name.strip(_PADDING) for name in re.split(r"[,;\t]", lines[0])]
    # Lines above the first number are a title or a header.
    numbered = list(dropwhile(lambda entry: entry is None, map(_numbered, lines)))
    if not all(numbered) or 2 * len(numbered) <= len(lines):
        return lines
    with located(path):
        return _in_order([entry for entry in numbered if entry])


def _numbered(line: str) -> tuple[int, str] | None:
    if match := _NUMBERED.fullmatch(line):
        return int(match[1]), match[2].split("\t")[0].strip(_PADDING)
    match = _NUMBER_LAST.fullmatch(line)
    return (int(match[2]), match[1].strip(_PADDING)) if match else None


def _in_order(entries: list[tuple[int, str]]) -> list[str]:
    """Numbers without gaps are positions. With gaps they are those of a longer list that the names came from."""
    numbers = [number for number, _ in entries]
    for number, times in Counter(numbers).items():
        if times > 1:
            raise TaskError(f"{times} names have the number {number}")
    are_positions = min(numbers) <= 1 and max(numbers) - min(numbers) + 1 == len(numbers)
    if not are_positions and numbers != sorted(numbers):
        raise TaskError(
            "its numbers have gaps and are out of order, so the table may follow either the lines or the numbers. "
            "Sort the lines, or delete the numbers"
        )
    return [name for _, name in sorted(entries)]
