"""The boundary with solvers: integers in, answers out, always interruptible. Start with `sat.py`."""
