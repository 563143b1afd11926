"""The one progress display: a line on stderr, only on a terminal, and only once the work has turned out long."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from fiberscope.util import allowances

if TYPE_CHECKING:
    from threading import Event


class _Work:
    def __init__(self, time_limit: float | None) -> None:
        self.started, self.time_limit, self.stage = time.monotonic(), time_limit, "working"

    def __str__(self) -> str:
        limit = f" (limit {self.time_limit:g} s)" if self.time_limit else ""
        return f"{time.monotonic() - self.started:.0f} s{limit}: {self.stage}"


_current: ContextVar[_Work | None] = ContextVar("work", default=None)


def announce(stage: str) -> None:
    """Say what is being done now. Without a display, nothing happens."""
    if work := _current.get():
        work.stage = stage


@contextmanager
def displayed(time_limit: float | None = None) -> Iterator[None]:
    """Show the stage and the time while the block runs, and leave no trace."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield
        return
    from threading import Event, Thread

    work, finished = _Work(time_limit), Event()
    token, painter = _current.set(work), Thread(target=_paint, args=(work, finished), daemon=True)
    painter.start()
    try:
        yield
    finally:
        finished.set()
        painter.join()
        _current.reset(token)


def _paint(work: _Work, finished: "Event") -> None:
    if finished.wait(allowances.BEFORE_PROGRESS):
        return
    from tqdm import tqdm

    with tqdm(desc=str(work), bar_format="{desc}", leave=False, dynamic_ncols=True) as line:
        while not finished.wait(allowances.PROGRESS_FRAME):
            line.set_description_str(str(work))
