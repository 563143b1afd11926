"""Expressions as clauses. Start with `clauses.py`; `gates.py` encodes one operator."""
