import pytest

import tailwise as tw
from benchmarks import monitoring

pytestmark = pytest.mark.real_data


@pytest.mark.parametrize("start", [11_760, 16_000])
def test_a_transformer_that_overheats(start):
    found, blamed, frozen = monitoring.transformer(start).values()
    assert found > 0.8
    assert blamed == "OT"
    assert frozen >= 6  # the ramp may thaw one of the seven


@pytest.mark.parametrize(
    ("record", "least_found", "most_false"),
    [("taxi", 5, 0.02), ("machine", 0.9, 0.03), ("wind", 22, 0.02), ("water", 7, 0.03)],
)
def test_known_faults_are_found(record, least_found, most_false):
    found, false = getattr(monitoring, record)().values()
    assert found >= least_found
    assert false < most_false


def test_a_fleet_of_engines():
    found, false, spanning = monitoring.engines().values()
    assert (found, spanning) == (45, 0)
    assert false < 0.02


def test_a_newest_first_reference_gives_the_same_result():
    rows = monitoring.dated("taxi.csv")
    scores = [tw.Monitor().fit(rows[:2000][::step]).scan(rows[2000:]).score for step in (1, -1)]
    assert (scores[0] == scores[1]).all()


def test_the_log_of_a_fleet_is_monitored_though_it_has_no_dates(data_dir):
    found = tw.detect(data_dir / "plant/engines.csv.gz", by="unit", reference_rows=50)
    assert found.events.group.nunique() == 45
