"""DeepProbLog programs. Start at `translation.py`, which chooses between unfolding a query and grounding it."""
