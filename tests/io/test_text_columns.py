import pandas as pd
import pytest

import tailwise as tw
from tailwise.io.tables import TableOptions, open_table

TEXT = "id,year,site,flow,state\n" + "".join(
    f"{i},{2000 + i},{'NA' if i % 2 else 'EU'},{i}.5,{['on', '?', ''][i % 3]}\n" for i in range(12)
)


@pytest.fixture
def path(tmp_path):
    (tmp_path / "plant.csv").write_text(TEXT)
    return tmp_path / "plant.csv"


def test_text_follows_the_measurements_when_asked_for(path):
    assert list(tw.read_table(path)) == ["flow"]
    frame = tw.read_table(path, categories=True, labels="id")
    assert list(frame) == ["flow", "site", "state", "id"]
    assert frame.state.fillna("gap").tolist() == ["on", "gap", "gap"] * 4
    file = open_table(path, TableOptions(categories=True, labels="id"))
    assert (file.columns, file.categories) == (["flow"], ["site", "state"])
    pd.testing.assert_frame_equal(pd.concat(file.chunks()), frame)


def test_parquet_text_of_any_type_is_read(tmp_path):
    stored = {"x": [1.5, 2.5], "kind": pd.Categorical(["a", None]), "tags": [[1], [2, 3]]}
    pd.DataFrame(stored).to_parquet(tmp_path / "plant.parquet")
    frame = tw.read_table(tmp_path / "plant.parquet", categories=True)
    assert frame.fillna("").to_numpy().tolist() == [[1.5, "a", "[1]"], [2.5, "", "[2, 3]"]]


@pytest.mark.parametrize("columns", [None, ["flow"]])
def test_kept_columns_are_neither_time_nor_set_aside(path, columns):
    frame = open_table(path, TableOptions(columns, keep=["id", "year", "site"])).read()
    assert sorted(frame) == ["flow", "id", "site", "year"]
    assert frame.site.tolist() == ["EU", "NA"] * 6
    with pytest.raises(ValueError, match="Name it once"):
        open_table(path, TableOptions(ignore="site", keep="site"))


@pytest.mark.parametrize("delimiter", [",", ", ", ";", "\t"])
@pytest.mark.parametrize(
    "spelling",
    [
        "%d %m %Y %H:%M",
        "%m %d %Y %H:%M:%S",
        "%Y %m %d %H:%M",
        "%d/%m/%y %H",
        "%m/%d/%Y %H",
        "%d.%m.%Y %H",
        "%d %m %Y %H",
        "%Y/%m/%d %H",
        "%d %b %Y %H",
    ],
)
def test_dates_with_spaces_or_a_bare_hour(tmp_path, spelling, delimiter):
    times = pd.date_range("2014-01-06", periods=60, freq="7h")
    rows = [f"{time:{spelling}}{delimiter}{i}.5\n" for i, time in enumerate(times)]
    (tmp_path / "log.csv").write_text("".join([f"when{delimiter}level\n", *rows]))
    assert list(tw.read_table(tmp_path / "log.csv").index) == list(times)


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("name", "first", "step"),
    [
        ("wind", "2018-01-01", "10min"),
        ("water_2014", "2014-01-06", "1h"),
        ("water_2016", "2016-07-04", "1h"),
    ],
)
def test_plant_dates(data_dir, name, first, step):
    index = tw.read_table(data_dir / "plant" / f"{name}.csv.gz").index
    assert (index[0], index.diff().min()) == (pd.Timestamp(first), pd.Timedelta(step))
