"""Reads the names of a matrix's columns or rows from a file of their own."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from fiberscope.task.tables.text_files import read_text
from fiberscope.util.errors import TaskError
from fiberscope.util.files import FilePath

_NUMBERED = re.compile(r"(\d{1,9})(?:[.:)]?\s+|\s*[,;]\s*)(\S.*)")
_PADDING = ' \t\N{NO-BREAK SPACE},;"'


class Names(list[str]):
    """Names, with the words for where they came from."""

    def __init__(self, given: Sequence[str] | FilePath) -> None:
        is_file = isinstance(given, str | os.PathLike)
        super().__init__(_read(Path(given)) if isinstance(given, str | os.PathLike) else map(str, given))
        self.counted = f"{given if is_file else 'the list of names'} has {len(self):,}"


def _read(path: Path) -> list[str]:
    """One name to a line, perhaps after its number; or all of them on one line."""
    lines = [name for line in read_text(path).split("\n") if (name := line.strip(_PADDING))]
    if not lines:
        raise TaskError(f"{path} is empty")
    if len(lines) == 1 and not _NUMBERED.fullmatch(lines[0]):
        return [name.strip(_PADDING) for name in re.split(r"[,;\t]", lines[0])]
    numbered = list(filter(None, map(_NUMBERED.fullmatch, lines)))
    if len(numbered) < len(lines):
        return lines
    name_of = {int(match[1]): match[2].strip(_PADDING) for match in numbered}
    first = min(min(name_of), 1)
    for number in range(first, first + len(lines)):
        if number not in name_of:
            raise TaskError(f"{path}: its {len(lines):,} names are numbered, but none has the number {number}")
    return [name_of[number] for number in sorted(name_of)]
