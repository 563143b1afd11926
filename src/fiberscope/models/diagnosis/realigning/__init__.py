"""`realign`: identifies a map from annotated rows, and undoes it. Start at `realignment.py`."""
