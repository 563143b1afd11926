"""Times fiberscope against CP-SAT, clingo, Ganak and ApproxMC, side by side, and fails if their answers disagree."""

import argparse
import json
import math
import platform
import random
import re
import statistics
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from figures import GOALS, HEADER, SLOW, Row, read_rows, report
from generators import generate
from peer_race import Peer, race_peers
from processes import Measured, fiberscope_command, measure
from real_tasks import real_tasks

import fiberscope
from fiberscope.engines.analysis import COUNTED_BY

_ESTIMATE_FACTOR = 4.0  # ApproxMC promises 1.8, in four runs of five


def xor(bits: int) -> fiberscope.Task:
    return fiberscope.Task({"x": {"values": "bool", "count": bits}}, "xor(x)", heads="permuted", name=f"xor {bits}")


def tasks_of(options: argparse.Namespace) -> Iterator[fiberscope.Task]:
    for entry in options.tasks:
        source, _, heads = entry.rpartition(":") if ":" in entry[2:] else (entry, "", None)
        yield fiberscope.load(source, heads=heads).replaced(name=Path(source).stem)
    yield from map(xor, options.xor)
    yield from real_tasks(options.seed) if options.real else ()
    yield from map(generate, range(options.seed, options.seed + options.generated))


def timed(command: list[object], options: argparse.Namespace) -> Measured:
    allowed = 1.1 * options.limit + 3
    runs = [measure(command, allowed)]
    runs += [measure(command, allowed) for _ in range(options.repeats - 1) if runs[0].seconds < SLOW]
    if any(run.output is None for run in runs):
        raise SystemExit(f"{command} failed, or ran past its time limit")
    return sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]


def compare(task: fiberscope.Task, options: argparse.Namespace, folder: Path) -> Row:
    fiberscope.save(task, path := folder / "task.toml", overwrite=True)
    command = fiberscope_command("count", path, "--json", "--verbose", "--time-limit", options.limit)
    ours = timed(command, options)
    result = json.loads(ours.output)
    count, verdict = result["admissible_on_support"], result["identifiable_on_support"]
    seconds = {"count": ours.seconds if count["exact"] else None, "verdict": None if verdict is None else ours.seconds}
    if verdict is False and not options.alone:
        sooner = timed([*command, "--verdict-only"], options)
        if json.loads(sooner.output)["identifiable_on_support"] is False:
            seconds["verdict"] = sooner.seconds
    method = re.search(f"{COUNTED_BY}(.*)", ours.log) if count["exact"] else None
    row = Row(task.name, result["heads"], seconds, ours.megabytes, method and method[1])
    to_decide = seconds["verdict"] or options.limit
    for peer in () if options.alone else race_peers(task, options.limit, folder, count["lower_log2"], to_decide):
        if not agrees(peer, count):
            raise SystemExit(f"{task.name}: {peer.name} counts {peer.count}, but fiberscope gives {count}")
        times = {"count": peer.count_seconds, "verdict": peer.verdict_seconds}
        row.peers[peer.name] = {goal: own if own <= options.limit else None for goal, own in times.items()}
        row.start_ups[peer.name] = peer.start_up
    for goal in GOALS:
        if seconds[goal] and (fastest := row.fastest(goal)) and fastest[0] > SLOW:
            script = [sys.executable, Path(__file__).with_name("from_python.py"), path, options.limit, goal]
            runs = [float(measure(script, 2 * options.limit).output) for _ in range(options.repeats)]
            row.from_python[goal] = statistics.median(runs)
    return row


def agrees(peer: Peer, count: dict) -> bool:
    if peer.count is None:  # a verdict without a count says that there is a shortcut
        return peer.verdict_seconds == math.inf or count["value"] != "1"
    is_estimate = peer.name == "approxmc"
    if peer.count < 1 or (count["value"] is not None and not is_estimate):
        return str(peer.count) == count["value"]
    slack = math.log2(_ESTIMATE_FACTOR) if is_estimate else 1e-9 * (1 + math.log2(peer.count))
    return count["lower_log2"] - slack <= math.log2(peer.count) <= (count["upper_log2"] or math.inf) + slack


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("tasks", nargs="*", metavar="TASK[:HEADS]", help="further tasks")
    add("--generated", type=int, default=40, metavar="N", help="tasks to generate (default: 40)")
    add("--seed", type=int, default=random.randrange(10**6), help="of the first (default: a new one)")
    add("--real", action="store_true", help="add the suite of real tasks")
    add("--xor", type=int, nargs="*", default=[], metavar="BITS", help="add XOR on so many bits, with permuted heads")
    add("--only", default="", metavar="PATTERN", help="only the tasks whose name and heads match")
    add("--alone", action="store_true", help="run no peer")
    add("--limit", type=float, default=60, metavar="SECONDS", help="for each run (default: 60)")
    add("--repeats", type=int, default=3, metavar="N", help="of a run under a second, for the median (default: 3)")
    add("--keep", type=Path, metavar="FILE", help="append each row here, and skip the tasks that it has already")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    sys.setrecursionlimit(20_000)
    print(f"Python {platform.python_version()}, {platform.system()} {platform.machine()}, first seed {options.seed}\n")
    kept = read_rows(options.keep) if options.keep and options.keep.exists() else []
    known, rows = {(row.name, row.heads): row for row in kept}, []
    print(HEADER, file=sys.stderr)
    with tempfile.TemporaryDirectory() as scratch:
        for task in tasks_of(options):
            key = (task.name, task.architecture.name)
            if not re.search(options.only, " ".join(key)):
                continue
            rows.append(known.get(key) or compare(task, options, Path(scratch)))
            print(rows[-1], file=sys.stderr, flush=True)
            if options.keep and key not in known:
                with options.keep.open("a") as file:
                    print(json.dumps(asdict(rows[-1])), file=file)
    print("", *report(rows) if rows else ["No task matches."], sep="\n")


if __name__ == "__main__":
    main()
