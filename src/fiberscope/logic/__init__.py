"""One expression graph and its three forms: evaluated on rows, decision diagram, clauses."""
