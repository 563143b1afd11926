"""Times each verb that needs only a task, from Python and as a command, on small and large generated tasks."""

import argparse
import itertools
import math
import random
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from generators import generate
from processes import fiberscope_command, measure

import fiberscope

MOST_BITS_OF_SMALL = 16


def page(task: fiberscope.Task, time_limit: float) -> str:
    return fiberscope.to_html(fiberscope.audit(task, time_limit=0.9 * time_limit), time_limit=0.1 * time_limit)


VERBS: dict[str, Callable[..., object]] = {
    "count": fiberscope.count,
    "audit": fiberscope.audit,
    "audit --html page.html --force": page,
    "group": fiberscope.group,
    "shortcuts": fiberscope.list_shortcuts,
    "plan --using labels": lambda task, time_limit: fiberscope.plan(task, "labels", time_limit=time_limit),
    "plan": fiberscope.plan,
}


def seconds_of(verb: str, path: Path, limit: float) -> tuple[float, float]:
    start = time.perf_counter()
    with suppress(fiberscope.OutOfReach):
        str(VERBS[verb](fiberscope.load(path), time_limit=limit))
    in_python = time.perf_counter() - start
    command = measure(fiberscope_command(*verb.split(), path, "--time-limit", limit), 1.1 * limit + 3, path.parent)
    if command.output is None:
        raise SystemExit(f"{verb} failed on {fiberscope.load(path).name}, or ran past its time limit")
    return in_python, command.seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--each", type=int, default=8, metavar="N", help="small tasks, and large ones (default: 8)")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="of the first (default: a new one)")
    parser.add_argument("--limit", type=float, default=10, metavar="SECONDS", help="for each run (default: 10)")
    options = parser.parse_args()
    wanted, times = {"small": options.each, "large": options.each}, defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        for task in map(generate, itertools.takewhile(lambda _: any(wanted.values()), itertools.count(options.seed))):
            size = "small" if math.prod(task.concepts.sizes) <= 2**MOST_BITS_OF_SMALL else "large"
            # A task whose count is hard would only show the time limit.
            if wanted[size] and fiberscope.count(task, time_limit=1).admissible.exact:
                wanted[size] -= 1
                fiberscope.save(task, path := Path(scratch) / "task.toml", overwrite=True)
                for verb in VERBS:
                    times[verb, size].append(seconds_of(verb, path, options.limit))
    print(f"First seed {options.seed}. Seconds: the median, and the worst.\n")
    print(f"| verb | small, Python | small, command | large, Python | large, command |\n{'|---' * 5}|")
    for verb in VERBS:
        columns = (column for size in wanted for column in zip(*times[verb, size], strict=True))
        print(f"| `{verb}` | {' | '.join(f'{statistics.median(c):.2f} ({max(c):.2f})' for c in columns)} |")


if __name__ == "__main__":
    main()
