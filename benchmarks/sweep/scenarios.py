"""The factors that a scenario is drawn from, and the data that it makes."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from benchmarks.sweep.records import Record
from tests.simulate import ar1

ROWS = {
    "30-99": (30, 99),
    "100-299": (100, 299),
    "300-999": (300, 999),
    "1,000-4,999": (1000, 4999),
    "5,000-30,000": (5000, 30_000),
}
COLUMNS = {"1": (1, 1), "2-5": (2, 5), "6-20": (6, 20), "21-100": (21, 100)}
# Each turns standard normal values into its own kind, and so keeps their dependence.
NOISES = {
    "Gaussian": lambda z: z,
    "skewed": lambda z: np.exp(0.8 * z),
    "heavy": lambda z: z * np.exp(z**2 / 6),  # Tukey's h, with a tail like Student's t₃
    "counts": lambda z: np.searchsorted(special.pdtr(np.arange(20), 1.0), special.ndtr(z)) * 1.0,
    "ties": lambda z: np.round(2 * z) / 2,
    "several modes": lambda z: z,  # the modes are added to whole rows
}
# φ of an AR(1) series, and its share of the variance. The rest is white.
STRENGTHS = {
    "0.3": (0.3, 1),
    "0.7": (0.7, 1),
    "0.9": (0.9, 1),
    "0.98": (0.98, 1),
    "0.9 under white noise": (0.9, 0.5),
}
PERIODS = {"daily": 24, "weekly": 168}  # rows are hours

# Each factor's levels and their odds. Large tables are rare, since they take most of the time.
FACTORS = {
    "rows": dict(zip(ROWS, [3, 3, 3, 3, 1], strict=True)),
    "columns": dict(zip(COLUMNS, [2, 3, 2, 1], strict=True)),
    "noise": dict.fromkeys(NOISES, 1),
    "relation": {"unrelated columns": 1, "related columns": 1},
    "dependence": {"none": 1, "all columns": 1, "one column": 1},
    "strength": dict(zip(STRENGTHS, [2, 2, 3, 6, 2], strict=True)),  # strong ones are often short
    "cycles": {"none": 4, "daily": 1, "weekly": 1},
    "gaps": {"none": 2, "scattered": 1, "outages": 1},
    "units": {"plain": 2, "mixed": 1, "offset": 1},
    "container": dict.fromkeys(["NumPy", "pandas", "dated pandas", "Polars", "xarray", "Dask"], 1),
}
# These would be real changes to most analyses, so they are drawn only for those that ask.
CONTEXT = {
    "given": {"none": 1, "linear": 1, "curved": 1, "text": 1},
    "stays": {"none": 2, "long stays in modes": 1},
    "groups": {"none": 2, "three machines": 1},
}
LEAST_CORRELATION_TIMES = 20
_STAYS, _LOAD_PHI = 15, 0.8  # stays in a record of the drawn length; the given column's φ


@dataclass(frozen=True)
class Scenario:
    """A stationary process, and how long a record of it the analysis gets."""

    seed: int
    levels: dict[str, str]
    rows: int
    columns: int

    @classmethod
    def draw(cls, seed, factors=FACTORS):
        rng = np.random.default_rng([seed, 0])
        levels = {name: _pick(odds, rng) for name, odds in factors.items()}
        if levels["dependence"] == "none":
            del levels["strength"]
        rows, columns = ROWS[levels["rows"]], COLUMNS[levels["columns"]]
        return cls(seed, levels, _log_uniform(*rows, rng), _log_uniform(*columns, rng))

    def __str__(self):
        levels = self.levels | {"rows": self.rows, "columns": self.columns}
        return ", ".join(f"{name} {level}" for name, level in levels.items() if level != "none")

    @property
    def correlation_time(self):
        """In rows, of the slowest column's Gaussian source. The noise's own is at most this."""
        phi, share = self._strength
        return self._machines * (1 + 2 * share * phi / (1 - phi))

    @property
    def is_short(self):
        """Whether the record is too short to show its dependence, or to come round its cycle."""
        period = self._machines * PERIODS.get(self.levels["cycles"], 0)
        return self.rows < max(LEAST_CORRELATION_TIMES * self.correlation_time, period)

    @property
    def roles(self):
        """The `given` and `by` arguments that name the context columns."""
        given = {"given": ["load"]} if self._has("given") else {}
        return given | ({"by": "machine"} if self._has("groups") else {})

    def record(self, count):
        """So many rows. Records of different lengths are independent draws of one process."""
        fixed, rng = (
            np.random.default_rng([self.seed, 1]),
            np.random.default_rng([self.seed, count]),
        )
        hours, machines = np.divmod(np.arange(count), self._machines)
        values = NOISES[self.levels["noise"]](self._gaussian(count, fixed, rng))
        spreads, context = values.std(axis=0), {}

        def centres(labels):
            return spreads * fixed.normal(0, 4, (3, self.columns))[labels]

        if self.levels["noise"] == "several modes":
            values += centres(rng.choice(3, count, p=[0.5, 0.3, 0.2]))
            spreads = values.std(axis=0)
        if self._has("cycles"):
            turns = hours[:, None] / PERIODS[self.levels["cycles"]] + fixed.random(self.columns)
            values += 2 * spreads * np.sin(2 * np.pi * turns)
        if self._has("stays"):
            moves = rng.integers(1, 3, count) * (rng.random(count) < _STAYS / self.rows)
            values += centres(moves.cumsum() % 3)
        if self._has("groups"):
            values += centres(machines)
            context["machine"] = np.array(["A", "B", "C"])[machines]
        if self._has("given"):
            context["load"], drive = _load(self.levels["given"], count, rng)
            values += spreads * fixed.normal(0, 3, self.columns) * drive[:, None]
        values[_gaps(self.levels["gaps"], values.shape, rng)] = np.nan
        scales, offsets = _units(self.levels["units"], self.columns, fixed)
        container, target = self.levels["container"], fixed.integers(self.columns)
        return Record(
            values * scales + offsets, hours, context, spreads * scales, target, container
        )

    def _gaussian(self, count, fixed, rng):
        """Standard normal columns with the drawn dependence. Machines take turns, row by row."""
        (phi, share), shape = self._strength, (-(-count // self._machines), self._machines)

        def series(width, dependent):
            white = rng.standard_normal((*shape, width))
            if dependent:
                white = np.sqrt(1 - share) * white + np.sqrt(share) * ar1(rng, white.shape, phi)
            return white.reshape(-1, width)[:count]

        in_all = self.levels["dependence"] == "all columns"
        rows = series(self.columns, in_all)
        if self.levels["relation"] == "related columns":
            loadings = fixed.standard_normal((2, self.columns))
            rows = (rows + series(2, in_all) @ loadings) / np.sqrt(1 + (loadings**2).sum(axis=0))
        if self.levels["dependence"] == "one column":
            rows[:, fixed.integers(self.columns)] = series(1, True)[:, 0]
        return rows

    def _has(self, factor):
        return self.levels.get(factor, "none") != "none"

    @property
    def _strength(self):
        return STRENGTHS[self.levels["strength"]] if self._has("dependence") else (0, 1)

    @property
    def _machines(self):
        return 3 if self._has("groups") else 1


def _pick(odds, rng):
    weights = np.array(list(odds.values()))
    return list(odds)[rng.choice(len(odds), p=weights / weights.sum())]


def _log_uniform(low, high, rng):
    return int(low * ((high + 1) / low) ** rng.random())


def _load(kind, count, rng):
    """The given column, and what it adds to the others."""
    load = ar1(rng, count, _LOAD_PHI)
    if kind == "text":
        steps = np.digitize(load, [-0.5, 0.5])
        return np.array(["idle", "part", "full"])[steps], steps - 1
    return load, load if kind == "linear" else np.tanh(2 * load) + load**2 / 3


def _gaps(kind, shape, rng):
    gaps, (count, width) = np.zeros(shape, bool), shape
    if kind == "scattered":  # a tenth of the rows lose a cell
        gaps[np.arange(count), rng.integers(width, size=count)] = rng.random(count) < 0.1
    if kind == "outages":  # thrice one sensor and once all, each for 2% of the record
        for columns in [*rng.integers(width, size=3), slice(None)]:
            start = rng.integers(count)
            gaps[start : start + count // 50 + 1, columns] = True
    return gaps


def _units(kind, width, rng):
    """Each column's scale and offset."""
    scales = 10 ** rng.uniform(-6, 6, width) if kind == "mixed" else np.ones(width)
    return scales, 1e6 if kind == "offset" else 0.0
