"""Can a model get every label right while its concepts mean the wrong thing?

>>> import fiberscope
>>> fiberscope.count("addition_half").admissible
<Count 3>

Before training, `audit` counts and explains the reasoning shortcuts of a `Task`, and `plan` finds what removes them.
`ground` names unannotated inputs from a few annotations. After training, `diagnose` says what a model learned.
"""

import lazy_loader

from fiberscope.util import renderers as _renderers
from fiberscope.util.version import VERSION as __version__  # noqa: F401

# The names in `__init__.pyi` are imported on first use, so that the command line starts without NumPy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

_renderers.installed.update(
    text=lambda result: __getattr__("to_text")(result),
    html=lambda result: __getattr__("to_html")(result, fragment=True),
)
