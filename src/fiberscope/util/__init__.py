"""What every package needs: time limits, errors, workers and safe writing.

Start with `errors.py` and `clock.py`: work that is cut short raises `OutOfReach` with its reason, and `best_effort`
turns that into bounds. `allowances.py` is the one place that says how the time is shared out.
"""
