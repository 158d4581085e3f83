"""Anomalies, changes and extremes in multivariate data, with a false-alarm rate that holds.

Public names are listed in ``__init__.pyi`` and imported on first use, so that ``tailwise --help``
does not wait for the numeric stack.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__version__ = "0.1.0"
