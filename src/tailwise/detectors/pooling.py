"""One scale of surprise for the scores of `AutoDetector`'s members, and its two of cells."""

from typing import Any

import numpy as np

from tailwise.data.blocks import Array
from tailwise.detectors.cells import CellCheck
from tailwise.stats.calibration import empirical_law
from tailwise.stats.dependence import cluster_size
from tailwise.stats.laws import TabulatedLaw
from tailwise.stats.robust import crowded_tail

SURPRISE = TabulatedLaw(np.array([0.0, 1e4]), np.array([0.0, -1e4]))  # of minus a log p-value
_NEVER = TabulatedLaw(np.zeros(1), np.zeros(1))
_CELL_SHAPE = 0.1
_CELL_SHARE = 0.1  # of a member's alpha, where the cells see no more than the members do
_LEVEL_SHARE = 0.25  # of alpha, in screening
_USUAL_RESIDUAL = 3.0  # deviations: a smaller residual adds nothing to what the distances say
_RESIDUAL_RANGE = 0.4  # the log ratio of residuals that counts as one interquartile range
# Of the ranges of T², near and far neighbours. Every thin part of a table has distant near ones.
_STRETCHES = (1, 1.5, 1)
_LEAST_RANGE = 0.2  # in many columns distances hardly differ, and small steps would seem large
# Far above the median, normal rows are taken to thin out by e at least every so many ranges.
# Gaussian rows take about 0.4. A larger value would hold alpha on heavier tails, and find less.
_TAIL_SCALE = 0.545
_LINE_SCALE = 1.5  # in one column, where distances are alike in the middle and leap at the ends
_MARGIN = 1e-6  # keeps rounding from moving a row across a step of the law
_VARIED = 0.25  # distinct measures for each row
_NEAREST_CROWD = 0.4  # ranges above the middle of the distinct rows
_CROWD_CELLS = 4  # a crowd that starts sooner must differ from the other rows in so many cells
_CROWD_LEVEL = 1e-6  # small, since thousands of cuts are tried


def surprises(laws: list[TabulatedLaw], scores: list[Array]) -> Array:
    """Scores by rows: minus the log p-value, or NaN where there is no score."""
    pairs = zip(laws, scores, strict=True)
    return np.array([np.where(np.isnan(x), np.nan, -law.log_sf(x)) for law, x in pairs])


def held_out_laws(
    members: list[Any], cells: CellCheck | None, scores: list[Array], lag: int
) -> list[TabulatedLaw]:
    """Each score's own law, on a clean reference."""

    def ranked(held_out: Array, shape: float) -> TabulatedLaw:
        known = held_out[~np.isnan(held_out)]
        return empirical_law(known, cluster_size(known, lag), shape) if len(known) > 2 else _NEVER

    shapes = [member._tail_shape for member in members] + [_CELL_SHAPE] * 2
    laws = list(map(ranked, scores, shapes))
    if cells:
        # The score of levels is a surprise already, which ranks may only tone down.
        laws[-1] = TabulatedLaw(laws[-1].knots, np.maximum(laws[-1].log_chances, -laws[-1].knots))
        if members and not cells.sees_more:
            laws[-2:] = [_with_share(law, _CELL_SHARE) for law in laws[-2:]]
    return laws


def robust_laws(
    members: list[Any], cells: CellCheck | None, scores: list[Array], rows: Array
) -> list[TabulatedLaw]:
    """Laws for rows that hold outliers, whose ranks would put a limit on every surprise.

    Log distances are measured from their upper quartile, in interquartile ranges. The largest of a
    row's measures has one law, which is then stated in the units of each score.
    """
    measures, inverses = [], []
    for distances, stretch in zip(scores[: len(members)], _STRETCHES, strict=False):
        measure, inverse = _in_quartiles(distances, stretch)
        measures.append(measure)
        inverses.append(inverse)
    if cells and len(cells.numbers):
        usual = max(np.quantile(scores[-2], 0.95), _USUAL_RESIDUAL)
        measures.append(np.log(scores[-2] / usual + 1e-9) / _RESIDUAL_RANGE)
        inverses.append(lambda knots: usual * np.exp(np.minimum(_RESIDUAL_RANGE * knots, 700)))
    laws = []
    if measures:
        scale = max(_TAIL_SCALE, _LINE_SCALE / members[0].n_features_in_)
        law = _law_of_bulk(np.fmax.reduce(measures), rows, scale)
        laws = [TabulatedLaw(inverse(law.knots), law.log_chances) for inverse in inverses]
    if not cells:
        return laws
    share = (_LEVEL_SHARE if measures else 1) / max(cells.n_categories, 1)
    return [*laws, *[_NEVER] * (not len(cells.numbers)), _with_share(SURPRISE, share)]


def _law_of_bulk(measures: Array, rows: Array, scale: float) -> TabulatedLaw:
    """The ranks, but for rows beyond an exponential tail of this scale, or in a crowd far out."""
    distinct = np.unique(measures.round(6))  # copies of a row count once
    # Counts and ratings may repeat so much that the middle row is merely the commonest.
    is_varied = len(distinct) > _VARIED * len(measures)
    ranked, middle = empirical_law(measures), np.median(measures if is_varied else distinct)
    unit = scale / _TAIL_SCALE
    edge = _crowd_edge(measures, distinct, rows, middle, unit) if is_varied else np.inf
    crowd = bool(edge < np.inf)
    # Close knots, since the law is to be read between them on another scale.
    steps = middle + np.append(np.arange(0, 50, 0.05), np.arange(50, 1e3))
    knots = np.unique([*ranked.knots[ranked.knots < 1e3], *steps, *[edge - _MARGIN, edge] * crowd])
    log_chances = np.minimum(ranked.log_sf(knots), np.log(0.5) + (middle - knots) / scale)
    if crowd:
        rest = (edge - knots) / scale - np.log(len(measures))
        log_chances = np.minimum(log_chances, np.where(knots < edge, 0, rest))
    return TabulatedLaw(knots + _MARGIN / 2, log_chances)


def _crowd_edge(measures: Array, distinct: Array, rows: Array, middle: float, unit: float) -> float:
    """Where a crowd far out begins among the measures; infinity if nowhere."""
    upper = distinct[distinct > middle][::-1]
    if not (len(upper) and (crowd := crowded_tail(upper / unit, middle / unit, _CROWD_LEVEL))):
        return np.inf
    edge = upper[crowd[0] - 1] - 2 * _MARGIN
    if edge > np.median(distinct) + _NEAREST_CROWD * unit:
        return edge
    # Counts leave gaps of their own: rows with one more cell off its usual value are no crowd.
    n_unusual = (rows != np.median(rows, axis=0)).sum(axis=1)
    more = np.median(n_unusual[measures > edge]) - np.median(n_unusual[measures <= edge])
    return edge if more >= _CROWD_CELLS else np.inf


def _in_quartiles(distances: Array, stretch: float) -> tuple[Array, Any]:
    """Log distances in interquartile ranges above the upper quartile, and the way back."""
    distinct = np.unique(distances)  # copies of a row would leave no range
    offset = np.median(distinct) / 10 + 1e-100  # keeps distances near zero from widening it
    low, high = np.quantile(np.log(distinct + offset), [0.25, 0.75])
    width = stretch * max(high - low, _LEAST_RANGE)

    def inverse(knots: Array) -> Array:
        return np.exp(np.minimum(high + width * knots, 700)) - offset

    return (np.log(distances + offset) - high) / width, inverse


def _with_share(law: TabulatedLaw, share: float) -> TabulatedLaw:
    """The law of a test that gets only this share of alpha."""
    start = law.isf(share)
    beyond = law.knots > start
    log_chances = np.minimum(law.log_chances[beyond] - np.log(share), 0)
    return TabulatedLaw(np.append(start, law.knots[beyond]), np.append(0, log_chances))


def shared_parts(parts: Array, surprises: Array, n_members: int) -> Array:
    """Rows by columns, from each score's parts, which count as much as that score is surprised."""
    weights = np.nan_to_num(surprises)[..., None] + 1e-9
    top = weights.max(axis=0)
    # A detector of rows spreads its blame over related columns. One of cells does not.
    weights[n_members:] *= max(n_members, 1)
    shares = parts / np.maximum(parts.sum(axis=2, keepdims=True), 1e-300)
    return (weights * shares).sum(axis=0) * top / weights.sum(axis=0)
