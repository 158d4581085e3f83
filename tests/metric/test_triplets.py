import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime

from tailwise.metric.triplets import Triplets, find_impostors, find_rivals, find_targets
from tests.metric.reference import nearest_of_class, triplet_loss


def problem(seed, sizes, width, rank, stretch):
    rng = np.random.default_rng(seed)
    y = np.repeat(np.arange(len(sizes)), sizes)
    rows, edges = rng.normal(size=(len(y), width)), np.r_[0, np.cumsum(sizes)]
    components = stretch * rng.normal(size=(rank, width))
    targets = find_targets(rows, edges, 3)
    impostors, complete = find_impostors(rows @ components.T, edges, targets, 10**7)
    assert complete
    return Triplets(rows, rng.uniform(0.2, 3, len(sizes))[y], targets, impostors), components, y


@given(
    seed=st.integers(0, 99),
    sizes=st.lists(st.integers(1, 60), min_size=2, max_size=6),
    width=st.integers(1, 6),
    rank=st.integers(1, 6),
    stretch=st.sampled_from([0.01, 1, 30]),
)
def test_loss_equals_the_sum_over_all_triplets(seed, sizes, width, rank, stretch):
    terms, components, y = problem(seed, sizes, width, rank, stretch)
    np.testing.assert_array_equal(terms.targets, nearest_of_class(terms.rows, y, 3))
    expected = triplet_loss(terms.rows @ components.T, y, terms.targets, terms.weights)
    assert terms.loss_and_gradient(components)[0] == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("sizes", [(30, 20, 2, 1), (400, 300)], ids=["one task", "several"])
def test_gradient_equals_finite_differences(sizes):
    terms, components, y = problem(0, sizes, width=3, rank=2, stretch=0.3)

    def loss(vector):
        return triplet_loss(terms.rows @ vector.reshape(2, 3).T, y, terms.targets, terms.weights)

    value, gradient = terms.loss_and_gradient(components)
    assert value == pytest.approx(loss(components))
    np.testing.assert_allclose(gradient.ravel(), approx_fprime(components.ravel(), loss), rtol=1e-3)


def test_a_short_search_says_that_it_was_cut(rng):
    points, edges = 0.01 * rng.normal(size=(400, 2)), np.array([0, 200, 400])
    impostors, complete = find_impostors(points, edges, find_targets(points, edges, 3), most=0)
    assert not complete
    assert impostors.nnz < 400 * 200


def test_rivals_are_the_nearest_of_other_classes():
    points = np.array([[0.0], [1.0], [3.0], [10.0]])
    rivals = find_rivals(points, np.array([0, 3, 4]), 2)
    assert rivals.tolist() == [[3, -1], [3, -1], [3, -1], [2, 1]]
