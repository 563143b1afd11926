"""Independent pieces of work, on other processes or machines. Like a time limit, the choice holds for a block."""

import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from fiberscope.util.clock import check_time, limited_to, time_left
from fiberscope.util.errors import OutOfReach, TaskError, WorkerError

if TYPE_CHECKING:
    from concurrent.futures import Executor

T = TypeVar("T")

MAX_JOBS = 1024
_USUAL_JOBS = 4  # assumed of an executor whose size is not given
_POLL = 0.005


class _Pool(NamedTuple):
    executor: "Executor"
    jobs: int


_pool: ContextVar[_Pool | None] = ContextVar("pool", default=None)


@contextmanager
def using(jobs: int, executor: "Executor | None") -> Iterator[None]:
    """With an executor, `jobs` says how many workers it has."""
    if isinstance(jobs, bool) or not isinstance(jobs, Integral) or not 1 <= jobs <= MAX_JOBS:
        raise TaskError(f"jobs must be a whole number from 1 to {MAX_JOBS:,}, got {jobs!r}")
    if executor is not None and not hasattr(executor, "submit"):
        raise TaskError(f"expected a concurrent.futures.Executor, got {executor!r}")
    with ExitStack() as cleanup:
        if executor is None and jobs > 1:
            import loky  # type: ignore[import-untyped]  # its workers do not run the user's script again, and can be killed

            own = executor = loky.ProcessPoolExecutor(int(jobs), env={"OPENBLAS_NUM_THREADS": "1"})
            cleanup.callback(own.shutdown, kill_workers=True)
        token = _pool.set(None if executor is None else _Pool(executor, int(jobs) if jobs > 1 else _USUAL_JOBS))
        cleanup.callback(_pool.reset, token)
        yield


def job_count() -> int:
    return pool.jobs if (pool := _pool.get()) else 1


def as_finished(
    work: Callable[..., T], pieces: Sequence[tuple[Any, ...]]
) -> Generator[list[tuple[int, T]], None, None]:
    """After each short wait, the position and result of each piece that ended, unless it raised OutOfReach.

    Workers stop a little before the time limit, so that what they have still arrives.
    """
    from concurrent.futures import FIRST_COMPLETED, wait

    pool, seconds = _pool.get(), 0.9 * time_left()
    assert pool is not None
    waiting = {}
    try:
        for position, arguments in enumerate(pieces):
            waiting[pool.executor.submit(_in_time, work, arguments, seconds, time.time() + seconds)] = position
        while waiting:
            check_time()
            ended = wait(waiting, _POLL, FIRST_COMPLETED).done
            positions = {future: waiting.pop(future) for future in ended}
            yield [(position, result) for future, position in positions.items() for result in _result(future)]
    finally:
        for future in waiting:
            future.cancel()


def _result(future: Any) -> list[Any]:
    try:
        return list(future.result())
    except (TaskError, AssertionError):
        raise
    except Exception as error:
        cause = (str(error).strip() or "no reason given").splitlines()[0]
        raise WorkerError(f"a worker failed, so there is no result ({type(error).__name__}: {cause})") from error


def _in_time(work: Callable[..., T], arguments: tuple[Any, ...], seconds: float, end: float) -> list[T]:
    """`end` is by the wall clock, since a piece may wait its turn; `seconds` guards against a clock that is behind."""
    try:
        with limited_to(min(seconds, end - time.time())):
            return [work(*arguments)]
    except OutOfReach:
        return []
