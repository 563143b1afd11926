"""The expression graph: parsing, normal forms and the plain evaluator."""
