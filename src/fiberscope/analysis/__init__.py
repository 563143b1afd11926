"""The verbs that need only a task: they ask the engines, and give results in the user's names.

Start with `auditing/count.py`, the shortest way from a task to a result. Each other folder is one verb: `planning`,
`groups` and `shortcuts`. `comparing.py` runs many counts, and `background.py` finds what only pictures need.
"""
