"""Times exact counts for automata on traces of any length, beside listing every map.

usage: python benchmarks/traces.py     (under a minute)

The listing tests each table on the product of the automaton with its relabelled copy, and stops at the first
disagreement. It gets ten seconds; the time for all tables is then extrapolated, and marked.
"""

import itertools
import random
import time

import fiberscope

STATES = 50
LISTING_SECONDS = 10


def random_automaton(symbols, seed=0):
    rng = random.Random(seed)
    table = [[rng.randrange(STATES) for _ in range(symbols)] for _ in range(STATES)]
    return {"start": 0, "accept": rng.sample(range(STATES), STATES // 2), "next": table}


def sum_automaton(symbols):
    """Whether the sum of the steps is a multiple of 50. Negating a map's values can keep that, so symmetries exist."""
    steps = [sign * size for size in range(1, symbols) for sign in (1, -1)][:symbols]
    return {"start": 0, "accept": [0], "next": [[(state + step) % STATES for step in steps] for state in range(STATES)]}


def keeps_labels(table, following, accepting):
    seen, pending = {(0, 0)}, [(0, 0)]
    for true, read in pending:
        for symbol, image in enumerate(table):
            pair = following[true][symbol], following[read][image]
            if (pair[0] in accepting) != (pair[1] in accepting):
                return False
            if pair not in seen:
                seen.add(pair)
                pending.append(pair)
    return True


def by_listing(automaton, symbols):
    start, accepting, found = time.process_time(), set(automaton["accept"]), 0
    for number, table in enumerate(itertools.product(range(symbols), repeat=symbols), 1):
        found += keeps_labels(table, automaton["next"], accepting)
        if number % 10_000 == 0 and (spent := time.process_time() - start) > LISTING_SECONDS:
            return None, f"{spent * symbols**symbols / number:.0f} (extrapolated)"
    return found, f"{time.process_time() - start:.3f}"


def by_fiberscope(automaton, symbols):
    start = time.process_time()
    concepts = {"step": {"values": range(symbols), "count": "1.."}}
    task = fiberscope.Task(concepts, {"ok": {"automaton": automaton, "over": "step"}}, heads="shared")
    return fiberscope.count(task).admissible.value, time.process_time() - start


def main():
    by_fiberscope(random_automaton(2), 2)  # imports
    print("| automaton | symbols | admissible maps | fiberscope (s) | listing (s) |\n|---|---|---|---|---|")
    cases = [("random", random_automaton, (4, 5, 6, 7, 8, 10)), ("a sum modulo 50", sum_automaton, (4, 6, 8, 10))]
    for name, make, sizes in cases:
        for symbols in sizes:
            count, seconds = by_fiberscope(make(symbols), symbols)
            listed, listing = by_listing(make(symbols), symbols) if symbols <= 8 else (None, "not run")
            assert listed in (None, count)
            print(f"| {name} | {symbols} | {count} | {seconds:.2f} | {listing} |", flush=True)


if __name__ == "__main__":
    main()
