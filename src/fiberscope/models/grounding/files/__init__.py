"""Grounding in rounds, on files: the examples, the sheet of questions and the store. Start at `rounds.py`."""
