"""The two inner loops of a Gaussian mixture, on tiles that stay in the first-level cache.

Each component's matrix is columns by columns, or columns by one where it is a diagonal.
"""

import numpy as np

from tailwise.data.blocks import Array
from tailwise.data.threads import kernel

_TILE_ROWS = 128


def distances(block: Array, centres: Array, whitening: Array) -> Array:
    """Components by rows: the squared length of each row's whitened offset from each centre."""
    results = np.zeros((len(centres), len(block)))
    _distances(*map(_plain, (block, centres, whitening)), results, *_tiles(block))
    return results


def moments(block: Array, centres: Array, shares: Array, full: bool) -> tuple[Array, Array]:
    """Each component's weighted sums of the offsets from its centre, and of their products."""
    sums, products = np.zeros(centres.shape), np.zeros((*centres.shape, centres.shape[1] ** full))
    square = np.empty(products.shape[1:])
    _moments(*map(_plain, (block, centres, shares)), sums, products, square, *_tiles(block))
    return sums, products if full else products[..., 0]


def _plain(values: Array) -> Array:
    return np.require(values, float, ["C", "W"])


def _tiles(block: Array) -> Array:
    """Three tiles of columns by rows, so that every loop runs along the rows."""
    return np.zeros((3, block.shape[1], min(_TILE_ROWS, len(block) + 1)))


@kernel
def _distances(
    block: Array,
    centres: Array,
    whitening: Array,
    results: Array,
    tile: Array,
    offsets: Array,
    white: Array,
) -> None:
    for first in range(0, len(block), tile.shape[1]):
        count = _transpose(block, first, tile)
        for k in range(len(centres)):
            _centre(tile, centres[k], offsets)
            totals, diagonal = results[k, first : first + count], whitening.shape[2] == 1
            if not diagonal:
                np.dot(whitening[k], offsets, white)
            for column in range(len(tile)):
                values = offsets[column] if diagonal else white[column]
                weight = whitening[k, column, 0] ** 2 if diagonal else 1.0
                for row in range(count):
                    totals[row] += weight * values[row] * values[row]


@kernel
def _moments(
    block: Array,
    centres: Array,
    shares: Array,
    sums: Array,
    products: Array,
    square: Array,
    tile: Array,
    offsets: Array,
    weighted: Array,
) -> None:
    for first in range(0, len(block), tile.shape[1]):
        count = _transpose(block, first, tile)
        for k in range(len(centres)):
            weights = shares[k, first : first + count]
            for column in range(len(tile)):
                centre, total, squares = centres[k, column], 0.0, 0.0
                for row in range(count):
                    offsets[column, row] = offset = tile[column, row] - centre
                    weighted[column, row] = part = weights[row] * offset
                    total += part
                    squares += part * offset
                for row in range(count, tile.shape[1]):
                    weighted[column, row] = 0
                sums[k, column] += total
                square[column, 0] = squares
            if square.shape[1] > 1:
                np.dot(weighted, offsets.T, square)
            for column in range(len(tile)):
                for other in range(square.shape[1]):
                    products[k, column, other] += square[column, other]


@kernel
def _transpose(block: Array, first: int, tile: Array) -> int:
    rows = block[first : first + tile.shape[1]]
    for row in range(len(rows)):
        for column in range(len(tile)):
            tile[column, row] = rows[row, column]
    return len(rows)


@kernel
def _centre(tile: Array, centre: Array, offsets: Array) -> None:
    for column in range(len(tile)):
        for row in range(tile.shape[1]):
            offsets[column, row] = tile[column, row] - centre[column]
