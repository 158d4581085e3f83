"""From centred data to the maxima of its cumulant function."""

from typing import NamedTuple

from tailwise.data.blocks import Array
from tailwise.data.checks import check_between, check_choice, check_count
from tailwise.patterns.ascent import lengths, unit
from tailwise.patterns.centred import Centred
from tailwise.patterns.sample import Sample
from tailwise.patterns.space import Space

TOLERANCE = 0.1  # of "auto" in a long record, at which about 100 rows carry a pattern
_LARGEST_SHARE = 0.3  # of a short record; a Gaussian's tilted mean is then 1.1 standard deviations
_MOST_REFINEMENTS = 8


class Settings(NamedTuple):
    """The parameters that `MCF` and `MCFDetector` share."""

    n_patterns: int | None
    tolerance: float | str
    radius: float | None
    random_state: int | None

    def sample(self, rows: Array) -> Sample:
        """The cumulant function of `rows`, under this rule for the radius."""
        is_auto, count = self.tolerance == "auto", len(rows)
        effective_size = 1 / ((TOLERANCE if is_auto else float(self.tolerance)) ** 2 + 1 / count)
        if is_auto:
            effective_size = min(effective_size, max(_LARGEST_SHARE * count, 2))
        return Sample(rows, effective_size if self.radius is None else None)


def find_maxima(data: Centred, settings: Settings) -> tuple[Sample, Array]:
    """The data in principal coordinates, and the maxima in those coordinates, strongest first."""
    if isinstance(settings.tolerance, str):
        check_choice("tolerance", settings.tolerance, ["auto"])
    else:
        check_between("tolerance", settings.tolerance, 0, 1)
    if settings.radius is not None:
        check_between("radius", settings.radius, 0)
        if settings.tolerance not in ("auto", TOLERANCE):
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
