"""The one expression graph that every rule becomes. Start with `expression.py`.

`operators.py` says what each operation means, `algebra.py` builds expressions in a normal form, and `evaluate.py` is
the plain evaluator against which diagrams and clauses are tested. `parser.py` reads text, unrolling lists by
`sequences.py` and `places.py`; `tabulate.py` reads a Python function. `rounding.py` and `truth.py` keep floats and
truth values to what the author meant.
"""
