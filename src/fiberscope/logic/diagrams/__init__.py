"""Expressions as multi-valued decision diagrams."""
