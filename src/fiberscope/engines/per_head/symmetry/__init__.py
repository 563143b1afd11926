"""Symmetries of the knowledge, as permutations of points. Start with `group.py`."""
