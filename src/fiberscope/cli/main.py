"""The entry point, and the exit status for each way of failing."""

import io
import os
import sys
import time
from collections.abc import Sequence

from fiberscope.cli.arguments import build_parser
from fiberscope.errors import TaskError, printable

BAD_INPUT, INTERNAL_ERROR, INTERRUPTED, PIPE_CLOSED = 2, 70, 130, 141


def main(arguments: Sequence[str] | None = None) -> int:
    started = time.monotonic()
    try:
        options = build_parser().parse_args(arguments)
        options.started = started
        output, status = options.run(options)
        print(output, flush=True)
    except TaskError as error:
        print(f"fiberscope: {printable(str(error))}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains when it flushes at exit
        return PIPE_CLOSED
    except Exception:
        import traceback

        traceback.print_exc()
        print("fiberscope: internal error; please report it with the text above", file=sys.stderr)
        return INTERNAL_ERROR
    return int(status)


def run() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # nothing here needs the threads, and they slow the start
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.exit(main())
