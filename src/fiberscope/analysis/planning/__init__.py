"""What to annotate, collect or change so that a task has no shortcut.

Start at `plan.py`. An `Act` (actions.py) is one action of a lever, and a `Setting` applies acts to a task and decides
it again. `levers.py` compares the levers, and `search/` finds the cheapest plan for some of them. `budget.py`,
`order.py` and `cover.py` are the other ways to choose annotations. `wording.py` turns acts into the user's names.
"""
