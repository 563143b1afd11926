"""How many states must be annotated: by the plan, by greedy pinning, and in random order."""

import argparse
import math
import random
import statistics
import time
from collections.abc import Iterator, Sequence

import fiberscope
from fiberscope import Task
from fiberscope.engines.analysis import Analysis
from fiberscope.engines.engine import Witness
from fiberscope.task.data import Annotation
from fiberscope.task.support import observe

ORDERS = 20
LONGEST_ORDER = 8192


def shortcut_after(task: Task, states: Sequence[Sequence[int]]) -> Witness | None:
    added = (Annotation(tuple(state), tuple(range(len(state))), "") for state in states)
    analysis = Analysis(task.replaced(annotations=(*task.annotations, *added)))
    analysis.settle()
    return analysis.witness


def by_greedy_pinning(task: Task) -> int:
    """Take a shortcut, annotate a state that it misreads, and repeat."""
    states: list[Sequence[int]] = []
    while witness := shortcut_after(task, states):
        states.append(witness.state.tolist())
    return len(states)


def random_order(task: Task, rng: random.Random) -> list[Sequence[int]]:
    support = observe(task).as_list(LONGEST_ORDER)
    if not support.is_listed:
        return [support.region.draw(rng) for _ in range(LONGEST_ORDER)]
    rows = (task.data.rows if task.data else support.rows).tolist()
    return rng.sample(rows, len(rows))


def in_random_order(task: Task, seed: int) -> int:
    """The shortest start of the order that is enough, as if one could tell when to stop."""
    order, fewest, most = random_order(task, random.Random(seed)), 0, 1
    while shortcut_after(task, order[:most]):
        fewest, most = most, 2 * most
    while most - fewest > 1:
        middle = (fewest + most) // 2
        fewest, most = (middle, most) if shortcut_after(task, order[:middle]) else (fewest, middle)
    return most


def cases(files: Sequence[str]) -> Iterator[tuple[str, Task]]:
    """Each task under its own heads, or with permuted ones where those are joint or have no shortcut."""
    for name in [*fiberscope.tasks(), *files]:
        task = fiberscope.load(name)
        if task.architecture.is_joint or not shortcut_after(task, []):
            task = task.with_heads("permuted")
        yield name.rpartition("/")[2], task


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", metavar="TASK", help="task files to run besides the built-in tasks")
    print("| task | heads | plan | greedy | random | seconds for the plan |\n|---|---|---|---|---|---|")
    against_random, against_greedy = [], []
    for name, task in cases(parser.parse_args().files):
        start = time.perf_counter()
        plan = fiberscope.plan(task, "labels")
        seconds = time.perf_counter() - start
        if not plan.cost:
            continue
        greedy = by_greedy_pinning(task)
        chance = statistics.mean(in_random_order(task, seed) for seed in range(ORDERS))
        cost = f"{plan.cost}{'' if plan.optimal else ' (not proven)'}"
        print(f"| {name} | {plan.heads} | {cost} | {greedy} | {chance:.1f} | {seconds:.2f} |", flush=True)
        against_random.append(chance / plan.cost)
        against_greedy.append(greedy / plan.cost)
    mean_random, mean_greedy = map(statistics.geometric_mean, (against_random, against_greedy))
    print(f"\nGeometric mean: {mean_random:.2f}x fewer than random, {mean_greedy:.2f}x fewer than greedy.")
    if min(against_greedy, default=math.inf) < 1:
        raise SystemExit("a plan needs more than greedy pinning")


if __name__ == "__main__":
    main()
