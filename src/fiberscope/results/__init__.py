"""What the verbs return: frozen values in the user's names, which hold no engine or solver.

Start with `numbers.py`, where a count carries what is proven about it, and `findings.py`, what `count` returns.
"""
