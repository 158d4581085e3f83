import numpy as np
import pytest
from scipy import integrate, stats

import tailwise as tw
from tailwise.patterns.ascent import degrees_between

SCALE = np.diag([1.2, 0.5143])
GAUSSIAN = tw.families.Gaussian(SCALE)
SKEWED = tw.families.SkewNormal(SCALE, [4.365, -1.455])
GAMMA = tw.families.Gamma(2, [0.5, 4])
IN_THREE = [
    tw.families.SkewNormal(np.eye(3) + 0.4, [3, 0, -1]),
    tw.families.Gamma(1.5, [1, 2, 3]),
]


def at(degrees):
    return np.column_stack([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])


@pytest.mark.parametrize(
    ("family", "radius", "angles", "heights"),
    [
        (SKEWED, 1, [27.680, -127.755], [0.31666, 0.29356]),
        (SKEWED, 5, [2.644, -118.807], [11.52365, 7.12189]),
        (SKEWED, np.inf, [0, -109.376], None),
        (GAMMA, 0.3, [63.026, -113.420], [0.40634, 0.25570]),
        (GAMMA, 0.6, [52.624, -112.941], [2.72430, 0.87486]),
        (GAMMA, 2**-0.5, [45, -112.83], None),
    ],
)
def test_exact_maxima(family, radius, angles, heights):
    maxima = family.maxima(radius)
    assert degrees_between(maxima, at(angles)).max() < 0.01
    if heights:
        np.testing.assert_allclose(family.cumulant(radius * maxima), heights, atol=1e-5)


@pytest.mark.parametrize(
    ("family", "radius", "angle"),
    [
        (GAUSSIAN, 0, 0),
        (GAUSSIAN, 3, 0),
        (GAUSSIAN, np.inf, 0),
        (SKEWED, 0, 45),
        (GAMMA, 0, 65.593),
    ],
)
def test_gaussians_and_small_radii_give_both_ends_of_pc1(family, radius, angle):
    maxima = np.array(sorted(family.maxima(radius), key=sum))
    assert degrees_between(maxima, at([angle - 180, angle])).max() < 0.02


def test_the_stationary_points_of_a_gaussian_are_its_principal_axes():
    points = tw.families.Gaussian(np.diag([2, 3, 1])).stationary_points(2)
    np.testing.assert_allclose(abs(points), np.eye(3)[[1, 1, 0, 0, 2, 2]], atol=1e-9)


def test_an_isotropic_gaussian_has_no_maximum():
    assert tw.families.Gaussian(np.eye(3)).maxima(1).shape == (0, 3)


@pytest.mark.parametrize("family", [GAUSSIAN, SKEWED, GAMMA, *IN_THREE])
def test_draws_have_the_stated_moments_and_cumulant_function(family):
    rows = family.sample(200_000)
    s = np.resize([0.2, -0.15], len(family.mean))
    np.testing.assert_allclose(rows.mean(axis=0), family.mean, atol=0.02)
    np.testing.assert_allclose(np.cov(rows.T), family.covariance, atol=0.01, rtol=0.03)
    observed = np.log(np.exp((rows - rows.mean(axis=0)) @ s).mean())
    assert family.cumulant(s) == pytest.approx(observed, rel=0.02)


@pytest.mark.parametrize("family", IN_THREE)
def test_derivatives_equal_finite_differences(family):
    s, steps = np.array([0.2, -0.3, 0.1]), 1e-5 * np.eye(3)
    for function, slope in ((family.cumulant, family.gradient), (family.gradient, family.hessian)):
        differences = (function(s + steps) - function(s - steps)) / 2e-5
        np.testing.assert_allclose(slope(s), differences, rtol=1e-6)


def test_densities_match_their_definitions():
    def gamma_terms(z):
        return stats.gamma.pdf([z, 3 - z, 5 - z], [2, 0.5, 4]).prod()

    assert GAMMA.pdf([3, 5]) == pytest.approx(integrate.quad(gamma_terms, 0, 3)[0])
    assert GAMMA.pdf([-1, 5]) == 0
    x = np.linspace(-2, 5, 9)
    skewed = tw.families.SkewNormal([[4]], [1.5])
    np.testing.assert_allclose(skewed.pdf(x[:, None]), stats.skewnorm.pdf(x, 3, scale=2))


def test_a_radius_outside_the_gamma_domain_is_refused():
    with pytest.raises(ValueError, match=r"between 0 and 0\.707107, not 0\.8"):
        GAMMA.maxima(0.8)
    with pytest.raises(ValueError, match=r"one is 1\.2"):
        GAMMA.cumulant([0.6, 0.6])


def test_theorem_1_the_fatter_tail_has_the_larger_cumulant_beyond_some_radius():
    def density(direction, z):
        across = np.linspace(-15, 15, 3001)[:, None] * [-direction[1], direction[0]]
        return SKEWED.pdf(SKEWED.mean + z * direction + across).sum()

    fat, wide = at([0, 45])
    assert density(fat, 1) < density(wide, 1)
    assert all(density(fat, z) > density(wide, z) for z in np.arange(3, 12))
    radii = np.geomspace(0.01, 100, 200)[:, None]
    ahead = SKEWED.cumulant(radii * fat) > SKEWED.cumulant(radii * wide)
    assert ahead[-1] and np.count_nonzero(np.diff(ahead)) == 1


@pytest.mark.parametrize(("family", "radius"), [(GAUSSIAN, 1), (SKEWED, 1), (GAMMA, 0.3)])
def test_samples_converge_to_the_exact_maxima(family, radius):
    def error(count, seed):
        found = tw.MCF(radius=radius).fit(family.sample(count, seed)).directions_
        return degrees_between(family.maxima(radius)[:, None], found).min(axis=1).max()

    few, many = (np.median([error(count, seed) for seed in range(3)]) for count in (300, 30_000))
    assert many < min(1.5, few / 2)
