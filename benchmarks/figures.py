"""What `run.py` measures of a task, and the summary and the losses, in the form that the manual prints."""

import json
import math
import statistics
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

SLOW, LEAST_RATIO, MOST_OVERHEAD = 1.0, 2.0, 0.15
GOALS = ("count", "verdict")


@dataclass
class Row:
    name: str
    heads: str
    seconds: dict[str, float | None]  # for each goal; None if it was not reached
    megabytes: float
    method: str | None  # that gave the count
    peers: dict[str, dict[str, float | None]] = field(default_factory=dict)  # the same as `seconds`, for each
    start_ups: dict[str, float] = field(default_factory=dict)  # of each peer, which its seconds include
    from_python: dict[str, float] = field(default_factory=dict)  # for each goal on which the peers are slow

    def fastest(self, goal: str) -> tuple[float, str] | None:
        return min(((own[goal], name) for name, own in self.peers.items() if own[goal] is not None), default=None)

    def is_lost(self, goal: str) -> bool:
        """Whether it misses the target: twice as fast as a slow peer, and hardly slower than a quick one."""
        if (fastest := self.fastest(goal)) is None:
            return False
        allowed = fastest[0] / LEAST_RATIO if fastest[0] > SLOW else fastest[0] + MOST_OVERHEAD
        return (self.seconds[goal] or math.inf) > min(allowed, self.peers.get("cp-sat", {}).get(goal) or math.inf)

    def __str__(self) -> str:
        cells = [self.name, self.heads]
        for goal in GOALS:
            ours, theirs = self.seconds[goal], self.fastest(goal)
            cells += [f"{ours:.2f}" if ours else "none", f"{theirs[0]:.2f} ({theirs[1]})" if theirs else "none"]
        return f"| {' | '.join(cells)} |"


HEADER = f"| task | heads | count, seconds | fastest peer | verdict, seconds | fastest peer |\n{'|---' * 6}|"


def read_rows(path: Path) -> list[Row]:
    return [Row(**json.loads(line)) for line in path.read_text().splitlines()]


def report(rows: list[Row]) -> Iterator[str]:
    yield f"| of {len(rows)} tasks | time to the count | time to the verdict |\n{'|---' * 3}|"
    columns = [_summary(rows, goal) for goal in GOALS]
    for title in columns[0]:
        yield f"| {title} | {' | '.join(column[title] for column in columns)} |"
    winners = Counter(row.method for row in rows if row.method)
    yield f"\nThe counts came from: {', '.join(f'{method} {times}' for method, times in winners.most_common())}."
    yield f"Most memory: {max(row.megabytes for row in rows):.0f} MB."
    if losses := [row for row in rows if any(map(row.is_lost, GOALS))]:
        yield f"\nThese miss a target:\n\n{HEADER}"
        yield from map(str, losses)


def _summary(rows: list[Row], goal: str) -> dict[str, str]:
    reached = [row for row in rows if row.seconds[goal]]
    pairs = [(row.seconds[goal], fastest[0]) for row in reached if (fastest := row.fastest(goal))]
    ratios = [theirs / ours for ours, theirs in pairs if theirs > SLOW]
    without_start_up = [
        (fastest[0] - row.start_ups[fastest[1]]) / row.from_python[goal]
        for row in reached
        if goal in row.from_python and (fastest := row.fastest(goal))
    ]
    extra = [ours - theirs for ours, theirs in pairs if theirs <= SLOW]
    alone = [row.seconds[goal] for row in reached if not row.fastest(goal)]
    cp_sat = [own / row.seconds[goal] for row in reached if (own := row.peers.get("cp-sat", {}).get(goal))]
    return {
        "fiberscope finishes": f"{len(reached)}",
        "a peer finishes": f"{sum(bool(row.fastest(goal)) for row in rows)}",
        "only a peer finishes": f"{sum(bool(row.fastest(goal)) and not row.seconds[goal] for row in rows)}",
        "the fastest peer needs over a second": _ratios(ratios),
        "the same from Python, with neither side's imports": _ratios(without_start_up),
        "it needs less": f"{len(extra)} tasks: at most {max(extra):.2f} s slower" if extra else "no task",
        "CP-SAT finishes": _ratios(cp_sat),
        "only fiberscope finishes": f"{len(alone)} tasks, median {statistics.median(alone):.2f} s"
        if alone
        else "no task",
    }


def _ratios(ratios: list[float]) -> str:
    if not ratios:
        return "no task"
    mean = statistics.geometric_mean(ratios)
    return f"{len(ratios)} tasks: {mean:.1f}x in the geometric mean, {min(ratios):.1f}x at worst"
