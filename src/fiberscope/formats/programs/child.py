"""Translates a program in a process of its own, which has a limit on its time and memory and can be killed."""

import json
import os
import pickle
import subprocess
import sys
from contextlib import redirect_stdout, suppress
from importlib import import_module
from typing import Any

from fiberscope.formats.programs.request import Request
from fiberscope.util import allowances
from fiberscope.util.errors import TaskError

MAX_BYTES = 4 * 10**9


def translate_in_child(dialect: str, request: Request) -> dict[str, Any]:
    """The arguments of `Task`. `dialect` names the folder that reads such programs."""
    seconds = allowances.GROUNDING_A_PROGRAM
    try:
        # -P keeps the working folder off the import path.
        finished = subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            input=pickle.dumps((dialect, request, seconds)),
            capture_output=True,
            timeout=seconds,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise TaskError(
            f"{request.path}: grounding takes longer than the limit of {seconds} seconds; "
            "use a query with fewer inputs, or write the rule as an expression"
        ) from None
    if finished.returncode < 0:
        raise TaskError(f"{request.path}: grounding ran out of memory or of stack; does the query end?")
    if finished.returncode:
        raise RuntimeError(f"the reader of programs failed:\n{finished.stderr.decode(errors='replace')}")
    answer: dict[str, Any] = json.loads(finished.stdout)
    if "error" in answer:
        raise TaskError(answer["error"])
    return answer


def _serve() -> None:
    dialect, request, seconds = pickle.load(sys.stdin.buffer)
    translate = import_module(f"fiberscope.formats.programs.{dialect}.translation").translate
    if sys.platform == "linux":
        import resource

        # The limit on time ends this process even if its parent is killed.
        for kind, most in ((resource.RLIMIT_AS, MAX_BYTES), (resource.RLIMIT_CPU, 2 * seconds)):
            with suppress(ValueError):  # it is lower already
                resource.setrlimit(kind, (most, most))
    try:
        with redirect_stdout(None):  # programs may print
            answer = translate(request)
    except TaskError as error:
        answer = {"error": str(error)}
    except RecursionError:
        answer = {"error": f"{request.path}: a term or a rule is nested too deeply; does the query end?"}
    except MemoryError:
        answer = {"error": f"{request.path}: grounding needs more than the limit of {MAX_BYTES // 10**9} GB"}
    sys.stdout.write(json.dumps(answer))


if __name__ == "__main__":
    _serve()
