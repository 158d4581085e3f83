"""The cells of one column that the rest of it cannot account for.

One test serves throughout, `_stands_apart`: is the step up from the next largest size too long
for the tail that the smaller sizes show? The sizes are distances from the column's centre, or the
lengths of its runs of one value. Columns have no gaps, and `caution` divides the test's level.
"""

from collections.abc import Iterator

import numpy as np

from tailwise.data.blocks import Array

WILD_RATIO = 5  # nearer than this many times the next value's distance, a cell does little harm
_ABSURD_RATIO = 1e9  # no sensor spans nine more decades than its readings
MIN_RUN = 6  # shorter runs arise when a logger holds a value for a moment
_RUN_RATIO = 3  # an outage lasts at least this many times the longest ordinary run
_TAIL_SIZES = 30  # the tail's weight is estimated from this many sizes
_LEVEL = 0.01  # the chance that a column with a Pareto tail loses its largest value or longest run
_CODE_LEVEL = 0.02  # the digits of a fill value are most of the evidence
_CODE_RATIO = 1.25  # a code nearer than this many times the next value's distance is a clipped one
_COMPANY = 5  # this many like values, or visits to one value, are a state of the process
_LIKE = 0.3  # values are alike if they differ by less than this share of their distance
_USUAL_SHARE = 0.2  # a value that keeps returning, and fills this share of the rows, is usual
_MOST_WILD = 0.005  # a larger share of cells, set aside wrongly, would show at alpha = 0.01
_FEW_LEVELS = 10  # a column with fewer distinct values is a flag or a set point
_MOST_CANDIDATES = 100  # bounds the work on a column


def _fill_codes() -> Array:
    """-999, 9999.9, -999.25, 8888, 3276.7, 1e20 and their like, with either sign."""
    nines = [10.0**n - 10.0**-decimals for n in range(1, 11) for decimals in range(5)]
    repeats = [int(digit * n) for digit in "78" for n in range(4, 8)]
    integers = [2**bits - less for bits in (15, 16, 31, 32) for less in (0, 1, 2)]
    packed = [limit / 10**decimals for limit in integers for decimals in range(4)]
    floats = [10.0**n for n in range(10, 39)] + [9.96921e36, 9.999e20, 3.4028235e38]
    codes = np.array([*nines, *repeats, *packed, *floats, 999.25, 9999.25])
    return np.sort(np.r_[codes[codes >= 99], -codes]).astype(np.float32)


_CODES = _fill_codes()


def has_fill_digits(values: Array) -> Array:
    """Whether each value is one that files use for a missing reading, in single precision."""
    with np.errstate(over="ignore"):
        single = values.astype(np.float32)
    return _CODES.take(_CODES.searchsorted(single), mode="clip") == single


def fill_cells(column: Array, caution: float) -> Array:
    """Which cells hold a fill value beyond either end of the others."""
    levels, counts = np.unique(column, return_counts=True)
    coded = has_fill_digits(levels)
    if np.count_nonzero(~coded) < 2:  # a flag may well switch between 0 and 999, or 65535
        return np.isin(column, levels[coded & ((levels < 0) | (levels > 2**32))])
    if coded.any() and _is_set_point(*_runs(column)):  # which may well step to 99 or 99.9
        coded &= (levels < 0) | (levels > 100)
    centre = np.median(levels[~coded])
    distances = np.sort(np.abs(levels[~coded] - centre))
    absurd = np.abs(levels - centre) / _ABSURD_RATIO > distances[(len(distances) - 1) * 3 // 4]
    # Anything so far out is a code, unless the column's own values lead up to it.
    coded |= np.abs(levels - centre) / _ABSURD_RATIO > np.abs(levels[~absurd] - centre).max()
    others = levels[~coded]
    fills = list(levels[coded & (levels < 0)]) if others[0] >= 0 else []
    for side in (-1, 1):
        rest = side * (others[::-side] - centre)
        for at in np.flatnonzero(coded & (side * (levels - centre) / _CODE_RATIO > rest[0])):
            copies = max(counts[at] / counts[~coded].max(), 1)
            if _stands_apart(
                abs(levels[at] - centre), rest[rest > 0], _CODE_LEVEL / caution, copies
            ):
                fills.append(levels[at])
    return np.isin(column, fills)


def outage_cells(column: Array, caution: float) -> Array:
    """Which cells lie in a run of one value that is far longer than the column's other runs."""
    values, lengths = _runs(column)
    is_sorted = (values[1:] > values[:-1]).all() or (values[1:] < values[:-1]).all()
    if lengths.max() < MIN_RUN or is_sorted or _is_set_point(values, lengths):
        return np.zeros(len(column), bool)
    longest = _largest(lengths)
    long = longest[: next(_counts_apart(lengths[longest], _RUN_RATIO, _LEVEL / caution), 0)]
    bad = np.zeros(len(values), bool)
    bad[long] = lengths[long] >= MIN_RUN
    bad &= 2 * lengths[bad].sum() <= len(column)  # otherwise resting is what the column does
    for value in np.unique(values[bad]):
        own = values == value
        # At an end of the range, as when a pump is off or a valve wide open, short visits count.
        visits = lengths[own if value in (values.min(), values.max()) else own & bad]
        elsewhere = lengths[own & ~bad].sum() / len(column)
        if elsewhere >= _USUAL_SHARE or _is_usual(visits, len(column)):
            bad[own] = False
    return np.repeat(bad, lengths)


def wild_cells(column: Array, caution: float) -> Array:
    """Which cells lie far beyond the tail of the others, and are no state of the process."""
    levels, counts = np.unique(column, return_counts=True)
    offsets = levels - np.median(levels)
    farthest = _largest(np.abs(offsets))
    farthest = farthest[offsets[farthest] != 0]
    groups = _counts_apart(np.abs(offsets[farthest]), WILD_RATIO, _LEVEL / caution)
    size = next((n for n in groups if not _is_mode(offsets[farthest[:n]], len(column))), 0)
    if not size:
        return np.zeros(len(column), bool)
    values, lengths = _runs(column)

    def is_state(at: int) -> bool:
        visits = lengths[values == levels[at]]
        if len(levels) < _FEW_LEVELS:
            return bool(counts[at] >= _COMPANY)
        # Rare, scattered copies of one number are a code. Zero is not: it means "off" or "none".
        rare = counts[at] < min(2 * len(visits), _USUAL_SHARE * len(column))
        if rare and levels[at] != 0:
            return False
        return _is_usual(visits, len(column)) or 2 * counts[at] > len(column)

    return np.isin(column, [levels[at] for at in farthest[:size] if not is_state(at)])


def _runs(column: Array) -> tuple[Array, Array]:
    """The value and the length of each run of equal cells."""
    starts = np.flatnonzero(np.r_[True, column[1:] != column[:-1]])
    return column[starts], np.diff(starts, append=len(column))


def _is_set_point(values: Array, lengths: Array) -> bool:
    """Whether these runs step among a few values, and rest at each."""
    return bool(np.median(lengths) >= MIN_RUN and len(np.unique(values)) < _FEW_LEVELS)


def _is_usual(visits: Array, n_rows: int) -> bool:
    """Whether runs of these lengths make their value part of the column's ordinary life."""
    return len(visits) >= _COMPANY or (len(visits) > 1 and visits.sum() >= _USUAL_SHARE * n_rows)


def _is_mode(offsets: Array, n_rows: int) -> bool:
    """Whether far values are too many, or too much alike, to be accidents."""
    company = (np.abs(offsets[:, None] - offsets) < _LIKE * np.abs(offsets)).sum(axis=0)
    return bool(len(offsets) > max(_COMPANY, _MOST_WILD * n_rows) or np.median(company) >= _COMPANY)


def _largest(sizes: Array) -> Array:
    """The positions of the sizes that the test can reach, largest first."""
    count = min(_MOST_CANDIDATES + _TAIL_SIZES + 1, len(sizes))
    top = np.flatnonzero(sizes >= np.sort(sizes)[-count])
    return top[np.argsort(-sizes[top], kind="stable")[:count]]


def _counts_apart(sizes: Array, ratio: float, level: float) -> Iterator[int]:
    """Each number of the descending sizes that stands apart. Most first, lest they mask."""
    steps = np.flatnonzero(sizes[:-1] / ratio >= sizes[1:])
    for last in steps[steps < min(_MOST_CANDIDATES, len(sizes) // 2)][::-1]:
        if _stands_apart(sizes[last], sizes[last + 1 :], level):
            yield int(last) + 1


def _stands_apart(size: float, rest: Array, level: float, copies: float = 1) -> bool:
    """Whether `size` is too large for the tail of `rest`, which is positive and descending.

    In a Pareto tail the log step to the m-th largest value, times m, is exponential (Rényi), and
    Hill's estimate from k further steps gives its mean. Their ratio follows F(2, 2k). However
    few the sizes, the tail is taken to be no heavier than Cauchy's.
    """
    logs = np.log(rest[: min(_TAIL_SIZES, len(rest) // 2) + 1])
    step, k = np.log(size) - logs[0], len(logs) - 1
    limit = (logs - logs[-1]).sum() * (level ** (-1 / k) - 1) if k else np.inf
    return bool(copies * step > min(limit, -np.log(level)))
