"""Landscape-aware algorithm selection for black-box optimisation."""

import lazy_loader

__version__ = "0.3.0"

# The names in __init__.pyi are imported on first use, so that `hpcsel --help` does not wait for
# numba and pandas.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
