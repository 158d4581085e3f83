"""From centred data to the maxima of its cumulant function."""

from typing import NamedTuple

from tailwise.data.blocks import Array
from tailwise.data.checks import check_between, check_count
from tailwise.patterns.ascent import lengths, unit
from tailwise.patterns.centred import Centred
from tailwise.patterns.sample import Sample
from tailwise.patterns.space import Space

TOLERANCE = 0.1  # the default, at which about 100 rows carry a pattern
_MOST_REFINEMENTS = 8


class Settings(NamedTuple):
    """The parameters that `MCF` and `MCFDetector` share."""

    n_patterns: int | None
    tolerance: float
    radius: float | None
    random_state: int | None

    def sample(self, rows: Array) -> Sample:
        """The cumulant function of `rows`, under this rule for the radius."""
        effective_size = 1 / (self.tolerance**2 + 1 / len(rows))
        return Sample(rows, effective_size if self.radius is None else None)


def find_maxima(data: Centred, settings: Settings) -> tuple[Sample, Array]:
    """The data in principal coordinates, and the maxima in those coordinates, strongest first."""
    check_between("tolerance", settings.tolerance, 0, 1)
    if settings.radius is not None:
        check_between("radius", settings.radius, 0)
        if settings.tolerance != TOLERANCE:
            raise ValueError("tolerance sets the radius, so give only one of the two.")
    if settings.n_patterns is not None:
        check_count("n_patterns", settings.n_patterns)
    space = Space.of(data, settings.random_state)
    sample = settings.sample(space.scores - space.scores.mean(axis=0))
    points = sample.maxima(sample.starts(settings.radius))[: settings.n_patterns]
    # A sketch lacks the fine detail of each pattern: add it, and climb on from where we stand.
    for _ in range(0 if space.basis is None else _MOST_REFINEMENTS):
        shares, previous = sample_shares(sample, points), space
        space = space.expanded(data, shares)
        if space is previous:
            break
        sample = settings.sample(space.scores - space.scores.mean(axis=0))
        starts = unit(shares.T @ sample.rows) * lengths(points)[:, None]
        points = sample.maxima(starts)
        if (unit(points) @ unit(starts).T).max(axis=1).min() > 0.9999:
            break
    return sample, points


def sample_shares(sample: Sample, points: Array) -> Array:
    """Samples by points: the mix of centred samples that makes each point's tilted mean."""
    return (sample.weights(points) - 1 / len(sample.rows)).T
