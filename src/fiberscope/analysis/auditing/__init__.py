"""The verbs `count` and `audit`: from engines to results in the user's names."""
