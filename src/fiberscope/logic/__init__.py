"""One expression graph and its forms. Start with `expressions`, which also evaluates it on rows.

`diagrams` compiles it, `cnf` writes it as clauses for `solvers`, and `intervals.py` reads it as bounds. `region.py` is
the set of states on which a condition holds, by whichever form fits.
"""
