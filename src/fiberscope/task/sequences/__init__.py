"""Examples of different lengths, and temporal rules over them. Start with `lengths.py`."""
