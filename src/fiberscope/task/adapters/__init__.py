"""Rules and concepts that are objects of other libraries: SymPy, CPMpy, PyTorch, NumPy and pytorch-concepts.

Start at `objects.py`, which tells the library and calls its adapter. An adapter gives the text of an expression where
it can translate, and a decision diagram where it has to run the object on every state.
"""
