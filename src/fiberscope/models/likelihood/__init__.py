"""A model's predictions: the probability of their labels, and twins. Nothing here imports PyTorch unasked."""
