"""The verb `shortcuts`: lists, samples and tests maps. Start with `shortcuts.py`; `describing.py` serves every verb."""
