"""The years of a record: where each begins, which part of it is observed, and for how long."""

import numpy as np

from tailwise.data.blocks import Array

_LEAST_CLOSED = 0.04  # of a year: a fortnight that is never observed is out of season
_DAY = 1 / 365.25
ANNUAL_STEPS = (0.75, 1.25)  # in years: annual peaks may be dated by the day that they fell on
_LEAST_ALONE = 0.9  # years with a row, over rows; events that fall at random give about 0.63
_LEAST_REGULAR = 0.95  # of the steps
_LONG_WEEKEND = 4.5 * _DAY
_STEPS_A_GAP = 10  # mean steps: events that fall at random pause so long once in 20,000 times


def usual_step(times: Array) -> float:
    """The median time between rows, in years."""
    steps = np.diff(times)
    if not (steps > 0).any():
        raise ValueError("All rows have the same date. Correct the dates, or leave them out.")
    return float(np.median(steps[steps > 0]))


def closed_seasons(times: Array) -> Array:
    """The parts of the year in which nothing is ever observed: rows of a start and a length."""
    if len(times) < 2 or np.ptp(times) < 1:
        return np.empty((0, 2))
    phases, step = np.unique(times % 1), usual_step(times)
    gaps = np.diff(phases, append=phases[0] + 1)
    closed = gaps > max(1.5 * step, _LEAST_CLOSED)
    return np.c_[phases[closed] + step / 2, gaps[closed] - step]


def is_closed(times: Array, closed: Array) -> Array:
    """Whether each time falls out of season, give or take the day that leap years shift it by."""
    return ((times[:, None] - closed[:, 0] + _DAY) % 1 < closed[:, 1] + 2 * _DAY).any(axis=1)


def first_month(closed: Array) -> int:
    """January, unless that would cut the observed season in two."""
    if not len(closed) or is_closed(np.array([-_DAY / 2]), closed)[0]:
        return 1
    return int(closed[closed[:, 1].argmax()].sum() % 1 * 12 + 0.5) % 12 + 1


def is_annual(times: Array) -> bool:
    """Whether there is about one row a year, in whichever month the years begin."""
    if not ANNUAL_STEPS[0] < usual_step(times) < ANNUAL_STEPS[1]:
        return False
    times = np.unique(times)
    years = max(len(np.unique(np.floor(times - month / 12))) for month in range(12))
    return years >= _LEAST_ALONE * len(times)


def is_regular(times: Array, closed: Array) -> bool:
    """Whether the rows keep to a schedule, of a month or finer, unlike a list of events."""
    if np.ptp(times) == 0 or (usual := usual_step(times)) > 32 * _DAY:
        return False
    steps = np.diff(_clock(times, closed)) * (1 - closed[:, 1].sum())
    return bool(np.mean(steps[steps > 0] <= max(1.5 * usual, _LONG_WEEKEND)) >= _LEAST_REGULAR)


def spans(times: Array, closed: Array) -> Array:
    """The years that each row stands for. Rows that are absent for too long are a gap.

    Between irregular rows, such as a list of peaks, a few years may well pass without one.
    """
    clock = _clock(times, closed)
    steps, usual = np.diff(clock), usual_step(clock)
    if is_regular(times, closed):
        longest = max(1.5 * usual, _LEAST_CLOSED / (1 - closed[:, 1].sum()))
    elif is_annual(times) or np.mean(steps <= 1.5 * usual) >= _LEAST_REGULAR:
        longest = max(1, 1.5 * usual)
    else:
        longest = max(1, _STEPS_A_GAP * steps[steps > 0].mean())
    return np.append(np.where(steps > longest, usual, steps), usual)


def _clock(times: Array, closed: Array) -> Array:
    """Time that stops out of season, so that one whole season counts as one year."""
    turns, phases = np.divmod(times[:, None] - closed[:, 0], 1)
    stopped = (turns * closed[:, 1] + np.minimum(phases, closed[:, 1])).sum(axis=1)
    return (times - stopped) / (1 - closed[:, 1].sum())
