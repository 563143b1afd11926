"""Head tables as a constraint problem, and the solver that answers questions about it."""
