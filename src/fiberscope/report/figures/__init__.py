"""Which pictures each result gets. A module here is imported on first use, so a text report loads none of them."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
