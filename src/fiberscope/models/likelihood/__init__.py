"""A model's predictions: the probability of their labels, and twins. Nothing here imports PyTorch.

Start with `likelihood.py`. It splits the labels into groups that share no concept, and gives each to `carries.py` if it
is a long sum, else to the decision diagram in `factor.py`, or where that does not fit to `by_label.py`.
"""
