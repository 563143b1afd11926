"""The cheapest plan for some levers. Start at `cheapest.py`, which runs an implicit hitting set over a `Menu`.

`joint_menu.py` and `table_menu.py` are the menus for the two kinds of heads, and `by_state.py` needs no search.
Where states are too many to list, `climbing.py` and `symbolic.py` find good ones, and `bounds.py` proves a floor.
"""
