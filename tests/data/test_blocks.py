import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_limits

from tailwise.data.blocks import map_blocks
from tailwise.data.limits import require_memory
from tailwise.stats.moments import Moments


@pytest.mark.parametrize("wrap", [np.asarray, lambda x: da.from_array(x, ((7, 0, 49_993), (2, 3)))])
def test_blocks_give_what_the_whole_array_gives(rng, wrap):
    rows = rng.normal(size=(50_000, 5)) + 1e9
    moments = Moments.of(wrap(rows))
    assert_allclose(moments.covariance, np.cov((rows - 1e9).T), atol=1e-7)
    assert_array_equal(map_blocks(lambda block: block[:, 1], wrap(rows)), rows[:, 1])
    assert_array_equal(map_blocks(lambda block: block[:, :2], wrap(rows), shape=(2,)), rows[:, :2])


def test_results_do_not_depend_on_the_thread_count(rng):
    rows = rng.normal(size=(200_000, 4))
    with threadpool_limits(1):
        alone = Moments.of(rows)
    with threadpool_limits(2):
        assert_array_equal(Moments.of(rows).scatter, alone.scatter)


def test_work_beyond_memory_is_refused_with_an_estimate():
    with pytest.raises(ValueError, match=r"about 1,000,000\.0 GB"):
        require_memory(1e15, "This", "Do less.")
