"""The child process of `ganak.counting`: reads one formula, writes its count in hexadecimal."""

import fcntl
import marshal
import os
import resource
import signal
import sys
from contextlib import suppress

MEMORY_LIMIT = 1200 << 20


def main() -> None:
    # Native code holds the interpreter, so the kernel must end this process: closing the pipe sends SIGIO.
    signal.signal(signal.SIGIO, signal.SIG_DFL)
    fcntl.fcntl(0, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(0, fcntl.F_SETFL, os.O_ASYNC | os.O_NONBLOCK)
    with suppress(BlockingIOError):
        if not os.read(0, 1):
            sys.exit(1)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # macOS has no such limit
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_LIMIT, MEMORY_LIMIT))
    answer = os.dup(1)
    os.dup2(2, 1)  # Ganak prints its own remarks

    import pyganak

    with open(int(sys.argv[1]), "rb") as question:
        variables, clauses, projection = marshal.loads(question.read())
    counter = pyganak.Counter()
    counter.new_vars(variables)
    counter.add_clauses(clauses)
    del clauses
    counter.set_sampling_set(projection)
    sys.set_int_max_str_digits(0)
    os.write(answer, hex(counter.count()).encode())


if __name__ == "__main__":
    main()
