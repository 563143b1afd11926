"""Counting where the label layer is learned, so that only merged states matter. Start with `merges.py`."""
