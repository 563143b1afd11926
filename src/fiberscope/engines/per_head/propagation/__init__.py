"""Search on the rule's own arithmetic, for tasks where diagrams and clauses blow up. Start with `search.py`.

Each cell has a domain, the classes that it may still take. Three things narrow the domains: the rows one by one
(`rows.py`), the equations that they imply together (`equations.py`), and their linear relaxation (`relaxation.py`).
`setting.py` prepares the rows for one wiring, and `tree.py` branches, or leaves a few cells to `joining.py`.
"""
