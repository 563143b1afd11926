"""The PyTorch extra. `loss.py` has the loss, and `trainer.py` the one training loop, which `fit` and `sweep` share."""
