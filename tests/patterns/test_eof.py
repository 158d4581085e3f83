import numpy as np
import pytest

import tailwise as tw
from tests.patterns.fields import lopsided_field


@pytest.mark.parametrize("shape", [(500, 8), (60, 400)])
def test_modes_are_the_singular_vectors(rng, shape):
    rows = rng.standard_normal(shape) / np.arange(1, shape[1] + 1) + 5
    _, sizes, axes = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
    model = tw.EOF(5).fit(rows)
    np.testing.assert_allclose(abs(model.directions_ @ axes[:5].T), np.eye(5), atol=1e-8)
    np.testing.assert_allclose(model.explained_variance_ratio_, sizes[:5] ** 2 / (sizes @ sizes))
    np.testing.assert_allclose(model.transform(rows).var(axis=0, ddof=1), model.explained_variance_)


def test_signs_do_not_depend_on_the_order_or_sign_of_the_samples(rng):
    rows = rng.standard_normal((50, 80)) / np.arange(1, 81)
    directions = tw.EOF().fit(rows).directions_
    np.testing.assert_allclose(tw.EOF().fit(-rows[::-1]).directions_, directions, atol=1e-9)
    assert (directions.max(axis=1) > -directions.min(axis=1)).all()


def test_cells_count_by_area_and_patterns_are_in_the_units_of_the_data():
    field = lopsided_field(lat=np.arange(0.0, 90, 10))
    model = tw.EOF(2).fit(field)
    by_hand = tw.EOF(2, weights=None).fit(field * np.sqrt(np.cos(np.radians(field.lat))))
    np.testing.assert_allclose(model.directions_, by_hand.directions_, atol=1e-9)
    index = model.transform(field)
    regression = (index / index.std("time", ddof=1)).dot(field) / (field.sizes["time"] - 1)
    np.testing.assert_allclose(model.patterns(), regression, atol=1e-9)
    assert model.patterns().units == "K"
