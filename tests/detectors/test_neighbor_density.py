import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import cdist

import tailwise as tw
from tests import simulate


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "mahalanobis"])
def test_score_is_the_mean_distance_in_the_metric(rng, metric):
    rows, new = simulate.skewed(rng, 200), simulate.skewed(rng, 30)
    options = {"VI": np.linalg.inv(np.cov(rows.T))} if metric == "mahalanobis" else {}
    table = cdist(new, rows, metric.replace("manhattan", "cityblock"), **options)
    detector = tw.NeighborDensity(4, metric=metric, scale=False).fit(rows)
    np.testing.assert_allclose(detector.anomaly_score(new), np.sort(table)[:, :4].mean(axis=1))
    np.testing.assert_allclose(detector.explain(new).sum(axis=1), detector.anomaly_score(new))


@pytest.mark.parametrize("form", [{"n_neighbors": 400}, {"radius": 0.25}])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "mahalanobis"])
def test_both_forms_estimate_the_density(rng, form, metric):
    law, points = stats.multivariate_normal([0, 0], [[9, 0.1], [0.1, 0.04]]), [[0, 0], [2, 0.1]]
    detector = tw.NeighborDensity(metric=metric, **form).fit(law.rvs(20_000, rng))
    np.testing.assert_allclose(detector.log_density(points), law.logpdf(points), atol=0.15)


def test_nearest_rows_are_numbered_as_in_the_reference(rng):
    rows = simulate.gaussian(rng, 50)
    rows[0, 0] = np.nan
    distances, places = tw.NeighborDensity().fit(rows).kneighbors(rows[[0, 7]], 1)
    assert places.ravel().tolist() == [-1, 7]
    assert distances[1, 0] == 0


def test_a_long_serial_reference_holds_alpha(rng):
    detector = tw.NeighborDensity(alpha=0.05).fit(simulate.ar1(rng, (8000, 8), 0.95))
    alarms = detector.predict(simulate.ar1(rng, (20_000, 8), 0.95)) == -1
    assert 0.03 < alarms.mean() < 0.07
