"""Independent pieces of work, on other processes or machines. Like a time limit, the choice holds for a block."""

import os
import signal
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from fiberscope.util import allowances, log
from fiberscope.util.clock import check_time, limited_to, part_of, time_limit
from fiberscope.util.errors import OutOfReach, TaskError, WorkerError

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future
    from multiprocessing.connection import Connection

T = TypeVar("T")

MAX_JOBS = 1024
_USUAL_JOBS = 4  # assumed of an executor whose size is not given


class _Pool(NamedTuple):
    executor: "Executor | None"  # without one, processes are started when there is work for them
    jobs: int


_ALONE = _Pool(None, 1)
_pool: ContextVar[_Pool] = ContextVar("pool", default=_ALONE)


@contextmanager
def using(jobs: int, executor: "Executor | None") -> Iterator[None]:
    """With an executor, `jobs` says how many workers it has."""
    if isinstance(jobs, bool) or not isinstance(jobs, Integral) or not 1 <= jobs <= MAX_JOBS:
        raise TaskError(f"jobs must be a whole number from 1 to {MAX_JOBS:,}, got {jobs!r}")
    if executor is not None and not hasattr(executor, "submit"):
        raise TaskError(f"expected a concurrent.futures.Executor, got {executor!r}")
    if executor is not None:
        pool = _Pool(executor, int(jobs) if jobs > 1 else _USUAL_JOBS)
    else:
        pool = _Pool(None, int(jobs)) if jobs > 1 and _may_start_processes() else _ALONE
    token = _pool.set(pool)
    try:
        yield
    finally:
        _pool.reset(token)


def job_count() -> int:
    return _pool.get().jobs


def as_finished(
    work: Callable[..., T], pieces: Sequence[tuple[Any, ...]]
) -> Generator[list[tuple[int, T]], None, None]:
    """After each short wait, the position and result of each piece that ended, unless it raised OutOfReach.

    Workers stop a little before the time limit, so that what they have still arrives.
    """
    from concurrent.futures import FIRST_COMPLETED, wait

    seconds = allowances.WORKER.seconds()
    limits = _Limits(seconds, time.time() + seconds, time_limit())
    waiting, is_given = {}, _pool.get().executor is not None
    with _executor(len(pieces)) as executor:
        with nullcontext() if is_given else _signals_held_back():
            for position, arguments in enumerate(pieces):
                waiting[executor.submit(_in_time, work, arguments, limits)] = position
        try:
            while waiting:
                check_time()
                ended = wait(waiting, allowances.POLL, FIRST_COMPLETED).done
                positions = {future: waiting.pop(future) for future in ended}
                yield [(position, result) for future, position in positions.items() for result in _result(future)]
        finally:
            for future in waiting if is_given else ():  # our own workers are killed instead
                future.cancel()


def _may_start_processes() -> bool:
    """The workers of a pool may not have children. The answer is the same without them."""
    import multiprocessing

    if is_daemon := multiprocessing.current_process().daemon:
        log.note("jobs: this process is a pool's worker and may not start others, so it works alone")
    return not is_daemon


@contextmanager
def _executor(pieces: int) -> Iterator["Executor"]:
    given, jobs = _pool.get()
    if given is not None:
        yield given
        return
    import multiprocessing

    import loky  # type: ignore[import-untyped]  # its workers do not run the user's script again, and can be killed

    # The workers end when this pipe closes, even if this process is killed outright.
    lifeline, held = multiprocessing.Pipe(duplex=False)
    with lifeline, held:
        own = loky.ProcessPoolExecutor(
            max(1, min(jobs, pieces)), env={"OPENBLAS_NUM_THREADS": "1"}, initializer=_watch, initargs=(lifeline,)
        )
        try:
            yield own
        finally:
            own.shutdown(kill_workers=True)


@contextmanager
def _signals_held_back() -> Iterator[None]:
    """A worker that is half started cannot be stopped quietly. It inherits this, so it does not see Ctrl-C either."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    from multiprocessing import resource_tracker

    resource_tracker.ensure_running()  # started later, it would let the signals through again
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _watch(lifeline: "Connection") -> None:
    """In a worker: leave Ctrl-C to the parent, and end when it does."""
    from multiprocessing.connection import wait
    from threading import Thread

    def end_with_the_parent() -> None:
        wait([lifeline])
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(signal, "pthread_sigmask"):
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGTERM})
    Thread(target=end_with_the_parent, daemon=True).start()


def _result(future: "Future[list[T]]") -> list[T]:
    try:
        return list(future.result())
    except (TaskError, AssertionError):
        raise
    except Exception as error:
        cause = (str(error).strip() or "no reason given").splitlines()[0]
        raise WorkerError(f"a worker failed, so there is no result ({type(error).__name__}: {cause})") from error


class _Limits(NamedTuple):
    seconds: float  # guards against a clock that is behind
    end: float  # by the wall clock, since a piece may wait its turn
    whole: float  # the verb's time limit


def _in_time(work: Callable[..., T], arguments: tuple[Any, ...], limits: _Limits) -> list[T]:
    try:
        with part_of(limits.whole), limited_to(min(limits.seconds, limits.end - time.time())):
            return [work(*arguments)]
    except OutOfReach:
        return []
