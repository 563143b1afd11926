"""`realign`: identifies a map from annotated rows, and undoes it. Start at `realignment.py`."""

from fiberscope.models.diagnosis.realigning.realignment import realign as realign
