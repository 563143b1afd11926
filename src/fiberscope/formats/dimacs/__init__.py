"""DIMACS CNF. Start at `reader.py`, which makes a task of a formula; `writer.py` exports a counting problem."""
