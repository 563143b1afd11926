"""The methods that count head tables. Start with `methods.py`, which lists them.

A *sweep* here is dynamic programming over a frontier of partial maps, as in `sweep.py`.
"""
