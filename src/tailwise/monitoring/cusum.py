"""Page's cumulative sum, on the residuals of each column's autoregression."""

from typing import Any, Self

import numpy as np

from tailwise.data.blocks import Array
from tailwise.data.checks import check_between
from tailwise.data.layout import Table
from tailwise.data.threads import kernel, thread_map
from tailwise.expected.cycles import DAY
from tailwise.monitoring.audit import audit, cleaned, read_reference
from tailwise.monitoring.chart import Chart
from tailwise.monitoring.clock import Clock
from tailwise.monitoring.events import ALARM_KINDS, Flags
from tailwise.monitoring.stream import Judgement
from tailwise.stats.autoregression import Autoregression
from tailwise.stats.calibration import empirical_law
from tailwise.stats.dependence import decorrelation_lag
from tailwise.stats.ellipsoid import column_scales

_WILDEST = 4.0  # residuals are clipped here, so heavy tails cannot shorten the run length
_STREAMS, _LONGEST_SIMULATED = 400, 2000


class Cusum(Chart):
    """Watch each column, both ways, for a small shift that lasts.

    The sums run on autoregressive residuals and start again after each alarm. The limit comes
    from simulated streams of the reference's own residuals, with the error of fitting them.
    An event gives the shift's `direction` and `began_row`, and ends when the level returns.

    Parameters
    ----------
    run_length : float, default 1000
        The mean number of normal rows to a false alarm, over all columns together.
    shift : float, default 1
        The shift, in standard deviations, that is to be found soonest.
    random_state : int, Generator or RandomState, default 0
        Seeds the simulation.

    Examples
    --------
    >>> import numpy as np, tailwise as tw
    >>> series = np.random.default_rng(0).normal(size=1200)
    >>> series[1100:] -= 3
    >>> event = tw.Cusum().fit(series[:1000]).scan(series[1000:]).events.iloc[-1]
    >>> event.direction, bool(95 <= event.began_row <= event.start <= 105)
    ('down', True)
    """

    _saved = "_mean _weights _scales _shifts _limit _law _fitted_rate _patience"

    def __init__(
        self, run_length: float = 1000, *, shift: float = 1.0, random_state: Any = 0
    ) -> None:
        self.run_length = run_length
        self.shift = shift
        self.random_state = random_state

    @property
    def threshold_(self) -> float:
        """The log likelihood ratio above which a row is an alarm."""
        return self._limit

    @property
    def false_alarm_rate_(self) -> float:
        """One over the `run_length` of the fit."""
        return self._fitted_rate

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from normal rows, and set the limit by simulation.

        Parameters
        ----------
        X : array, frame, DataArray or Dask collection
            The reference, in time order unless it is dated.
        y : ignored

        Returns
        -------
        self
        """
        check_between("run_length", self.run_length, 2)
        check_between("shift", self.shift, 0)
        self._fitted_rate = 1 / self.run_length
        table, self.set_aside_ = cleaned(read_reference(X))
        table, self._audit = audit(table, "Cusum")
        self._adopt(table.layout)
        rows = table.values
        self.n_samples_, self.rows_per_day_ = len(rows), DAY / Clock.of([table.labels]).step
        model = Autoregression.fit(rows)
        self._mean, self._weights = model.means, model.weights
        spreads = column_scales(self._mean, np.nanstd(rows - self._mean, axis=0))
        residuals = model.whiten(rows)
        self._scales = np.nanstd(residuals, axis=0)
        self._scales = np.where(self._scales > 1e-9 * spreads, self._scales, spreads)
        left = spreads / self._scales * (1 - self._weights.sum(axis=0))
        self._shifts = np.clip(self.shift * left, 0.2, 4)
        self._calibrate(residuals / self._scales)
        # A shift of the chosen size raises an alarm every 2 h / shift² rows.
        self._patience = int(8 * self._limit / self._shifts.min() ** 2) + 1
        return self.reset()

    def _calibrate(self, residuals: Array) -> None:
        """Simulate streams without restarts, whose records give run lengths at any limit."""
        (count, width), wanted = residuals.shape, min(self.run_length, _LONGEST_SIMULATED)
        length = int(8 * wanted) + 100
        # Loud and quiet spells are kept by drawing stretches, whose signs are then drawn anew.
        run = 4 * decorrelation_lag(np.abs(np.nan_to_num(residuals))) + 1

        def simulate(rng: np.random.Generator) -> Array:
            mean, stretch = rng.standard_normal((2, width)) * residuals.any(axis=0) / np.sqrt(count)
            rows = (rng.integers(count, size=(length // run + 1, 1)) + np.arange(run)).ravel()
            drawn = residuals.take(rows[:length], axis=0, mode="wrap") * np.exp(0.7 * stretch)
            drawn = drawn * (rng.choice([-1, 1], (length, 1)) if run > 1 else 1) + mean
            return self._sum(drawn, self._start(), np.inf)[0]

        generators = _generator(self.random_state).spawn(_STREAMS)
        scores = np.nan_to_num(thread_map(simulate, generators))
        # The mean run length at a limit is the mean count of rows before a record passes it.
        records = np.maximum.accumulate(scores, axis=1)
        low, high = np.quantile(records, np.array([wanted / 4, wanted]) / length)
        beyond = (high - low) * np.log(self.run_length / wanted) / np.log(4)
        self._limit = float(max(high + beyond, 0.01))
        self._law = empirical_law(scores[:, length // 8 :: 25].ravel(), shape=0.0)

    def _start(self, group: Any = None) -> dict[str, Array]:
        lags, width = self._weights.shape
        sums, ages = np.zeros((2, 2 * width))
        past, doubts = np.zeros((2, lags + 1, width))
        return {
            "past": past,
            "doubts": doubts,
            "sums": sums,
            "ages": ages,
            "leader": np.full(1, -1.0),
        }

    def _excesses(self, scores: Array) -> Array:
        """All of the score, since the sums start again from zero after each alarm."""
        return scores

    def _sum(self, residuals: Array, state: dict[str, Array], limit: float) -> Array:
        results = np.empty((3, len(residuals)))
        steps = np.ascontiguousarray(residuals.clip(-_WILDEST, _WILDEST))
        _accumulate(steps, self._shifts, limit, state["sums"], state["ages"], results)
        return results

    def _judge(self, rows: Table, state: dict[str, Array]) -> Judgement:
        model = Autoregression(self._mean, self._weights, self._scales)
        residuals = model.whiten(rows.values, state) / self._scales
        scores, leaders, ages = self._sum(residuals, state, self._limit)
        expected = self._mean[None].repeat(len(scores), axis=0)

        def explain(places: Array) -> Flags:
            columns, falling = np.divmod(leaders[places].astype(int), 2)
            blame = np.zeros((len(places), len(self._mean)))
            blame[np.arange(len(places)), columns] = 1 - 2 * falling
            # An event ends when its column turns the other way.
            sides = np.concatenate([state["leader"], leaders[places]]).astype(int)
            state["leader"][0], turns = sides[-1], sides[1:] ^ sides[:-1] == 1
            kinds = np.full(len(places), ALARM_KINDS.index("shift"))
            readings = rows.values[places], expected[places]
            return Flags(places, blame, *readings, kinds, ages[places] - 1, turns)

        return Judgement(scores, self._law.sf(scores), expected, explain, {})


def _generator(random_state: Any) -> np.random.Generator:
    """One that can spawn others, which a RandomState cannot."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31)
    return np.random.default_rng(random_state)


@kernel
def _accumulate(
    steps: Array, shifts: Array, limit: float, sums: Array, ages: Array, results: Array
) -> None:
    """Each row's largest sum, which that is (2 column + 1 if falling), and how long it has run."""
    for row in range(len(steps)):
        leader = -1
        for side in range(len(sums)):
            step, shift = steps[row, side >> 1] * (1 - 2 * (side & 1)), shifts[side >> 1]
            if step == step:  # a gap leaves the sum as it is
                sums[side] = max(sums[side] + shift * (step - shift / 2), 0.0)
                if leader < 0 or sums[side] > sums[leader]:
                    leader = side
            ages[side] = (ages[side] + 1) * (sums[side] > 0)
        score = sums[leader] if leader >= 0 else np.nan
        results[0, row], results[1, row], results[2, row] = score, leader, ages[leader]
        if score > limit:
            for side in range(len(sums)):
                sums[side] = ages[side] = 0
