"""Files to tasks and back, and the built-in tasks.

Start at `loading.py`: `load` tells a file's format and calls its reader, which returns the arguments of `Task`. The
readers are in `task_files`, `dimacs`, `rsbench` and `programs`, and in `class_table.py` for knowledge as a table.
"""
