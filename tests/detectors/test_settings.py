"""A setting applies or is refused, and survives scikit-learn's plumbing."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

import tailwise as tw
from tests import simulate


@pytest.fixture
def rows(rng):
    return 10 + simulate.skewed(rng, 150)


@pytest.mark.parametrize(
    ("model", "named"),
    [
        (tw.MixtureDensity(calibration="exact"), "calibration"),
        (tw.NeighborDensity(calibration="exact"), "calibration"),
        (tw.MCFDetector(calibration="exact"), "calibration"),
        (tw.Hotelling(2, calibration="exact"), "calibration"),
        (tw.VonMisesFisher(2, calibration="exact"), "calibration"),
        (tw.VonMisesFisher(2, chi_square=True), "chi_square"),
        (tw.VonMisesFisher(chi_square=True, calibration="held_out"), "chi_square"),
        (tw.Hotelling(robust="no"), "robust"),
        (tw.NeighborDensity(scale="no"), "scale"),
        (tw.MixtureDensity(bayesian="no"), "bayesian"),
        (tw.MixtureDensity(tol=-1), "tol"),
        (tw.MCFDetector(tolerance=0.3, radius=1), "tolerance"),
        (tw.MCF(tolerance=0.3, radius=1), "tolerance"),
    ],
    ids=repr,
)
def test_a_setting_that_cannot_apply_is_refused(model, named, rows):
    with pytest.raises(ValueError, match=named):
        model.fit(rows)


def test_switches_may_be_numpy_booleans(rows):
    assert tw.Hotelling(robust=np.True_).fit(rows).support_.any()


def test_auto_detector_gives_exact_limits_when_asked(rows):
    detector = tw.AutoDetector(calibration="exact").fit(rows)
    assert detector.threshold_ == tw.Hotelling(calibration="exact").fit(rows).threshold_


def test_a_clone_keeps_its_fitted_metric(rows):
    detector = tw.NeighborDensity(metric=tw.LMNN().fit(rows, rows[:, 0] > 11))
    assert clone(detector).fit(rows).threshold_ == detector.fit(rows).threshold_


@pytest.mark.parametrize("output", ["pandas", "polars"])
@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame])
@pytest.mark.parametrize("model", [tw.EOF(2), tw.MCF(), tw.LMNN()], ids=repr)
def test_set_output(model, container, output, rows):
    labels = rows[:, 0] > 11
    pipeline = make_pipeline(clone(model)).set_output(transform=output)
    found = pipeline.fit_transform(container(rows), labels)
    assert type(found).__module__.startswith(output)
    assert list(found.columns) == list(pipeline.get_feature_names_out())
    np.testing.assert_allclose(found.to_numpy(), clone(model).fit_transform(rows, labels))


@pytest.mark.parametrize("source", [np.random.RandomState, np.random.default_rng])
def test_any_source_of_random_numbers_will_do(source, rows):
    lazy = da.from_array(rows, (50, 5))
    found = tw.EOF(2, random_state=source(0)).fit(lazy).explained_variance_
    np.testing.assert_allclose(found, np.linalg.eigvalsh(np.cov(rows.T))[:-3:-1])
    first, second = (tw.MCF(random_state=source(0)).fit(lazy).test(49) for _ in range(2))
    assert first.tail_p == second.tail_p
    assert tw.MCFDetector(random_state=source(0)).fit(rows).predict(rows[:1] + 50) == -1
