"""Counts, shortcuts and confusions of admissible maps. Start with `engine.py`, the one interface.

`choice.py` picks one for a task, and `analysis.py` gets the verdict before the count. Each folder is a family:
`joint` for one head that sees everything, `per_head` for a table for each head, `learned_layer` for what both need
when the label layer is learned, `tolerance` for maps that may get some rows wrong, and `traces` for automata.
"""
