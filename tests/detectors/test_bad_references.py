"""References with bad cells, in the wrong order or in absurd units, at every entry that learns."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import tailwise as tw
from tests import simulate

DETECTORS = [
    tw.Hotelling(),
    tw.Hotelling(robust=True),
    tw.NeighborDensity(),
    tw.MixtureDensity(1),
    tw.MCFDetector(),
    tw.AutoDetector(),
]
LABELLED = [tw.BayesOdds(), tw.NeighborOdds(), tw.LMNN()]
PATTERNS = [tw.EOF(2), tw.MCF()]


def spoil(rows, kind):
    """Spoil column 1, and give the rows that were touched."""
    places, value = {
        "fill": ([17], -999),
        "huge": ([17], 1e300),
        "wild": ([17, 200], [7000, 9100]),
        "outage": (range(100, 160), 0),
    }[kind]
    rows[places, 1] = value
    return list(places)


@pytest.mark.parametrize("detector", DETECTORS, ids=repr)
@pytest.mark.parametrize("kind", ["fill", "huge", "wild", "outage"])
def test_a_bad_cell_is_a_gap_and_an_alarm(detector, kind, rng):
    rows = rng.normal(70, 1, (300, 3))
    places, gappy = spoil(rows, kind), rows.copy()
    gappy[places, 1] = np.nan
    new = np.r_[[[70, 80, 70]], rng.normal(70, 1, (20, 3))]
    alarms = (detector := clone(detector)).fit_predict(rows)
    np.testing.assert_allclose(detector.p_values(new), clone(detector).fit(gappy).p_values(new))
    assert detector.predict(new)[0] == -1
    [found] = detector.set_aside_
    assert (found.column, found.n_cells, found.first_row) == (1, len(places), places[0])
    assert (alarms[places] == -1).all()
    assert (detector.training_p_values_[places] < 0.01).all()


@pytest.mark.parametrize("kind", ["fill", "huge", "wild", "outage"])
def test_screen_flags_bad_cells_and_what_they_would_hide(kind, rng):
    rows = rng.normal(70, 1, (300, 3))
    places = spoil(rows, kind)
    rows[250, 1] += 8
    _, p_values = tw.screen(detector := tw.AutoDetector(), rows)
    assert (p_values[[*places, 250]] < 0.01).all()
    assert len(detector.set_aside_) == 1


def test_a_dask_reference_is_cleaned_alike(rng):
    rows = rng.normal(70, 1, (300, 3))
    spoil(rows, "fill")
    lazy, eager = (tw.Hotelling().fit(x) for x in (da.from_array(rows, (70, 2)), rows))
    np.testing.assert_allclose(lazy.training_p_values_, eager.training_p_values_)


def test_a_long_row_is_no_wild_cell_where_only_directions_count(rng):
    rows = rng.normal([50, 20, 5], 1, (200, 3))
    rows[5] *= 1000
    for detector in (tw.VonMisesFisher(), tw.NeighborDensity(metric="cosine")):
        assert detector.fit(rows).set_aside_ == []


@pytest.mark.parametrize("detector", [tw.Hotelling(), tw.MixtureDensity(1)], ids=repr)
@pytest.mark.parametrize("start", ["fit", "partial_fit"])
def test_later_batches_are_cleaned(detector, start, rng):
    detector = getattr(clone(detector), start)(rng.normal(70, 1, (2100, 3)))
    detector.partial_fit([[70, -999, 70]]).partial_fit([[70, 7000, 70]])
    detector.partial_fit(np.c_[rng.normal(70, 1, 50), np.zeros(50), rng.normal(70, 1, 50)])
    assert [found.kind for found in detector.set_aside_] == ["fill", "wild", "outage"]
    assert detector.predict([[70, 77, 70]]) == -1
    assert (detector.training_p_values_[2100:] < 0.01).all()


def test_a_stream_takes_up_a_far_mode_that_keeps_coming(rng):
    detector = tw.Hotelling().fit(rng.normal(size=(2100, 2)))
    for row in rng.normal(500, 1, (30, 1, 2)):
        detector.partial_fit(row)
    assert detector.n_skipped_ < 10


@pytest.mark.parametrize("detector", [tw.Hotelling(), tw.NeighborDensity()], ids=repr)
def test_dated_rows_are_fitted_in_time_order_and_answered_in_their_own(detector, rng):
    walk = rng.normal(size=(400, 2)).cumsum(axis=0)
    walk[30, 0] = -9999
    frame, order = pd.DataFrame(walk, pd.date_range("2020", periods=400)), rng.permutation(400)
    ordered, shuffled = clone(detector).fit(frame), clone(detector).fit(frame.iloc[order])
    assert shuffled.threshold_ == pytest.approx(ordered.threshold_)
    np.testing.assert_allclose(shuffled.training_p_values_, ordered.training_p_values_[order])
    screened = [tw.screen(clone(detector), rows)[1] for rows in (frame, frame.iloc[order])]
    np.testing.assert_allclose(screened[1], screened[0][order])
    if isinstance(detector, tw.NeighborDensity):
        assert order[shuffled.kneighbors(frame[:5], 1)[1].ravel()].tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("count", [150, 2100])
def test_batches_that_run_backwards_are_answered_in_their_own_order(count, rng):
    frame = pd.DataFrame(rng.normal(size=(2 * count, 2)), pd.date_range("2020", periods=2 * count))
    forward, backward = tw.Hotelling(), tw.Hotelling()
    for batch in (frame[:count], frame[count:]):
        forward.partial_fit(batch)
        backward.partial_fit(batch[::-1])
    expected = forward.training_p_values_.reshape(2, -1)[:, ::-1].ravel()
    np.testing.assert_allclose(backward.training_p_values_, expected)


@pytest.mark.parametrize("model", LABELLED, ids=repr)
@pytest.mark.parametrize("kind", ["fill", "wild"])
def test_labelled_methods_take_bad_cells_as_gaps(model, kind, rng):
    labels = np.arange(300) % 2
    rows = rng.normal(70, 1, (300, 3)) + np.outer(labels, [0, 4, 0])
    places, gappy = spoil(rows, kind), rows.copy()
    gappy[places, 1] = np.nan
    fits = [clone(model).fit(x, labels) for x in (rows, gappy)]
    found, expected = (getattr(fit, "log_odds", None) or fit.transform for fit in fits)
    np.testing.assert_allclose(found(rows[:9]), expected(rows[:9]))
    assert sorted(cells.first_row for cells in fits[0].set_aside_) == places


@pytest.mark.parametrize("value", [-999, 7000])
def test_far_values_that_mark_a_rare_class_stay(value, rng):
    rows, labels = rng.normal(70, 1, (300, 2)), np.arange(300) < 3
    rows[labels, 0] = value
    model = tw.NeighborOdds().fit(rows, labels)
    assert model.set_aside_ == []
    assert model.predict([[value, 70]])


@pytest.mark.parametrize("model", PATTERNS, ids=repr)
@pytest.mark.parametrize("kind", ["fill", "huge", "wild"])
def test_patterns_take_bad_cells_as_gaps(model, kind, rng):
    rows = 70 + simulate.skewed(rng, 300)
    places, gappy = spoil(rows, kind), rows.copy()
    gappy[places, 1] = np.nan
    found = (model := clone(model)).fit_transform(rows)
    np.testing.assert_allclose(found, clone(model).fit_transform(gappy))
    assert model.set_aside_[0].n_cells == len(places)


@pytest.mark.parametrize("model", [*DETECTORS, tw.VonMisesFisher(), *LABELLED, *PATTERNS], ids=repr)
def test_extreme_units_give_the_usual_result_or_are_refused(model, rng):
    rows, labels = 10 + simulate.skewed(rng, 80), np.arange(80) % 2

    def ranking(unit):
        fit = clone(model).fit(rows * unit, labels)
        name = next(name for name in ("p_values", "log_odds", "transform") if hasattr(fit, name))
        return np.reshape(getattr(fit, name)(rows[:6] * 1.1 * unit), (6, -1))[:, 0].argsort()

    for unit in (2.0**-325, 2.0**320):
        np.testing.assert_array_equal(ranking(unit), ranking(1))
    for unit in (1e-170, 1e160):
        with pytest.raises(ValueError, match="Change its units"):
            ranking(unit)


@pytest.mark.parametrize("detector", [*DETECTORS, tw.VonMisesFisher()], ids=repr)
def test_a_new_row_of_any_size_is_an_alarm(detector, rng):
    detector = clone(detector).fit(10 + simulate.skewed(rng, 200))
    rows = [[10, 1e160, 10, 10, 10], [1e300, -1e300, 10, 10, 10], [np.nan, 1e200, 10, 10, 10]]
    assert (detector.p_values(rows[:2]) < 0.01).all()
    assert (detector.predict(rows) == -1).all()
