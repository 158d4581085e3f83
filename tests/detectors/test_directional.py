import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse, special, stats
from sklearn.metrics import roc_auc_score

import tailwise as tw
from tailwise.stats.von_mises import Angle


@pytest.mark.parametrize(
    ("width", "kappa", "peak"), [(3, 1000, 5.069878), (300, 1, 428.605174), (1000, 10, 2042.007763)]
)
def test_log_density_at_the_mode(width, kappa, peak):
    assert Angle(width, kappa).log_peak() == pytest.approx(peak, abs=1e-6)


@pytest.mark.parametrize("width", [2, 3, 4, 50, 100_000])
@pytest.mark.parametrize("kappa", [0, 1e-3, 1, 30, 1e4, 1e8])
def test_the_normaliser_is_finite_and_equals_bessel(width, kappa):
    peak, order = Angle(width, kappa).log_peak(), width / 2 - 1
    assert np.isfinite(peak)
    if kappa == 0:
        area = np.log(2) + width / 2 * np.log(np.pi) - special.gammaln(width / 2)
        assert peak == pytest.approx(-area, rel=1e-9)
    elif (bessel := special.ive(order, kappa)) > 0:
        expected = order * np.log(kappa) - width / 2 * np.log(2 * np.pi) - np.log(bessel)
        assert peak == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize(("width", "kappa"), [(100, 93.2553), (300, 280.7542)])
def test_concentration_in_many_dimensions(width, kappa):
    rows = np.zeros((10, width))
    rows[:, :2] = [[0.6, 0.8], [0.6, -0.8]] * 5
    assert tw.VonMisesFisher().fit(rows).concentrations_ == pytest.approx([kappa], abs=1e-4)


def test_the_law_in_three_dimensions_is_a_cut_exponential():
    gaps = np.array([0.01, 0.5, 1.5])
    expected = stats.truncexpon(2 * 4, scale=1 / 4).sf(gaps)
    np.testing.assert_allclose(Angle(3, 4).law().sf(gaps), expected, rtol=1e-6)


@pytest.mark.parametrize("chi_square", [False, True])
def test_exact_limits_hold(rng, chi_square):
    law = stats.vonmises_fisher(np.eye(10)[0], 200 if chi_square else 10)
    model = tw.VonMisesFisher(chi_square=chi_square, alpha=0.05, calibration="exact")
    alarms = model.fit(law.rvs(5000, rng)).predict(law.rvs(20_000, rng)) == -1
    assert alarms.mean() == pytest.approx(0.05, abs=0.008)


def test_sparse_equals_dense_and_a_zero_row_has_no_score(rng):
    counts = rng.poisson(0.3 + np.eye(2, 30).repeat(100, axis=0) * 15).astype(float)
    counts[5] = 0
    dense, packed = (tw.VonMisesFisher(2).fit(rows) for rows in (counts, sparse.csr_array(counts)))
    np.testing.assert_allclose(
        packed.anomaly_score(sparse.csr_array(counts)), dense.anomaly_score(counts)
    )
    assert np.flatnonzero(np.isnan(dense.p_values(counts))).tolist() == [5]
    assert dense.n_skipped_ == 1


@pytest.mark.real_data
def test_household(data_dir):
    table = pd.read_csv(data_dir / "textbook/household.csv")
    rows = table[["housing", "food", "service"]]
    for gender, kappa in (("female", 96.4), ("male", 20.3)):
        fit = tw.VonMisesFisher().fit(rows[table.gender == gender])
        assert fit.concentrations_ == pytest.approx([kappa], abs=0.05)
    mixture = tw.VonMisesFisher(2).fit(rows)
    order = np.argsort(-mixture.concentrations_)
    assert mixture.concentrations_[order] == pytest.approx([114.70, 17.96], abs=0.03)
    assert mixture.weights_[order] == pytest.approx([0.47, 0.53], abs=0.005)


@pytest.mark.real_data
@pytest.mark.parametrize("topic", [0, 1, 2])
def test_one_topic_flags_the_other_two(data_dir, topic):
    data = io.loadmat(data_dir / "text/classic3.mat")
    counts, labels = sparse.csr_array(data["A"]), np.unique(data["labels"], return_inverse=True)[1]
    reference = np.flatnonzero(labels.ravel() == topic)[::2]
    rest = np.setdiff1d(np.arange(counts.shape[0]), reference)
    scores = tw.VonMisesFisher().fit(counts[reference]).anomaly_score(counts[rest])
    assert roc_auc_score(labels.ravel()[rest] != topic, scores) > 0.95


def test_training_p_values_are_those_of_refitting_without_each_row(rng):
    rows = 1 + rng.standard_normal((25, 4))
    scores = [
        tw.VonMisesFisher().fit(np.delete(rows, i, 0)).anomaly_score(rows[[i]]) for i in range(25)
    ]
    exact = tw.VonMisesFisher(calibration="exact").fit(rows)
    np.testing.assert_allclose(exact.training_p_values_, exact.p_values_of(np.ravel(scores)))
