"""Frozen results, in the user's names."""
