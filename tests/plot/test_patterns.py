import io
import runpy
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matplotlib.figure import Figure

import tailwise as tw
from tests.patterns.fields import lopsided_field

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def model():
    return tw.MCF().fit(lopsided_field())


def words(figure):
    """The text that a reader sees."""
    svg = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(svg, format="svg")
    return {text.text for text in ElementTree.fromstring(svg.getvalue()).findall(".//{*}text")}


def test_maps_show_patterns_eof_and_asymmetry_on_one_symmetric_scale(model):
    meshes = [ax.collections[0] for ax in tw.plot.patterns(model, Figure())]
    warm, cold = model.patterns().values
    for mesh, expected in zip(meshes, [warm, cold, model.eof1()[0], warm + cold], strict=True):
        np.testing.assert_allclose(mesh.get_array(), expected)
        assert mesh.get_clim() == (-warm.max(), warm.max())
        assert mesh.get_rasterized()


@pytest.mark.parametrize(
    ("lon", "limits", "tick", "coast"),
    [
        (np.r_[150:180:10, -180:-140:10], (145, 215), "170°W", (204.3, 18.9)),  # Hawaii
        (np.r_[330:360:10, 0:40:10], (-35, 35), "10°W", (-17.6, 14.7)),  # Cap-Vert
        (np.r_[0:360:30], (-15, 345), "120°W", (325.2, -7.3)),  # the east of Brazil
    ],
)
def test_a_box_is_drawn_in_one_piece_with_its_coast(lon, limits, tick, coast):
    field = lopsided_field(60, lat=np.arange(20.0, -21, -5), lon=lon)
    eof = tw.EOF(1).fit(field.sortby("lon").transpose("lon", "time", "lat"))
    (ax,) = tw.plot.patterns(eof, Figure())
    assert ax.get_xlim() == limits
    assert tick in words(ax.figure)
    west_to_east = eof.patterns()[0].sel(lon=lon).sortby("lat").T
    np.testing.assert_allclose(ax.collections[0].get_array(), west_to_east)
    shore = np.vstack([line.get_xydata() for line in ax.lines])
    assert np.nanmin(np.hypot(*(shore - coast).T)) < 0.5


def test_given_axes_are_filled_in_order_and_spare_ones_hidden(model):
    given = Figure().subplots(2, 3)
    assert list(tw.plot.patterns(model, given)) == list(given.flat[:4])
    assert [ax.get_visible() for ax in given.flat] == [True] * 4 + [False] * 2
    single = Figure().add_subplot()
    assert list(tw.plot.patterns(model, single)) == [single]


def test_stations_with_a_place_are_dots_and_others_a_line(rng):
    places = {
        "lon": ("station", rng.uniform(0, 20, 90)),
        "lat": ("station", rng.uniform(40, 60, 90)),
    }
    rain = xr.DataArray(rng.gamma(2, size=(50, 90)), places, ("time", "station"))
    (ax,) = tw.plot.patterns(tw.EOF(1).fit(rain), Figure())
    np.testing.assert_allclose(ax.collections[0].get_offsets().T, [rain.lon, rain.lat])
    eof = tw.EOF(1).fit(rain.drop_vars(["lat", "lon"]))
    (ax,) = tw.plot.patterns(eof, Figure())
    np.testing.assert_allclose(ax.lines[-1].get_ydata(), eof.patterns()[0])


def test_tables_are_bars_and_names_stay_literal(rng):
    frame = pd.DataFrame(rng.gamma(2, size=(200, 4)), columns=["$x$", "<b>", r"$\oops{$", "_y"])
    eof = tw.EOF(1).fit(frame)
    (ax,) = tw.plot.patterns(eof, Figure())
    np.testing.assert_allclose([bar.get_height() for bar in ax.patches], eof.patterns().iloc[0])
    assert set(frame) <= words(ax.figure)
    assert set(frame) <= words(tw.plot.indices(frame, Figure()).figure)


@pytest.mark.parametrize("calendar", ["standard", "noleap", "360_day"])
def test_indices_are_dated_in_any_calendar(model, calendar):
    index = model.transform(lopsided_field().convert_calendar(calendar, align_on="date"))
    ax = tw.plot.indices(index, Figure())
    assert {"1980", "2000", "Pattern 2"} <= words(ax.figure)
    np.testing.assert_allclose(ax.lines[-1].get_ydata(), index.sel(mode=2))


def test_cloud_holds_the_principal_components_and_an_arrow_for_each_pattern(model):
    eof = tw.EOF(2).fit(lopsided_field())
    scores = eof.transform(lopsided_field())
    for fitted in (model, eof):
        ax = tw.plot.cloud(fitted, Figure())
        np.testing.assert_allclose(abs(ax.collections[0].get_offsets()), abs(scores), atol=1e-8)
        tips = [note.xy for note in ax.texts if note.arrow_patch]
        np.testing.assert_allclose(tips, fitted.plane()[1])


def test_path_runs_from_pc1_to_each_pattern(model):
    for line, radius in zip(tw.plot.path(model, Figure()).lines, model.radii_, strict=True):
        assert line.get_ydata()[0] < 1 < line.get_ydata()[-1]
        assert line.get_xdata()[-1] == pytest.approx(radius)
    with pytest.raises(ValueError, match="EOF has no radius"):
        tw.plot.path(tw.EOF().fit(lopsided_field()), Figure())


@pytest.mark.parametrize("kind", ["gpd", "gev"])
def test_return_levels_show_the_fit_and_every_event(rng, kind):
    tail = tw.fit_tail(rng.gumbel(size=200), kind)
    ax = tw.plot.return_levels(tail, Figure())
    periods, levels = ax.lines[0].get_data()
    np.testing.assert_allclose(levels, tail.return_level(periods))
    np.testing.assert_allclose(ax.collections[1].get_offsets()[:, 1], tail.events)
    assert ax.get_ylim()[0] < tail.events.min() < tail.events.max() < ax.get_ylim()[1]


def test_pyplot_is_used_only_without_axes():
    script = """
import io, sys, tailwise as tw
from matplotlib.figure import Figure
from tests.patterns.fields import lopsided_field
model = tw.MCF().fit(field := lopsided_field(200))
index = model.transform(field)
subjects = dict(patterns=model, indices=index, cloud=model, path=model)
for name, subject in (subjects | {"return_levels": tw.fit_tail(index[:, 0])}).items():
    getattr(tw.plot, name)(subject, (figure := Figure()).add_subplot())
    figure.savefig(io.StringIO(), format="svg")
assert "matplotlib.pyplot" not in sys.modules
import matplotlib; matplotlib.use("agg")
assert tw.plot.cloud(model).figure is sys.modules["matplotlib.pyplot"].gcf()
"""
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)


def test_the_example_draws_the_large_radius_maxima():
    example = runpy.run_path(str(ROOT / "examples" / "paper_figures.py"))
    example["draw"](ax := Figure().add_subplot(), *example["FIGURES"]["Skew-normal"])
    x, y = np.transpose([note.xy for note in ax.texts if note.arrow_patch])
    np.testing.assert_allclose(np.degrees(np.arctan2(y, x)), [0, -109.376], atol=0.01)
