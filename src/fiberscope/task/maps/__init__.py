"""Maps as users write, combine and read them. Start with `map.py`."""
