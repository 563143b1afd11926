"""The engine for architectures with a table for each head. Start with `tables.py`, then `engine.py`.

`search` states the problem and asks a SAT solver, `propagation` searches on the rules' own arithmetic, `symmetry`
finds what spares both most of their work, and `counting` has the methods that take turns. `residues` is one more
of those, for sums under a modulus.
"""
