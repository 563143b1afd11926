"""Output files: checked before the work starts, never overwritten unasked, and never left half written."""

import csv
import io
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from fiberscope.util.errors import TaskError

FilePath: TypeAlias = str | os.PathLike[str]

_FORMULA_SIGNS = ("=", "+", "-", "@", "\t", "\r")


def csv_text(rows: Iterable[Iterable[object]], separator: str = ",") -> str:
    """A spreadsheet runs no formula that starts with a space, and reading the file ignores the space."""
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(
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
        with draft.open("wb") as stream:
            stream.write(content.encode() if isinstance(content, str) else content)
            stream.flush()
            os.fsync(stream.fileno())  # a full disk may show only now, and the old file is still there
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
        if path.exists() and not os.access(path, os.W_OK):
            raise TaskError(f"cannot write {path}: it is read-only")
        draft = path.resolve().with_name(f".{os.urandom(8).hex()}.part")
        draft.touch(exist_ok=False)
        try:
            yield draft
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise TaskError(f"cannot write {path}: {error.strerror}") from None
