"""The boundary with native solvers: integer clauses in, answers out, always interruptible."""
