"""Exact model counting with Ganak. It cannot be interrupted, so it runs in a process that can be killed."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import IO, TYPE_CHECKING

from fiberscope.logic.solvers.formula import ALWAYS, Formula
from fiberscope.util import allowances
from fiberscope.util.clock import check_time, time_left
from fiberscope.util.errors import OutOfReach, TooLarge

if TYPE_CHECKING:
    from subprocess import Popen


class RunningCount:
    def __init__(self, process: "Popen[bytes]", answer: IO[bytes]) -> None:
        self._process, self._answer = process, answer

    def result(self, wait: float) -> int | None:
        """The count, or None if it is not ready within `wait` seconds."""
        from subprocess import TimeoutExpired

        with suppress(TimeoutExpired):
            if self._process.wait(wait) != 0:
                raise TooLarge("the model counter ran out of memory")
            self._answer.seek(0)
            return int(self._answer.read(), 16)
        return None


@contextmanager
def counting(formula: Formula, counted: Sequence[Sequence[int]]) -> Iterator[RunningCount]:
    """Start counting the assignments to the `counted` literals that extend to a model. There must be one."""
    import marshal
    import subprocess
    import tempfile

    if find_spec("pyganak") is None:
        raise OutOfReach("the model counter, pyganak, is not installed")
    projection = sorted({ALWAYS} | {abs(literal) for literals in counted for literal in literals})
    # -P keeps the worker's folder off its import path.
    command = [sys.executable, "-P", str(Path(__file__).with_name("ganak_worker.py"))]
    with tempfile.TemporaryFile() as question, tempfile.TemporaryFile() as answer:
        marshal.dump((formula.variables, [[ALWAYS], *formula.clauses], projection), question)
        question.seek(0)
        # The worker ends when the pipe on its standard input closes, even if this process is killed outright.
        process = subprocess.Popen(
            [*command, str(question.fileno())],
            stdin=subprocess.PIPE,
            stdout=answer,
            stderr=subprocess.DEVNULL,
            pass_fds=[question.fileno()],
        )
        with process:
            try:
                yield RunningCount(process, answer)
            finally:
                process.kill()
                process.wait()


def count_models(formula: Formula, counted: Sequence[Sequence[int]]) -> int:
    with counting(formula, counted) as running:
        while (count := running.result(wait=min(allowances.TURN, max(time_left(), 0)))) is None:
            check_time()
        return count
