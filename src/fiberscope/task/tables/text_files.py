"""Opens the text files that users give."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from fiberscope.util.errors import TaskError

MAX_TEXT_BYTES = 256 * 10**6
MAX_TABLE_BYTES = 4000 * 10**6


@contextmanager
def reading(path: Path, most_bytes: int) -> Iterator[None]:
    """Refuses a file that is too large, and words the errors of reading it."""
    try:
        if "\0" in str(path):
            raise TaskError(f"cannot read {path}: the name holds a null character")
        if (size := path.stat().st_size) > most_bytes:
            raise TaskError(f"{path} has {size / 1e6:,.1f} MB, more than the limit of {most_bytes // 10**6:,} MB")
        yield
    except OSError as error:
        raise TaskError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeError:
        raise TaskError(f"cannot read {path}: it is not UTF-8 text; save it as UTF-8") from None


@contextmanager
def opened(path: Path, most_bytes: int) -> Iterator[TextIO]:
    with reading(path, most_bytes), path.open(encoding="utf-8-sig") as stream:
        yield stream


def read_text(path: Path, most_bytes: int = MAX_TEXT_BYTES) -> str:
    with opened(path, most_bytes) as stream:
        return stream.read()
