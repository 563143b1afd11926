"""Small programs, and ways to read them without a child process."""

import itertools
from pathlib import Path

from fiberscope import Task
from fiberscope.formats.programs.request import Request
from fiberscope.logic.expressions.evaluate import evaluate
from fiberscope.logic.expressions.operators import LabelSet
from fiberscope.util.arrays import as_rows

DIGITS = "nn(reader, [Image], Value, [0, 1, 2, 3]) :: digit(Image, Value).\n"
GAME = """
nn(left_eye, [X], Y, [rock, paper, scissors]) :: hand(left, X, Y).
nn(right_eye, [X], Y, [rock, paper, scissors]) :: hand(right, X, Y).
beats(rock, scissors). beats(paper, rock). beats(scissors, paper).
result(A, B, won) :- beats(A, B).
result(A, B, 'not won') :- \\+ beats(A, B).
game(X, Y, Result) :- hand(left, X, A), hand(right, Y, B), result(A, B, Result).
"""
WEATHER = """
% two pictures
picture(p; q).
nn(sky(1, X), [clear, "grey", 3]) :- picture(X).
0.25 gust; @0.75 calm.
wet(N) :- N = #count { X : sky(0, X, "grey") }, not gust.
wet(none) :- gust.
:- sky(0, p, 3), sky(0, q, 3).
"""


def read_program(path, query=(), **options):
    if Path(path).suffix == ".lp":
        from fiberscope.formats.programs.asp.translation import translate
    else:
        from fiberscope.formats.programs.prolog.translation import translate
    return Task(**translate(Request.of(path, query, **options)))


def chances_of(task):
    """For each state, as a tuple of values, the probability of each answer of the task's one label."""
    states = list(itertools.product(*map(range, task.concepts.sizes)))
    (column,) = evaluate(task.label_parts, as_rows(states, len(task.concepts)))
    return {task.concepts.values_of(state): _chances(column.at(row)) for row, state in enumerate(states)}


def _chances(label):
    if isinstance(label, LabelSet):
        return dict(label.chances) or dict.fromkeys(label.members, 1)
    return {} if label is None else {label: 1}
