"""Finite automata over the steps of a sequence, and temporal formulas as automata. Start with `automaton.py`."""
