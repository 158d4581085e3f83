import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import tailwise as tw
from tests.simulate import curved


def brute_force(rows, queries, k, metric="euclidean"):
    table = cdist(rows if queries is None else queries, rows, metric)
    if queries is None:
        np.fill_diagonal(table, np.inf)
    order = np.argsort(table, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(table, order, 1), order


@st.composite
def clouds(draw):
    """Rows and queries with ties, copies, offsets, wild scales and outliers."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    count, width = draw(st.integers(2, 700)), draw(st.sampled_from([1, 2, 3, 7, 20, 130]))
    rows = rng.standard_normal((count + 50, width))
    whole = draw(st.booleans())
    if whole:
        rows = rows.round()
    if draw(st.booleans()):
        rows[rng.random(len(rows)) < 0.6] = rows[0]
    rows[rng.integers(len(rows))] *= draw(st.sampled_from([1, 1, 2**20]))
    rows[::2] += draw(st.sampled_from([0, 0, 2**12]))
    rows = (rows + draw(st.sampled_from([0, 2**30]))) * draw(st.sampled_from([1, 2**-70, 2**70]))
    return rows[:count], rows[count:], draw(st.integers(1, min(count - 1, 40))), whole


@given(clouds(), st.booleans(), st.sampled_from(["euclidean", "manhattan"]))
def test_nearest_equals_brute_force(cloud, own, metric):
    rows, queries, k, whole = cloud
    queries = None if own else queries
    distances, indices = tw.NeighborIndex(rows, metric).nearest(queries, k)
    expected = brute_force(rows, queries, k, metric.replace("manhattan", "cityblock"))
    np.testing.assert_allclose(distances, expected[0], rtol=1e-13)
    if whole:  # sums are exact, so ties are too
        np.testing.assert_array_equal(indices, expected[1])


@given(clouds(), st.sampled_from(["euclidean", "manhattan"]))
def test_count_equals_brute_force(cloud, metric):
    rows, queries, _, whole = cloud
    table = cdist(queries, rows, metric.replace("manhattan", "cityblock"))
    radius = np.quantile(table, 0.3, method="lower") * (1 if whole else 1 + 1e-9) or 1.0
    counts = tw.NeighborIndex(rows, metric).count_within(queries, radius)
    np.testing.assert_array_equal(counts, (table <= radius).sum(axis=1))


@pytest.mark.parametrize("width", [2, 12, 120])
@pytest.mark.parametrize("n_queries", [1, 300])
def test_large_references_equal_brute_force(rng, width, n_queries):
    rows = curved(rng, 12_000 + n_queries, width)
    found = tw.kneighbors(rows[n_queries:], rows[:n_queries], 7)
    expected = brute_force(rows[n_queries:], rows[:n_queries], 7)
    np.testing.assert_allclose(found[0], expected[0], rtol=1e-13)
    np.testing.assert_array_equal(found[1], expected[1])


def test_float32_points_far_from_the_origin():
    rows = (4e6 + np.array([[0, 0], [7, 0], [0, 100], [900, 0]])).astype("f4")
    distances, indices = tw.kneighbors(rows, np.tile(rows[:1], (50_000, 1)), 4)
    assert (distances == [0, 7, 100, 900]).all()
    assert (indices == [0, 1, 2, 3]).all()


@pytest.mark.parametrize("width", [4, 200])
def test_a_stored_row_is_at_distance_zero(rng, width):
    rows = 1e6 + rng.standard_normal((500, width))
    distances, indices = tw.kneighbors(rows, rows, 1)
    assert (distances == 0).all()
    assert (indices.ravel() == np.arange(500)).all()


@pytest.mark.parametrize("width", [3, 150])
def test_a_query_far_beyond_float32(rng, width):
    rows, queries = rng.standard_normal((200, width)), 1e60 * rng.standard_normal((30, width))
    np.testing.assert_allclose(tw.kneighbors(rows, queries)[0], brute_force(rows, queries, 5)[0])


def test_columns_are_matched_by_name(rng):
    frame = pd.DataFrame(rng.standard_normal((50, 3)), columns=list("abc"))
    assert (tw.kneighbors(frame, frame[["c", "a", "b"]], 1)[0] == 0).all()


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="at least 4 reference rows"):
        tw.kneighbors(np.eye(3), k=3)
    with pytest.raises(ValueError, match="row 1, column 0"):
        tw.kneighbors([[0.0], [np.nan], [1.0]], k=1)
