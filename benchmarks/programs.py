"""Times `fiberscope count` on DeepProbLog and NeurASP programs, as a whole process: python benchmarks/programs.py"""

import json
import random
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

DIGIT = "nn(reader, [X], Y, [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]) :: digit(X, Y).\n"
SLIPS = f"""{DIGIT}
0.9 :: slip(X, 0); 0.1 :: slip(X, 1).
heard(X, D) :- digit(X, True), slip(X, Error), D is (True + Error) mod 10.
total(A, B, C, S) :- heard(A, X), heard(B, Y), heard(C, Z), S is X + Y + Z.
"""
ADDER = """
nn(units, [A, B, In], D, [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]) :: units(A, B, In, D).
nn(tens, [A, B, In], Out, [0, 1]) :: tens(A, B, In, Out).
columns([], [], Carry, [Carry]).
columns([A | As], [B | Bs], In, [D | Ds]) :- units(A, B, In, D), tens(A, B, In, Out), columns(As, Bs, Out, Ds).
"""
REACH = """
nn(on(24, grid), [yes, no]).
ends(3 * R + C, 4 * R + C, 4 * R + C + 1) :- R = 0..3, C = 0..2.
ends(12 + N, N, N + 4) :- N = 0..11.
link(X, Y) :- ends(E, X, Y), on(E, grid, yes).
link(X, Y) :- link(Y, X).
at(0).
at(Y) :- at(X), link(X, Y).
linked(1) :- at(15).
linked(0) :- not at(15).
"""


def digits(number, length):
    """The lowest first."""
    return [number // 10**place % 10 for place in range(length)]


def sums(count):
    rng = random.Random(0)
    for _ in range(count):
        a, b, carry = rng.randrange(100), rng.randrange(100), rng.randrange(2)
        yield f"columns({digits(a, 2)}, {digits(b, 2)}, {carry}, {digits(a + b + carry, 3)}).\n"


CASES = {
    "three digits, each misheard by chance": ("p.pl", SLIPS, "--query", "total(a, b, c, S)"),
    "an adder's tables, from 1,000 queries": ("p.pl", ADDER, "--data", "sums.txt"),
    "reachability on a 4x4 grid": ("p.lp", REACH, "--query", "linked(Y)", "--heads", "factorized"),
    "a Prolog query that never ends": ("p.pl", DIGIT + "up(N) :- M is N + 1, up(M).", "--query", "up(0)"),
    "a grounding that never ends": ("p.lp", REACH + "n(0). n(X + 1) :- n(X).", "--query", "linked(Y)"),
}

if __name__ == "__main__":
    print("| program | maps | seconds |\n|---|---|---|")
    with TemporaryDirectory() as folder:
        Path(folder, "sums.txt").write_text("".join(sums(1000)))
        for title, (name, text, *options) in CASES.items():
            Path(folder, name).write_text(text)
            start = time.perf_counter()
            command = [sys.executable, "-m", "fiberscope", "count", name, *options, "--json"]
            done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
            maps = "refused" if done.returncode == 2 else json.loads(done.stdout)["admissible"]["value"]
            print(f"| {title} | {maps} | {time.perf_counter() - start:.1f} |", flush=True)
