"""The engines for joint heads, where each observed state picks an image with its label. Start with `engine.py`."""
