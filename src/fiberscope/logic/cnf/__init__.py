"""Expressions as clauses."""
