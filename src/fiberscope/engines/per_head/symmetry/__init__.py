"""Symmetries of the knowledge, as permutations of points."""
