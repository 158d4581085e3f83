import numpy as np
import pandas as pd
import pytest

import tailwise as tw
from tailwise.analysis.loading import load
from tailwise.cli import main
from tailwise.io.tables import TableOptions, open_table

START = pd.Timestamp("2024-03-01")
LEVELS = {"TI101": 80, "PI102": 5, "FI103": 300}


def export(rng, steps=(60, 60, 60), offsets=(0, 2, 5), minutes=200, jitter=0):
    """Unit noise about each level. A negative step is the mean of random intervals."""
    parts = []
    for (tag, level), step, offset in zip(LEVELS.items(), steps, offsets, strict=True):
        count = 60 * minutes // abs(step)
        seconds = step * np.arange(count) if step > 0 else rng.uniform(0, 60 * minutes, count)
        seconds = (seconds + offset + rng.uniform(-jitter, jitter, count)).round()
        times = START + pd.to_timedelta(seconds, "s")
        values = rng.normal(level, 1, count).round(3)
        parts.append(pd.DataFrame({"Tag": tag, "TimeStamp": times, "Value": values}))
    return pd.concat(parts).sort_values("TimeStamp", kind="stable").reset_index(drop=True)


@pytest.fixture
def saved(tmp_path):
    def saved(table, name="long.csv", **options):
        getattr(table, "to_parquet" if name.endswith("pq") else "to_csv")(
            tmp_path / name, index=False, **options
        )
        return tmp_path / name

    return saved


FORMS = {
    "plain": lambda table: table,
    "quality and units": lambda table: table.assign(Quality="Good", Unit="bar"),
    "quality codes": lambda table: table.assign(Quality=192),
    "tag after tag": lambda table: table.sort_values(["Tag", "TimeStamp"]),
    "newest first": lambda table: table[::-1],
    "unknown names": lambda table: table.set_axis(["Ort", "Wann", "Zahl"], axis=1),
    "padded tags": lambda table: table.assign(
        Tag=table.Tag.where(table.index % 2 > 0, table.Tag + "\0")
    ),
    "exported twice": lambda table: pd.concat([table, table]),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("offsets", "jitter"), [((0, 0, 0), 0), ((0, 2, 5), 0), ((0, 1, 9), 3)])
def test_tags_become_columns_on_one_clock(rng, saved, form, offsets, jitter):
    table = export(rng, offsets=offsets, jitter=jitter)
    frame = tw.read_table(saved(FORMS[form](table)))
    assert list(frame.index) == list(pd.date_range(START, periods=200, freq="min"))
    assert frame.to_dict("list") == table.groupby("Tag").Value.agg(list).to_dict()


def test_options_name_tags_and_other_dialects_read_alike(rng, saved):
    table = export(rng)
    frame = tw.read_table(path := saved(table))
    assert tw.read_table(saved(table, "b.csv", sep=";", decimal=",")).equals(frame)
    assert tw.read_table(saved(table, "b.pq")).equals(frame)
    assert tw.read_table(saved(table, "c.csv", header=False), long=("1", "3")).equals(frame)
    assert list(tw.read_table(path, columns=["PI102"])) == ["PI102"]
    assert list(tw.read_table(path, ignore=["PI102"])) == ["TI101", "FI103"]
    assert len(open_table(path, TableOptions(keep=["Tag"])).read()) == len(table)
    with pytest.raises(ValueError, match="no column 'Value'"):
        tw.read_table(path, columns=["Value"])


def test_years_listed_variable_by_variable(rng, saved):
    wide = pd.DataFrame(rng.normal(size=(30, 2)), pd.Index(range(1990, 2020), name="year"))
    table = wide.add_prefix("v").reset_index().melt("year")
    np.testing.assert_allclose(tw.read_table(saved(table)), wide)
    with pytest.raises(ValueError, match="--time"):
        tw.read_table(saved(table.drop(columns="year")))


def test_bad_readings_are_gaps_and_states_are_set_aside(rng, saved):
    table = export(rng).assign(Quality="Good").astype({"Value": object})
    table.loc[table.Tag == "FI103", "Value"] = "Running"
    table.loc[[3, 4], ["Value", "Quality"]] = [[0, "Bad"], ["I/O Timeout", "Bad"]]
    frame = tw.read_table(saved(table))
    assert frame.isna().sum().to_dict() == {"TI101": 1, "PI102": 1}
    assert "Set aside as text: 'FI103'." in frame.attrs["notes"]
    with pytest.raises(ValueError, match=r"Line 6: 'I/O Timeout'.*--missing"):
        tw.read_table(saved(table.drop(columns="Quality")))


def test_tags_are_not_pooled_where_the_layout_is_in_doubt(rng, saved):
    table = export(rng)
    with pytest.raises(ValueError, match="--long Tag Value"):
        tw.read_table(saved(table.assign(Limit=1.5)))
    with pytest.raises(ValueError, match="several machines"):
        tw.read_table(saved(pd.concat([table.assign(M="a"), export(rng).assign(M="b")])))


@pytest.mark.parametrize("kind", ["weekday", "batch", "payments"])
def test_a_label_of_the_rows_of_one_series_is_no_tag(rng, saved, kind):
    times = pd.date_range("2024", periods=300)
    label = times.day_name() if kind == "weekday" else [f"B{i // 50:03}" for i in range(300)]
    if kind == "payments":
        times, label = times[np.sort(rng.integers(0, 200, 300))], rng.choice(list("abcde"), 300)
    table = pd.DataFrame({"date": times, "kind": label, "value": rng.normal(size=300)})
    assert tw.read_table(saved(table)).shape == (300, 1)


@pytest.mark.parametrize("steps", [(10, 300, 60), (-30, -120, 60)])
def test_a_fault_is_found_and_nothing_looks_frozen(rng, saved, steps, capsys):
    table, onset = export(rng, steps, minutes=6000, jitter=2), START + pd.Timedelta("90h")
    table.loc[(table.Tag == "PI102") & (table.TimeStamp >= onset), "Value"] += 4
    early = table.TimeStamp < START + pd.Timedelta("50h")
    found = tw.detect(saved(table[~early]), saved(table[early], "normal.csv"))
    worst = found.events.loc[found.events.severity.idxmax()]
    assert (worst.overall[0], worst.direction) == ("PI102", "up")
    assert abs(worst.start - onset) <= pd.Timedelta("30min")
    assert found.alarm[found.index < onset].mean() < 0.03
    assert not {"frozen", "missing", "gap"} & set(found.events.kind)

    frame = load(path := saved(table), None).data
    (change,) = tw.Segmenter().fit(frame).change_points_
    assert abs(frame.index[change] - onset) <= pd.Timedelta("10min")
    assert main(["changes", str(path), "--long", "Tag", "Value"]) == 0
    assert "PI102" in capsys.readouterr().out


def test_a_tag_that_does_freeze_is_found(rng, saved):
    table = export(rng, (-20, 120, 60), minutes=2000)
    late = table.TimeStamp > START + pd.Timedelta("30h")
    table.loc[late & (table.Tag == "TI101"), "Value"] = 80.1
    events = tw.detect(saved(table), reference_rows=600).events
    assert events[events.kind == "frozen"].overall.iloc[0][0] == "TI101"
