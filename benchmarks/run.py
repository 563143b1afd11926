"""Times fiberscope against Ganak, clingo and ApproxMC, side by side, and fails if their answers disagree."""

import argparse
import json
import marshal
import math
import platform
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

from generators import generate
from peer import PEERS
from peer_formula import peer_formula
from processes import fiberscope_command, measure

import fiberscope

SLOW, LEAST_RATIO, MOST_OVERHEAD = 1.0, 2.0, 0.15
_ESTIMATE_FACTOR = 4.0  # ApproxMC promises 1.8, in four runs of five
_REPEATS = 3  # of runs under a second


@dataclass
class Row:
    name: str
    heads: str
    seconds: float
    megabytes: float
    count: dict
    verdict: bool | None
    encoding_seconds: float | None = None  # None if the formula is too large to write
    peers: dict[str, dict] = field(default_factory=dict)

    @property
    def fastest(self) -> tuple[str, float] | None:
        done = {name: run["seconds"] for name, run in self.peers.items() if run["log2"] is not None}
        return min(done.items(), key=lambda entry: entry[1], default=None)


def xor(bits: int) -> fiberscope.Task:
    return fiberscope.Task({"x": {"values": "bool", "count": bits}}, "xor(x)", heads="permuted", name=f"xor {bits}")


def tasks_of(options: argparse.Namespace) -> Iterator[fiberscope.Task]:
    for entry in options.tasks:
        source, _, heads = entry.rpartition(":") if ":" in entry[2:] else (entry, "", None)
        yield fiberscope.load(source, heads=heads).replaced(name=Path(source).stem)
    yield from map(xor, options.xor)
    yield from map(generate, range(options.seed, options.seed + options.generated))


def timed(command: list[object], limit: float):
    runs = [measure(command, limit)]
    runs += [measure(command, limit) for _ in range(_REPEATS - 1) if runs[0].seconds < SLOW]
    return sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]


def compare(task: fiberscope.Task, limit: float, folder: Path) -> Row:
    fiberscope.save(task, folder / "task.toml", overwrite=True)
    ours = timed(fiberscope_command("count", folder / "task.toml", "--json", "--time-limit", limit), 1.1 * limit + 3)
    if ours.output is None:
        raise SystemExit(f"{task.name}: fiberscope failed, or ran past its time limit")
    result = json.loads(ours.output)
    count, verdict = result["admissible_on_support"], result["identifiable_on_support"]
    row = Row(task.name, result["heads"], ours.seconds, ours.megabytes, count, verdict)
    start = time.perf_counter()
    try:
        (folder / "formula").write_bytes(marshal.dumps(peer_formula(task)))
    except (fiberscope.TaskError, fiberscope.OutOfReach):
        return row
    row.encoding_seconds = encoding = time.perf_counter() - start
    for name in PEERS:
        # Only the fastest peer matters, so the later ones get little more than its time.
        allowed = min(limit, 1 + 2 * row.fastest[1]) if row.fastest else limit
        run = timed([sys.executable, Path(__file__).with_name("peer.py"), name, folder / "formula"], allowed - encoding)
        answer = int(run.output.split()[-1], 16) if run.output else None
        if answer is not None and not agrees(answer, count, is_estimate=name == "approxmc"):
            raise SystemExit(f"{task.name}: {name} counts {answer}, but fiberscope gives {count}")
        log2 = None if answer is None else math.log2(answer)
        row.peers[name] = {"seconds": encoding + run.seconds, "megabytes": run.megabytes, "log2": log2}
    return row


def agrees(answer: int, count: dict, is_estimate: bool) -> bool:
    if answer < 1 or (count["value"] is not None and not is_estimate):
        return str(answer) == count["value"]
    slack = math.log2(_ESTIMATE_FACTOR) if is_estimate else 1e-9 * (1 + math.log2(answer))
    return count["lower_log2"] - slack <= math.log2(answer) <= (count["upper_log2"] or math.inf) + slack


def line(row: Row) -> str:
    def peer(name: str) -> str:
        if name not in row.peers:
            return "too large"
        run = row.peers[name]
        return f"{run['seconds']:.2f}" if run["log2"] is not None else f"> {run['seconds']:.0f}"

    answer = "" if row.count["exact"] else " (bounds)" if row.verdict is not None else " (undecided)"
    ratio = f"{row.fastest[1] / row.seconds:.1f}" if row.fastest and row.count["exact"] else ""
    theirs = f"{row.peers[row.fastest[0]]['megabytes']:.0f}" if row.fastest else ""
    cells = [
        row.name,
        row.heads,
        f"{row.seconds:.2f}{answer}",
        *map(peer, PEERS),
        ratio,
        f"{row.megabytes:.0f}",
        theirs,
    ]
    return f"| {' | '.join(cells)} |"


def summary(rows: list[Row]) -> Iterator[str]:
    exact, finished = [row for row in rows if row.count["exact"]], [row for row in rows if row.fastest]
    slow = [row.fastest[1] / row.seconds for row in exact if row.fastest and row.fastest[1] > SLOW]
    extra = [row.seconds - row.fastest[1] for row in exact if row.fastest and row.fastest[1] <= SLOW]
    alone = [row.seconds for row in exact if not row.fastest]
    yield f"Of {len(rows)} tasks, fiberscope is exact on {len(exact)}, and a peer finishes {len(finished)}."
    if slow:
        mean, ahead = statistics.geometric_mean(slow), sum(ratio >= LEAST_RATIO for ratio in slow)
        yield f"Where the fastest peer needs over a second: {mean:.1f}x in the geometric mean."
        yield f"  At least {LEAST_RATIO:.0f}x on {ahead} of {len(slow)}, and {min(slow):.1f}x at worst."
    if extra:
        within = sum(seconds <= MOST_OVERHEAD for seconds in extra)
        yield f"Where it needs less: within {MOST_OVERHEAD} s on {within} of {len(extra)}, {max(extra):.2f} s at worst."
    if alone:
        yield f"Where no peer finishes: exact on {len(alone)}, in {statistics.median(alone):.2f} s at the median."
    yield f"Finished by a peer but not by fiberscope: {sum(not row.count['exact'] for row in finished)}."
    yield f"Undecided: {sum(row.verdict is None for row in rows)}."
    yield f"Most memory: {max(row.megabytes for row in rows):.0f} MB."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", metavar="TASK[:HEADS]", help="further tasks")
    parser.add_argument("--generated", type=int, default=40, metavar="N", help="tasks to generate (default: 40)")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="of the first (default: a new one)")
    parser.add_argument(
        "--xor", type=int, nargs="*", default=[4, 5, 6, 7, 8, 100, 1000], help="bits, for the scaling plot"
    )
    parser.add_argument("--limit", type=float, default=60, metavar="SECONDS", help="for each run (default: 60)")
    parser.add_argument("--json", type=Path, metavar="FILE", help="keep every figure, for plots.py")
    options = parser.parse_args()
    sys.setrecursionlimit(20_000)
    print(f"Python {platform.python_version()}, {platform.system()} {platform.machine()}, first seed {options.seed}\n")
    print(f"| task | heads | fiberscope | {' | '.join(PEERS)} | ratio | MB | peer's MB |\n{'|---' * 9}|")
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for task in tasks_of(options):
            rows.append(compare(task, options.limit, Path(scratch)))
            print(line(rows[-1]), flush=True)
            if options.json:
                options.json.write_text(json.dumps(list(map(asdict, rows))))
    print("", *summary(rows), sep="\n")


if __name__ == "__main__":
    main()
