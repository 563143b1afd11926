"""The PyTorch extra: loss, networks and sweeps."""
