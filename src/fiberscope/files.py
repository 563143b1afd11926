"""Output files: checked before the work starts, never overwritten unasked, and never left half written."""

import csv
import io
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from fiberscope.errors import TaskError

FilePath: TypeAlias = str | os.PathLike[str]

_FORMULA_SIGNS = ("=", "+", "-", "@", "\t", "\r")


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """A spreadsheet runs no formula that starts with a space, and reading the file ignores the space."""
    text = io.StringIO()
    csv.writer(text).writerows(
        [f" {cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_SIGNS) else cell for cell in row]
        for row in rows
    )
    return text.getvalue()


def check_writable(target: FilePath, overwrite: bool) -> None:
    with _draft_of(Path(target), overwrite):
        pass


def write_file(target: FilePath, content: str | bytes, overwrite: bool) -> None:
    path = Path(target)
    with _draft_of(path, overwrite) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path.resolve())


@contextmanager
def _draft_of(path: Path, overwrite: bool) -> Iterator[Path]:
    try:
        if path.exists() and not path.is_file():
            raise TaskError(f"cannot write {path}: it is not a plain file")
        if path.exists() and not overwrite:
            raise TaskError(f"{path} exists; choose another name, or pass --force (in Python, overwrite=True)")
        draft = path.resolve().with_name(f".{secrets.token_hex(8)}.part")
        draft.touch(exist_ok=False)
        try:
            yield draft
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise TaskError(f"cannot write {path}: {error.strerror}") from None
