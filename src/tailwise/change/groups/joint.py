"""Whether the levels of the columns differ when they are taken together."""

import numpy as np
from scipy import special

from tailwise.change.groups.blocks import Blocks
from tailwise.change.groups.combine import as_chi_squared
from tailwise.change.groups.means import redundancy
from tailwise.data.blocks import Array

_MOST_WHITENED = 1000  # columns; the work grows with their cube
_MOST_COLUMNS_A_ROW = 0.75  # beyond this, whitening leaves too few degrees of freedom


def compare_levels(levels: Array, blocks: Blocks) -> float:
    """The p-value of a shift of standardised columns by rows, in any direction."""
    levels = levels[levels.any(axis=1)]
    (width, count), contrasts = levels.shape, len(blocks.groups) - 1
    if not width:
        return np.nan
    sums = blocks.sums(levels)
    if whitened := width <= min(_MOST_COLUMNS_A_ROW * count - contrasts, _MOST_WHITENED):
        spreads, axes = np.linalg.eigh(levels @ levels.T / count)
        real = spreads > 1e-10 * spreads[-1]  # a copied column adds no direction
        # Of all whitenings this stays nearest the columns, so a slow one is not spread over many.
        sums = sums @ (axes[:, real] / np.sqrt(spreads[real])) @ axes[:, real].T
        rank = np.count_nonzero(real)
    means, p_values, independent = blocks.test(sums, blocks.lengths[:, None])
    if whitened and independent:  # Pillai's trace, which for two groups is Hotelling's test
        most = min(rank, contrasts)
        share = min(blocks.sizes @ np.sum(means**2, axis=1) / count / most, 1)
        spare = most * (count - 1 - contrasts - rank + most)
        return float(special.betaincc(rank * contrasts / 2, spare / 2, share))
    scale = width / rank if whitened else redundancy([levels.T])
    total = np.nansum(as_chi_squared(p_values, contrasts))
    return float(special.chdtrc(contrasts * width / scale, total / scale))
