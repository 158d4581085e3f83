"""Statistics that the methods share."""

SAVED_CLASSES = {
    "stats.autoregression": "Autoregression",
    "stats.cleaning": "BadCells",
    "stats.ellipsoid": "Ellipsoid",
    "stats.gaussian_mixture": "GaussianMixture Prior",
    "stats.laws": "ChiSquareLaw HotellingLaw TabulatedLaw",
    "stats.moments": "Moments",
    "stats.skew": "LogScales",
    "stats.von_mises": "DirectionMixture",
}
