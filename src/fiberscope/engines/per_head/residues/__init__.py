"""Counting by linear algebra, where every label is a sum under one modulus. Start with `search.py`.

`polynomials.py` reads the labels as polynomials in one residue for each cell. `search.py` solves the rows, and
`weighing.py` adds up the maps behind the solutions.
"""
