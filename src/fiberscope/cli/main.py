"""The entry point, and the exit status for each way of failing."""

import errno
import gc
import io
import os
import sys
import time
from collections.abc import Sequence

from fiberscope.cli.arguments import build_parser
from fiberscope.util import log
from fiberscope.util.errors import TaskError, WorkerError, printable
from fiberscope.util.progress import displayed

BAD_INPUT, WORKER_FAILED, INTERNAL_ERROR, OUT_OF_MEMORY, INTERRUPTED, PIPE_CLOSED = 2, 69, 70, 71, 130, 141


def main(arguments: Sequence[str] | None = None) -> int:
    started = time.monotonic()
    try:
        words = sys.argv[1:] if arguments is None else arguments
        options = build_parser(words[0] if words else None).parse_args(words)
        options.started = started
        is_verbose = getattr(options, "verbose", False)
        with log.shown() if is_verbose else displayed(getattr(options, "time_limit", None)):
            answer = options.run(options)
        if not _print(answer.text):
            return PIPE_CLOSED
        for note in answer.notes:
            print(printable(note), file=sys.stderr)
    except TaskError as error:
        print(f"fiberscope: {printable(str(error))}", file=sys.stderr)
        return BAD_INPUT
    except WorkerError as error:
        print(f"fiberscope: {printable(str(error))}", file=sys.stderr)
        return WORKER_FAILED
    except MemoryError:
        print("fiberscope: out of memory; allow the process more, or give it fewer rows or concepts", file=sys.stderr)
        return OUT_OF_MEMORY
    except SystemExit:  # after --help, which is still in the buffer
        if _print("", end=""):
            raise
        return PIPE_CLOSED
    except KeyboardInterrupt:
        return INTERRUPTED
    except Exception:
        import traceback

        traceback.print_exc()
        print("fiberscope: internal error; please report it with the text above", file=sys.stderr)
        return INTERNAL_ERROR
    return int(answer.status)


def _print(text: str, end: str = "\n") -> bool:
    """False if nobody reads the output any more."""
    try:
        print(text, end=end, flush=True)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains when it flushes at exit
        if error.errno not in (errno.EPIPE, errno.EINVAL):  # Windows reports a closed pipe as the second
            raise TaskError(f"cannot write the output: {error.strerror}") from None
        return False
    return True


def run() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # nothing here needs the threads, and they slow the start
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A task file that is redirected must be UTF-8, which on Windows it would not be.
        sys.stdout.reconfigure(encoding="utf-8" if sys.platform == "win32" else None, errors="backslashreplace")
    gc.set_threshold(100_000)  # imports and clauses make many objects, and hardly any cycles
    status = main()
    gc.freeze()  # or the interpreter searches them all once more as it ends
    sys.exit(status)
