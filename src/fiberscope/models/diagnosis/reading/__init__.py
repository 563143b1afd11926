"""Files, frames and arrays of predictions, as rows of values. Start at `sources.py`."""
