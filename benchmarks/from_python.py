"""Prints the seconds to read a task and reach a goal, after all imports: `from_python.py FILE SECONDS GOAL`."""

import importlib
import pkgutil
import sys
import time

import fiberscope
from fiberscope import engines

for module in pkgutil.walk_packages(engines.__path__, f"{engines.__name__}."):
    importlib.import_module(module.name)
fiberscope.count("addition_half")  # imports the readers and the solver

path, limit, goal = sys.argv[1], float(sys.argv[2]), sys.argv[3]
start = time.perf_counter()
fiberscope.count(path, verdict_only=goal == "verdict", time_limit=limit)
print(time.perf_counter() - start)
