"""Prints whether a task is identifiable on its support, without waiting for the count: `verdict.py FILE SECONDS`."""

import json
import sys

import fiberscope
from fiberscope.engines.analysis import Analysis
from fiberscope.util.clock import deadline, until

with until(deadline(float(sys.argv[2]))):
    analysis = Analysis(fiberscope.load(sys.argv[1]))
    analysis.settle()
print(json.dumps(analysis.on_support.is_one))
