"""The options that spread the work over processes or machines."""

import argparse
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib.util import find_spec
from typing import Any

from fiberscope.util import allowances
from fiberscope.util.errors import TaskError, WorkerError


def add_parallel(command: argparse.ArgumentParser) -> None:
    group = command.add_argument_group("for long counts")
    group.add_argument("--jobs", type=int, metavar="N", help="processes to use (default: 1)")
    group.add_argument("--scheduler", metavar="ADDRESS", help="use the workers of this Dask scheduler")


@contextmanager
def parallel(options: argparse.Namespace) -> Iterator[dict[str, Any]]:
    """The arguments `jobs` and `executor`."""
    if options.scheduler is None:
        with _unwinding_on_sigterm() if options.jobs else nullcontext():
            yield {"jobs": 1 if options.jobs is None else options.jobs}
        return
    if find_spec("distributed") is None:
        raise TaskError('--scheduler needs Dask: in the folder of fiberscope, run pip install ".[dask]"')
    from distributed import Client

    try:
        client: Any = Client(options.scheduler, timeout=allowances.CONNECTING, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise TaskError(f"--scheduler {options.scheduler}: cannot connect ({error})") from None
    with client:
        if not (workers := len(client.nthreads())):
            raise WorkerError(f"the scheduler at {options.scheduler} has no workers")
        yield {"jobs": workers if options.jobs is None else options.jobs, "executor": client.get_executor(pure=False)}


@contextmanager
def _unwinding_on_sigterm() -> Iterator[None]:
    """So that the workers are stopped in order. The exit status is the one that a shell reports for that signal."""
    import threading

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
