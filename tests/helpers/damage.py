"""Small random damage to the text of a file, for fuzzing its reader."""

import random
import re

from fiberscope import TaskError

PIECES = [
    *"\n\r\t ,;:.'\"()[]{}-+*/%#&|~^<>=?\\_\0\ufeff\x85\u2028é²٣",
    *("0", "1", "-1", "00", "1.5", "1e400", "9" * 30, "9" * 5000, "nan", "inf", "true", "None", "[]", "{}", '""', "X"),
]


def damaged(text, rng):
    parts = re.findall(r"\w+|\W", text) if rng.random() < 0.8 else text.splitlines(keepends=True)
    for _ in range(rng.choice([1, 1, 1, 2, 4])):
        place = rng.randrange(len(parts))
        new = rng.choice([[], [rng.choice(PIECES)], [rng.choice(PIECES)], [rng.choice(parts)]])
        parts[place : place + rng.choice([0, 1, 1, 3])] = new
        parts = parts or [""]
    return "".join(parts)


def check_damaged_copies(text, write, read, seed, copies):
    """`write` saves a text and `read` reads it back. Some copies must be read and some refused, and nothing else."""
    rng, refused = random.Random(seed), 0
    write(text)
    read()
    for _ in range(copies):
        write(damaged(text, rng))
        try:
            read()
        except TaskError:
            refused += 1
    assert 0 < refused < copies
