"""The verbs `count` and `audit`: from an engine's findings to results in the user's names.

Start with `count.py`. `premises.py` counts again without what nobody stated, which is what the gate needs. `audit.py`
adds the findings of the other files, each of which makes one.
"""
