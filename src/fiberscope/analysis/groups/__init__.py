"""The verb `group`: the symmetries of the knowledge, in the user's names.

Start with `group.py`. Joint heads have their group in closed form (`of_fibers.py`); for the others it is searched for
(`of_tables.py`) and then named (`structure.py`).
"""
