"""Small DeepProbLog programs."""

GAME = """
nn(left_eye, [X], Y, [rock, paper, scissors]) :: hand(left, X, Y).
nn(right_eye, [X], Y, [rock, paper, scissors]) :: hand(right, X, Y).
beats(rock, scissors). beats(paper, rock). beats(scissors, paper).
result(A, B, won) :- beats(A, B).
result(A, B, 'not won') :- \\+ beats(A, B).
game(X, Y, Result) :- hand(left, X, A), hand(right, Y, B), result(A, B, Result).
"""
