"""What the extremes look like: maxima of the cumulant function, and principal components."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submodules=["families"])

SAVED_CLASSES = {
    "patterns.eof": "EOF",
    "patterns.families": "Gamma Gaussian SkewNormal",
    "patterns.gaps": "Factors",
    "patterns.mcf": "MCF",
    "patterns.sample": "Sample",
}
