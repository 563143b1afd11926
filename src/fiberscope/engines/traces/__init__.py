"""Rules that are automata, on traces of any length. Start with `engine.py`."""
