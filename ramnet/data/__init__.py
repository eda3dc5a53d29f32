"""Reading users' data files, and writing tables. The formats are in docs/reference/data.md.

The names in `__init__.pyi` load when first used, so that a command which reads no table starts without Arrow.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
