"""Counts the models of a stored formula with one solver: `peer.py NAME FILE`. The count is in base 16."""

import marshal
import sys


def ganak(variables: int, clauses: list[list[int]], _: list[int]) -> int:
    import pyganak

    counter = pyganak.Counter()
    counter.new_vars(variables)
    counter.add_clauses(clauses)
    return counter.count()


def approxmc(_: int, clauses: list[list[int]], projection: list[int]) -> int:
    import pyapproxmc

    counter = pyapproxmc.Counter(epsilon=0.8, delta=0.2)
    for clause in [*clauses, [1, max(projection)]]:
        counter.add_clause(clause)
    cells, hashes = counter.count(projection)
    return cells << hashes


def clingo(variables: int, clauses: list[list[int]], _: list[int]) -> int:
    from clingo import Control

    control = Control(["0"])
    with control.backend() as backend:
        backend.add_rule([backend.add_atom() for _ in range(variables)], choice=True)
        for clause in clauses:
            backend.add_rule([], [-literal for literal in clause])
    control.solve()
    return int(control.statistics["summary"]["models"]["enumerated"])


PEERS = {"clingo": clingo, "ganak": ganak, "approxmc": approxmc}

if __name__ == "__main__":
    sys.set_int_max_str_digits(0)
    with open(sys.argv[2], "rb") as file:
        formula = marshal.loads(file.read())
    print("\n", hex(PEERS[sys.argv[1]](*formula)))
