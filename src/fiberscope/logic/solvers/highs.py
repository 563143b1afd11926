"""The one way into HiGHS, the solver for linear and integer programs. Any number of threads may use it at once.

Build a model on `new_solver()`, call `run`, and read the status. Never use highspy's `startSolve`, `wait` or `with`:
all its solvers share their locks, so a second thread fails or waits for the first.
"""

from threading import Thread
from typing import TYPE_CHECKING

from fiberscope.util.clock import check_time, time_left

if TYPE_CHECKING:
    from highspy import Highs


def new_solver() -> "Highs":
    import highspy

    solver = highspy.Highs()  # type: ignore[no-untyped-call]
    solver.silent()
    solver.setOptionValue("threads", 1)
    solver.HandleUserInterrupt = True
    return solver


def run(solver: "Highs", seconds: float) -> None:
    """Solve for `seconds` at most, within the time limit. The model's status says how far it got."""
    check_time()
    # The solver's own clock runs on from one call to the next.
    solver.setOptionValue("time_limit", solver.getRunTime() + max(min(seconds, time_left()), 0.0))
    failures: list[Exception] = []

    def solve() -> None:
        try:
            solver.run()
        except Exception as error:
            failures.append(error)
        finally:
            solver.resetThreadScheduler(False)  # this thread's own; left to the thread's end, it hangs on Windows

    thread = Thread(target=solve, daemon=True)  # native code would not see Ctrl-C
    thread.start()
    try:
        thread.join()
    except BaseException:
        solver.cancelSolve()  # type: ignore[no-untyped-call]
        thread.join()
        raise
    if failures:
        raise failures[0]
