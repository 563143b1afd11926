"""The child process: a path and queries come in, and the arguments of a task or an error go out, as JSON."""

import json
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import Any

from fiberscope.formats.programs.grounding import ground
from fiberscope.formats.programs.program import Program
from fiberscope.formats.programs.symbolic import Unsupported, unfold
from fiberscope.util.errors import TaskError, located

MAX_BYTES = 4 * 10**9


def translate(path: Path, queries: Sequence[str]) -> dict[str, Any]:
    program = Program(path, queries)
    with located(path):
        with suppress(Unsupported, RecursionError):
            return unfold(program)
        return ground(program)


def main() -> None:
    path, queries, seconds = json.load(sys.stdin)
    if sys.platform == "linux":
        import resource

        # The limit on time ends this process even if its parent is killed.
        for kind, most in ((resource.RLIMIT_AS, MAX_BYTES), (resource.RLIMIT_CPU, seconds + 5)):
            with suppress(ValueError):  # it is lower already
                resource.setrlimit(kind, (most, most))
    try:
        with redirect_stdout(None):  # programs may print
            answer = translate(Path(path), queries)
    except TaskError as error:
        answer = {"error": str(error)}
    except (MemoryError, RecursionError):
        answer = {"error": f"{path}: the program is nested too deeply, or needs more than {MAX_BYTES // 10**9} GB"}
    json.dump(answer, sys.stdout)


if __name__ == "__main__":
    main()
