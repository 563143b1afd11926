"""Head tables as a constraint problem, and the solver that answers questions about it.

Read `space.py`, `cells.py` and `problem.py` in this order, then `oracle.py`. A *cell* is one entry of a head's table,
and a *point* is one thing that a head or a cell can be sent to.
"""
