"""The numbers that this field reports about a model: scores, leakage and accuracy under interventions."""
