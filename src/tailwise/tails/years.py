"""The years of a record: where each begins, which part of it is observed, and for how long."""

import numpy as np

from tailwise.data.blocks import Array

_LEAST_CLOSED = 0.04  # of a year: a fortnight that is never observed is out of season
_DAY = 1 / 365.25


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


def spans(times: Array, closed: Array) -> Array:
    """The years that each row stands for. Rows that are absent for a year or more are a gap.

    The clock stops out of season, so that one whole season counts as one year.
    """
    turns, phases = np.divmod(times[:, None] - closed[:, 0], 1)
    stopped = (turns * closed[:, 1] + np.minimum(phases, closed[:, 1])).sum(axis=1)
    clock = (times - stopped) / (1 - closed[:, 1].sum())
    steps, usual = np.diff(clock), usual_step(clock)
    return np.append(np.where(steps > max(1, 1.5 * usual), usual, steps), usual)
