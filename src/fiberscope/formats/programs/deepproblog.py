"""Reads a DeepProbLog program. Its queries may never end, so they run in a process that can be killed."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fiberscope.util.errors import TaskError
from fiberscope.util.extras import require

MAX_SECONDS = 60


def read_deepproblog(path: Path, query: str | Sequence[str] = ()) -> dict[str, Any]:
    """The arguments of `Task`. `query` replaces the program's own queries."""
    require("problog", "a DeepProbLog program")
    queries = [query] if isinstance(query, str) else list(map(str, query))
    try:
        # -P keeps the working folder off the import path.
        finished = subprocess.run(
            [sys.executable, "-P", "-m", "fiberscope.formats.programs.worker"],
            input=json.dumps([str(path), queries, MAX_SECONDS]).encode(),
            capture_output=True,
            timeout=MAX_SECONDS,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise TaskError(
            f"{path}: grounding takes longer than the limit of {MAX_SECONDS} seconds; "
            "use a query with fewer inputs, or write the rule as an expression"
        ) from None
    if finished.returncode < 0:
        raise TaskError(f"{path}: grounding ran out of memory or of stack; does the query end?")
    if finished.returncode:
        raise RuntimeError(f"the reader of DeepProbLog programs failed:\n{finished.stderr.decode(errors='replace')}")
    answer: dict[str, Any] = json.loads(finished.stdout)
    if "error" in answer:
        raise TaskError(answer["error"])
    return answer
