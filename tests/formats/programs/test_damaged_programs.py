"""A damaged program or data file is read, or refused with a message. Nothing else is raised."""

from functools import partial

import pytest
from helpers.damage import check_damaged_copies
from helpers.random_tasks import seeds
from helpers.sample_programs import DIGITS, GAME, WEATHER, read_program

NOISY = (
    DIGITS + "t(0.1) :: slip.\n1/2 :: off(1); 0.5 :: off(2).\nq(X, K, Y) :- digit(X, A), (slip, off(Y); Y is A * K).\n"
)
LINES = "game(x, y, won).\nhand(left, x, paper).\nhand(right, y, rock).\n"

# The file to damage, its text, and how to read it.
CASES = {
    "game.pl": (GAME + "query(game(a, b, R)).", read_program),
    "noisy.pl": (NOISY, lambda path: read_program(path, "q(a, k, Y)", known={"k": "1,2"})),
    "weather.lp": (WEATHER, lambda path: read_program(path, "wet(N)")),
    "lines.txt": (LINES, lambda path: read_program(path.with_name("whole.pl"), "game(a, b, R)", data=path)),
    "goal.txt": ("game(a, b, _)", lambda path: read_program(path.with_name("whole.pl"), path.read_text("utf-8"))),
    "atom.txt": ("wet(N), not gust", lambda path: read_program(path.with_name("whole.lp"), path.read_text("utf-8"))),
}


@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.parametrize("name", CASES)
def test_damaged_files(name, seed, write, tmp_path):
    write("whole.pl", GAME)
    write("whole.lp", WEATHER)
    text, read = CASES[name]
    check_damaged_copies(text, partial(write, name), partial(read, tmp_path / name), seed, 100)
