"""DeepProbLog and NeurASP programs to tasks.

Start at `deepproblog.py` or `neurasp.py`. A program may never end, so each hands it to `child.py`, which runs the
rest in a process that can be killed. There `prolog/` or `asp/` finds what the answers depend on (`variables.py`) and
under which condition each holds (`circuit.py`), and `labels.py` writes that as the arguments of a `Task`.
"""
