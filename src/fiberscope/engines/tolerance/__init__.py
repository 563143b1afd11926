"""The engines for maps that may get a share of the data wrong. Start with `tables.py`."""
