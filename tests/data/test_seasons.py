import pandas as pd
import pytest
import xarray as xr

from tailwise.data.seasons import in_season, season_months


@pytest.mark.parametrize(
    ("season", "months"),
    [
        ("DJF", [12, 1, 2]),
        ("jjas", [6, 7, 8, 9]),
        ("JAS", [7, 8, 9]),
        ("Jan", [1]),
        ("Nov-Feb", [11, 12, 1, 2]),
        ("06, 7", [6, 7]),
        (["June", 7], [6, 7]),
        (range(3, 5), [3, 4]),
        (12, [12]),
    ],
)
def test_spellings(season, months):
    assert season_months(season) == months


@pytest.mark.parametrize("season", ["J", "DFJ", "winter", 0, 13, "", [], "Jun-", None])
def test_unknown_and_ambiguous_seasons_are_refused(season):
    with pytest.raises(ValueError, match="not a season"):
        season_months(season)


@pytest.mark.parametrize("calendar", ["standard", "360_day", "noleap"])
def test_any_calendar_and_container(calendar):
    dates = xr.date_range("2000", periods=12, freq="MS", calendar=calendar)
    for form in (dates, dates.values, list(dates), xr.DataArray(dates)):
        assert in_season(form, "DJF").nonzero()[0].tolist() == [0, 1, 11]


def test_missing_dates_are_out_and_numbers_are_refused():
    assert in_season(pd.to_datetime(["2000-01-05", None]), "DJF").tolist() == [True, False]
    with pytest.raises(ValueError, match="dated rows"):
        in_season(pd.RangeIndex(5), "DJF")
