import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.signal import lfilter

from tailwise.data.layout import flatten
from tailwise.stats.cleaning import BadCells, set_aside


def cleaned(rows, **options):
    table, findings = set_aside(flatten(rows, vector=True), **options)
    return np.isnan(np.asarray(table.values)), findings


def slow(rng, n, phi=0.98):
    return lfilter([np.sqrt(1 - phi**2)], [1, -phi], rng.normal(size=n + 200))[200:]


def stretches(rng, n, count):
    """0 and 1 in turn, `count` times each, for unequal times."""
    lengths = rng.uniform(0.5, 1.5, 2 * count).cumsum()
    return np.searchsorted(lengths / lengths[-1], np.arange(n) / n) % 2


SOUND = {
    "gaussian": lambda rng, n: rng.normal(size=n),
    "t1.5": lambda rng, n: rng.standard_t(1.5, n),
    "t4": lambda rng, n: rng.standard_t(4, n),
    "lognormal": lambda rng, n: rng.lognormal(0, 2, n),
    "pareto": lambda rng, n: rng.pareto(1.2, n),
    "rain": lambda rng, n: np.round(rng.gamma(0.6, 8, n) * (slow(rng, n, 0.7) > 0.7), 1),
    "tolls": lambda rng, n: rng.choice([0, 5.76, 11.52, 18], n, p=[0.94, 0.05, 0.007, 0.003]),
    "solar": lambda rng, n: np.maximum(np.sin(np.arange(n) * np.pi / 12), 0) * rng.uniform(1, 9, n),
    "pump": lambda rng, n: stretches(rng, n, 4) * rng.normal(100, 1, n),
    "zeros": lambda rng, n: (rng.permutation(n) >= n / 12) * rng.normal(100, 1, n),
    "flag": lambda rng, n: stretches(rng, n, 3) * 1.0,
    "rare flag": lambda rng, n: (rng.random(n) < 0.005) * 1.0,
    "coarse": lambda rng, n: np.round(2 * slow(rng, n)),
    "set point": lambda rng, n: rng.choice([20.0, 21, 25, 60, 99], 8)[np.arange(n) * 8 // n],
    "counts": lambda rng, n: rng.poisson(0.3, n) * 1.0,
    "spread counts": lambda rng, n: rng.negative_binomial(0.3, 0.01, n) * 1.0,
    "far mode": lambda rng, n: rng.normal(size=n) + 1000 * (rng.random(n) < 0.3),
    "small mode": lambda rng, n: rng.normal(size=n) + 100 * (rng.permutation(n) < max(n / 50, 5)),
    "one visit": lambda rng, n: rng.normal(size=n) + 300 * (abs(np.arange(n) - 50) < 6),
    "bursts": lambda rng, n: np.where(
        rng.permutation(n) < max(n / 30, 8), rng.lognormal(2, 1, n), rng.normal(0, 0.01, n)
    ),
    "saturating": lambda rng, n: np.minimum(slow(rng, n, 0.8), 0.8),
    "sorted": lambda rng, n: np.sort(rng.lognormal(size=n) * (rng.random(n) < 0.7)),
    "around 999": lambda rng, n: np.round(rng.normal(990, 5, n)),
    "clipped at 99": lambda rng, n: np.minimum(rng.normal(90, 6, n), 99),
}


@pytest.mark.parametrize("name", SOUND)
@pytest.mark.parametrize("n", [100, 2000])
def test_sound_columns_are_left_alone(name, n):
    rng = np.random.default_rng(0)
    lost = np.array([cleaned(SOUND[name](rng, n))[0].mean() for _ in range(50)])
    assert np.count_nonzero(lost) <= 2
    assert lost.mean() < 0.002


@pytest.mark.parametrize("n", [40, 300, 20_000])
@pytest.mark.parametrize("dtype", [np.float32, float])
@pytest.mark.parametrize(
    ("values", "kinds"),
    [
        ([-999], {"fill"}),
        ([9999], {"fill"}),
        ([1e20], {"fill"}),
        ([-1.234e30], {"fill"}),
        ([-32768], {"fill"}),
        ([3276.7] * 12, {"fill"}),
        ([-999, 9999, -9999, 1e20], {"fill"}),
        ([7000], {"wild"}),
        ([7000] * 5, {"wild"}),
        ([7000, 7100, -5000, 31_000], {"wild"}),
        ([-999, 70_000], {"fill", "wild"}),
    ],
)
def test_far_values_are_found(n, dtype, values, kinds):
    rng = np.random.default_rng(1)
    rows = rng.normal(70, 3, (n, 3)).astype(dtype)
    expected = np.zeros(rows.shape, bool)
    at = rng.choice(n, len(values), replace=False)
    rows[at, 1], expected[at, 1] = values, True
    before = rows.copy()
    gaps, findings = cleaned(rows)
    np.testing.assert_array_equal(gaps, expected)
    np.testing.assert_array_equal(rows, before)
    assert {cells.kind for cells in findings} == kinds


@pytest.mark.parametrize("name", ["t4", "lognormal", "rain", "flag", "counts", "pump", "coarse"])
def test_a_fill_value_is_found_in_any_kind_of_column(name):
    column = SOUND[name](np.random.default_rng(2), 500)
    column[[7, 300]] = -999
    assert np.flatnonzero(cleaned(column)[0]).tolist() == [7, 300]


@pytest.mark.parametrize("value", [0, -999.25, 70.5])
@pytest.mark.parametrize("columns", [[1], [0, 1, 2]])
@pytest.mark.parametrize("decimals", [0, 8])
@pytest.mark.parametrize(
    ("n", "spans"),
    [(2000, [(500, 600)]), (2000, [(0, 100), (700, 730), (1940, 2000)]), (80, [(30, 50)])],
)
def test_outages_are_found(value, columns, decimals, n, spans):
    rows = np.random.default_rng(3).normal(70, 3, (n, 3)).round(decimals)
    expected = np.zeros(rows.shape, bool)
    for start, stop in spans:
        rows[start:stop, columns], expected[start:stop, columns] = value, True
    np.testing.assert_array_equal(cleaned(rows)[0], expected)


def test_a_frozen_logger_shows_even_in_columns_that_often_rest():
    rng = np.random.default_rng(4)
    rows = np.column_stack([SOUND[name](rng, 3000) for name in ("gaussian", "pump", "coarse")])
    expected = np.zeros(rows.shape, bool)
    for start in range(200, 3000, 400):
        rows[start : start + 24], expected[start : start + 24] = rows[start], True
    np.testing.assert_array_equal(cleaned(rows)[0], expected)


def test_findings_speak_in_labels_and_kinds_can_be_chosen():
    days = pd.date_range("2020-01-01", periods=300)
    frame = pd.DataFrame(np.random.default_rng(5).normal(size=(300, 2)), days, ["flow", "level"])
    frame.iloc[[4, 9], 0], frame.iloc[20, 1], frame.iloc[100:150, 1] = -999, 7000, 0.5
    frame.iloc[::7, 0] = np.nan
    fill = BadCells("flow", "fill", 2, -999, days[4])
    assert cleaned(frame)[1] == [
        fill,
        BadCells("level", "outage", 50, 0.5, days[100]),
        BadCells("level", "wild", 1, 7000, days[20]),
    ]
    assert cleaned(frame, kinds=["fill"])[1] == [fill]


@pytest.mark.parametrize("unit", [1e-170, 1e-3, 1e160])
def test_units_do_not_matter(unit):
    column = np.random.default_rng(6).normal(70, 3, 300)
    column[11] = 7000
    assert np.flatnonzero(cleaned(column * unit)[0]).tolist() == [11]


def test_dask_input_stays_lazy_and_gives_the_same():
    rows = np.random.default_rng(7).normal(size=(3000, 4))
    rows[950:1050, 3], rows[2500, 0] = 0, -999
    table, findings = set_aside(flatten(da.from_array(rows, (1000, 2))))
    assert isinstance(table.values, da.Array)
    np.testing.assert_array_equal(np.isnan(table.values.compute()), cleaned(rows)[0])
    assert findings == cleaned(rows)[1] != []


def test_clean_and_sparse_tables_are_not_copied():
    rows = np.random.default_rng(8).normal(size=(100, 3))
    for table in (flatten(rows), flatten(sparse.csr_array(np.r_[rows, [[-999] * 3]]), sparse=True)):
        assert set_aside(table)[0] is table
