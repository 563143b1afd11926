"""Opens the files that users give."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any, TextIO

from fiberscope.task.tables.file_kinds import COMPRESSIONS, format_by_content
from fiberscope.util.errors import TaskError

MAX_TEXT_BYTES = 256 * 10**6
MAX_TABLE_BYTES = 4000 * 10**6


@contextmanager
def reading(path: Path, most_bytes: int) -> Iterator[None]:
    """Refuses a file that is too large, and words the errors of reading it."""
    try:
        if "\0" in str(path):
            raise TaskError(f"cannot read {path}: the name holds a null character")
        refuse_size(path, path.stat().st_size, most_bytes)
        yield
    except OSError as error:
        raise TaskError(f"cannot read {path}: {error.strerror or error}") from None
    except UnicodeError:
        raise not_text(path) from None


def refuse_size(file: object, size: int, most_bytes: int) -> None:
    if size > most_bytes:
        raise TaskError(f"{file} has {size / 1e6:,.1f} MB, more than the limit of {most_bytes // 10**6:,} MB")


def not_text(path: Path) -> TaskError:
    if words := format_by_content(path):
        return TaskError(f"cannot read {path} as text: it is {words}. A file's suffix must say what it is")
    return TaskError(f"cannot read {path}: it is not UTF-8 text; save it as UTF-8")


@contextmanager
def damage_reported(file: object, what: str) -> Iterator[None]:
    """For a call to a library that reads a binary format. They raise errors of many kinds on a damaged file."""
    try:
        yield
    except (TaskError, MemoryError, FileNotFoundError, PermissionError, IsADirectoryError):
        raise
    except Exception:
        raise TaskError(f"cannot read {file}: it is damaged, or is not {what}") from None


@contextmanager
def opened(path: Path, most_bytes: int) -> Iterator[TextIO]:
    with reading(path, most_bytes), path.open("rb") as stream:
        module = COMPRESSIONS.get(path.suffix.casefold()[1:])
        content = io.BufferedReader(_Unpacked(stream, module, path, most_bytes)) if module else stream
        yield io.TextIOWrapper(content, encoding="utf-8-sig")


def read_text(path: Path, most_bytes: int = MAX_TEXT_BYTES) -> str:
    with opened(path, most_bytes) as stream:
        return stream.read()


class _Unpacked(io.RawIOBase):
    """The content of a compressed file, to which the limit on size applies too."""

    def __init__(self, stream: Any, module: str, path: Path, most_bytes: int) -> None:
        self._content = import_module(module).open(stream)
        self._module, self._path, self._most_bytes = module, path, most_bytes

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with damage_reported(self._path, f"compressed with {self._module}"):
            size: int = self._content.readinto(buffer)
        if self._content.tell() > self._most_bytes:
            raise TaskError(f"{self._path} unpacks to more than the limit of {self._most_bytes // 10**6:,} MB")
        return size
