"""TOML task files. Start at `reader.py`; `writer.py` saves a task, and `drafting.py` proposes one from a table."""
