"""Expressions as multi-valued decision diagrams. Start with `diagram.py`, then `compiler.py`."""
