"""The task model: frozen values, checked when made. Start with `task.py`.

A task has concepts (`concepts.py`), rules (`rules.py`), observed states (`data.py`, `support.py`) and an architecture
(`heads.py`). `relabeling.py` is a map as engines hold it, with its check against the definition; `maps` is the same as
users see it. `sequences` lowers examples of different lengths onto rows of one width. `tables` reads rows, and
`adapters` other libraries' rules.
"""
