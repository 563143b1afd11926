"""DIMACS CNF: formulas in, counting problems out."""
