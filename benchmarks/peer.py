"""Runs one peer on a stored problem: `peer.py NAME FILE`.

Each answer is a line: what it is, its value in base 16, and the processor time used since the process started.
The first line, `ready`, marks the end of its imports.
"""

import marshal
import sys
import time


def say(what: str, value: int) -> None:
    print(f"\n{what} {value:x} {time.process_time()}", flush=True)


def ganak(variables: int, clauses: list[list[int]], _: list[int]) -> None:
    import pyganak

    say("ready", 0)
    counter = pyganak.Counter()
    counter.new_vars(variables)
    counter.add_clauses(clauses)
    say("count", counter.count())


def approxmc(_: int, clauses: list[list[int]], projection: list[int]) -> None:
    import pyapproxmc

    say("ready", 0)
    if pyapproxmc.__version__ != "4.1.24":  # pyganak's wheel has a later one under the same name, which miscounts
        sys.exit("run: pip install --force-reinstall --no-deps pyapproxmc==4.1.24")
    counter = pyapproxmc.Counter(epsilon=0.8, delta=0.2)
    for clause in [*clauses, [1, max(projection)]]:
        counter.add_clause(clause)
    cells, hashes = counter.count(projection)
    say("count", cells << hashes)


def clingo(variables: int, clauses: list[list[int]], _: list[int]) -> None:
    """Two models give the verdict. Then it lists them all."""
    from clingo import Control

    say("ready", 0)
    control = Control(["2"])
    with control.backend() as backend:
        backend.add_rule([backend.add_atom() for _ in range(variables)], choice=True)
        for clause in clauses:
            backend.add_rule([], [-literal for literal in clause])

    def models() -> int:
        control.solve()
        return int(control.statistics["summary"]["models"]["enumerated"])

    if (count := models()) > 1:
        say("verdict", 0)
        control.configuration.solve.models = "0"
        count = models()
    say("count", count)


def cp_sat(*problem: object) -> None:
    from peer_cp_sat import solve

    say("ready", 0)
    solve(say, *problem)


PEERS = {"cp-sat": cp_sat, "clingo": clingo, "ganak": ganak, "approxmc": approxmc}

if __name__ == "__main__":
    with open(sys.argv[2], "rb") as file:
        PEERS[sys.argv[1]](*marshal.loads(file.read()))
