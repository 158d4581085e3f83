"""Whether groups share a distribution: a relative density ratio and a permutation test."""

import numpy as np
from scipy import special, stats

from tailwise.change.groups.noise import noise_models
from tailwise.data.blocks import Array

_N_CENTRES = 64
_WIDTHS = (0.35, 0.7, 2.0)  # of the kernels, in median distances between centres
_RIDGE = 1e-2  # times the mean variance of a kernel
_N_PERMUTATIONS = 999
_LEAST_BLOCKS, _ENOUGH_BLOCKS, _MOST_BLOCKS = 4, 200, 1000
_SAMPLE = 2000
_BLOCK = 4  # correlation times


class _Kernels:
    """Gaussian kernels of one width, turned so that least squares on them is a plain product."""

    def __init__(self, centres: Array, width: float, sample: Array) -> None:
        self.centres, self.rate = centres, 0.5 / width**2
        values = self.of(self.distances(sample))
        spreads, axes = np.linalg.eigh(np.cov(values.T))
        self.whitener = axes / np.sqrt(spreads + _RIDGE * spreads.mean() + 1e-12)

    def distances(self, rows: Array) -> Array:
        return _squared_distances(rows, self.centres)

    def of(self, distances: Array) -> Array:
        return np.exp(-self.rate * distances)


def compare_densities(
    groups: list[Array], rng: np.random.Generator
) -> tuple[float, float, Array, Array]:
    """The divergence, its p-value, each column's part, and the first group's ratio at each row.

    Each group's density over the pooled density is fitted by least squares. The pooled rows do
    not depend on the labels, so a permutation needs only sums of kernels over blocks of rows.
    """
    rows, used = _normal_scores(groups, rng)
    labels = np.repeat(np.arange(len(groups)), [len(group) for group in groups])[used]
    groups = [rows[labels == label] for label in range(len(groups))]
    sample = rows[rng.permutation(len(rows))[:_SAMPLE]]
    centres = sample[:_N_CENTRES]
    distances = _squared_distances(centres, centres)
    median = np.sqrt(np.median(distances[distances > 1e-9])) if distances.max() > 1e-9 else 1.0
    bases = [_Kernels(centres, width * median, sample) for width in _WIDTHS]

    blocks, owners = _blocks(groups)
    sizes = np.array([len(block) for block in blocks], float)
    sums = np.stack([_block_sums(basis, blocks) for basis in bases], axis=1)
    sums -= sizes[:, None, None] * sums.sum(axis=0) / sizes.sum()
    shuffled = np.vstack([owners, rng.permuted(np.tile(owners, (_N_PERMUTATIONS, 1)), axis=1)])
    divergences = np.zeros((len(shuffled), len(bases)))
    for label in range(len(groups)):
        members = (shuffled == label).astype(float)
        totals = np.tensordot(members, sums, 1)
        divergences += (totals**2).sum(axis=2) / (members @ sizes)[:, None] / (2 * sizes.sum())
    surprise = (divergences - divergences.mean(axis=0)) / (divergences.std(axis=0) + 1e-12)
    p_value = np.mean(surprise.max(axis=1) >= surprise[0].max() - 1e-9)

    best = int(surprise[0].argmax())
    slopes = [sums[owners == g, best].sum(0) / sizes[owners == g].sum() for g in range(len(groups))]
    basis, slopes = bases[best], np.array(slopes) @ bases[best].whitener.T
    ratio = np.full(len(used), np.nan)
    chunks = np.array_split(rows, -(-len(rows) // _SAMPLE))
    fitted = np.concatenate([basis.of(basis.distances(chunk)) @ slopes[0] for chunk in chunks])
    ratio[used] = (1 + fitted - fitted.mean()).clip(0)
    return divergences[0, best], p_value, _parts(basis, slopes, groups, sample, rng), ratio


def _squared_distances(rows: Array, centres: Array) -> Array:
    return (rows**2).sum(axis=1)[:, None] + (centres**2).sum(axis=1) - 2 * rows @ centres.T


def _normal_scores(groups: list[Array], rng: np.random.Generator) -> tuple[Array, Array]:
    """The pooled rows in use, by rank within each column, and which rows they are.

    Rows with gaps are left out unless they are most of a group; then the gaps get pooled values.
    """
    complete = [~np.isnan(group).any(axis=1) for group in groups]
    used = np.concatenate(complete) | any(flags.mean() < 0.5 for flags in complete)
    rows = np.vstack(groups)[used]
    for column in rows.T:
        gaps = np.isnan(column)
        column[gaps] = rng.choice(column[~gaps], gaps.sum())
        column[:] = special.ndtri((stats.rankdata(column) - 0.5) / len(column))
    return rows, used


def _blocks(groups: list[Array]) -> tuple[list[Array], Array]:
    """Runs of rows far enough apart to be nearly independent, and the group of each."""
    smallest = min(map(len, groups))
    # Dependence may lie in the spread alone.
    models = noise_models(groups) + noise_models([np.abs(group) for group in groups])
    longest = max(model.correlation_times.max(initial=1) for model in models)
    reach = longest - 1 / longest  # 0 for independent rows
    wanted = max(_BLOCK * reach, smallest / _ENOUGH_BLOCKS)
    length = max(min(round(wanted), smallest // _LEAST_BLOCKS), 1)
    gap = min(round(reach), length // 2)
    blocks, owners = [], []
    for label, group in enumerate(groups):
        count = len(group) // length
        edges = np.linspace(0, len(group), count + 1).round().astype(int)
        # Far more rows in one group than in another add nothing to the test.
        chosen = np.linspace(0, count - 1, min(count, _MOST_BLOCKS)).round().astype(int)
        blocks += [group[edges[i] : edges[i + 1] - gap] for i in chosen]
        owners += [label] * len(chosen)
    return blocks, np.array(owners)


def _block_sums(basis: _Kernels, blocks: list[Array]) -> Array:
    sums, step = [], max(_SAMPLE // len(blocks[0]), 1)
    for first in range(0, len(blocks), step):
        batch = blocks[first : first + step]
        starts = np.cumsum([0] + [len(block) for block in batch[:-1]])
        sums.append(np.add.reduceat(basis.of(basis.distances(np.vstack(batch))), starts))
    return np.vstack(sums) @ basis.whitener


def _parts(
    basis: _Kernels, slopes: Array, groups: list[Array], sample: Array, rng: np.random.Generator
) -> Array:
    """The fall of the divergence when a column is replaced by random pooled values."""
    parts, total = np.zeros(sample.shape[1]), sum(map(len, groups))
    for group, slope in zip(groups, slopes, strict=True):
        rows = group[:: -(-len(group) // _SAMPLE)]
        distances, others = basis.distances(rows), sample[rng.integers(len(sample), size=len(rows))]
        before = basis.of(distances).mean(axis=0)
        for i, (own, other) in enumerate(zip(rows.T, others.T, strict=True)):
            moved = (other**2 - own**2)[:, None] - 2 * np.outer(other - own, basis.centres[:, i])
            after = basis.of(distances + moved).mean(axis=0)
            parts[i] += (before - after) @ slope * len(group) / (2 * total)
    return parts.clip(0)
