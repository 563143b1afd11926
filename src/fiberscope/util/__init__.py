"""Time limits, errors, workers and safe writing."""
