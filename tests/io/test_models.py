import copy
import datetime
import functools
import importlib
import io
import json
import subprocess
import sys
import zipfile
import zoneinfo

import numpy as np
import pandas as pd
import pytest
from dateutil import tz

import tailwise as tw
from tailwise.analysis.watch import Watcher
from tailwise.io import classes, state
from tests.io.kinds import FAULTY, KINDS, LABELS, MOVING, NEW, PLANT, ROWS, SAVED, field, results


@functools.cache
def _fitted(kind):
    return KINDS[kind][0]()


def fitted(kind):
    return copy.deepcopy(_fitted(kind))


@pytest.fixture
def reloaded(tmp_path):
    def reload(model):
        tw.save(model, tmp_path / "copy.tw")
        return tw.load(tmp_path / "copy.tw")

    return reload


def test_a_saved_model_gives_identical_results_in_a_new_process(tmp_path):
    expected = {}
    for kind in KINDS:
        tw.save(model := fitted(kind), tmp_path / kind)
        expected[kind] = results(kind, model)
    code = (
        "import sys, numpy, tailwise; from tests.io.kinds import KINDS, results; to = sys.argv[1];"
        "numpy.savez(to + '/all', **{k: results(k, tailwise.load(f'{to}/{k}')) for k in KINDS})"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path], cwd=SAVED.parents[2], check=True)
    np.testing.assert_equal(dict(np.load(tmp_path / "all.npz")), expected)


@pytest.mark.parametrize(
    "path", sorted(SAVED.glob("v*/*.tw")), ids=lambda p: p.parent.name + p.stem
)
def test_files_of_every_released_format_still_open_and_save_again(path, reloaded):
    expected = json.loads(path.with_suffix(".json").read_text())
    for model in tw.load(path), reloaded(tw.load(path)):
        np.testing.assert_allclose(results(path.stem, model), expected, rtol=1e-3, atol=1e-6)


def attributes(value):
    """The class and name of every attribute of a model and of its parts, apart from caches."""
    if isinstance(value, dict | list | tuple):
        parts = value.values() if isinstance(value, dict) else value
        return [each for part in parts for each in attributes(part)]
    if not classes.is_known(value):
        return []
    cls = type(value)
    cached = {n for n in dir(cls) if isinstance(getattr(cls, n, 0), functools.cached_property)}
    own = {name: part for name, part in sorted(vars(value).items()) if name not in cached}
    return [(cls.__name__, name) for name in own] + attributes(own)


@pytest.mark.parametrize("kind", KINDS)
def test_every_attribute_is_saved_or_derived(kind, reloaded):
    results(kind, model := fitted(kind))
    assert attributes(reloaded(model)) == attributes(model) != []


def test_the_listed_classes_exist_and_save_each_name_once():
    for kind, module in classes.MODULES.items():
        parameters, fitted = classes.saved_names(getattr(importlib.import_module(module), kind))
        names = [classes.file_name(name) for name in parameters + fitted]
        assert len(set(names)) == len(names), kind


def test_a_monitor_resumes_its_open_events_and_accepts_rows_after_loading(reloaded):
    monitor = fitted("plant_monitor")
    assert {"missing", "given", "shift"} <= set(monitor.open_events_.kind)
    findings = " ".join(monitor.audit_.finding)
    assert all(word in findings for word in ["counter", "modes", "load", "product", "daily"])
    loaded = reloaded(monitor)
    pd.testing.assert_frame_equal(loaded.open_events_, monitor.open_events_)
    pd.testing.assert_frame_equal(*(m.update(FAULTY[30:]).events for m in (loaded, monitor)))
    scores = [m.accept(PLANT[1500:1550]).scan(FAULTY).score for m in (loaded, monitor)]
    np.testing.assert_array_equal(*scores)


def test_a_version_1_monitor_keeps_its_checks_until_it_is_fitted_again():
    monitor = tw.load(SAVED / "v1" / "monitor.tw")
    assert type(monitor) is tw.Monitor
    assert type(monitor.detector_) is tw.Hotelling
    assert {"drifting", "wandering"} <= set(monitor.audit_.finding)
    assert len(monitor.open_events_) == 1
    assert "old checks" in " ".join(monitor.scan(NEW).notes)
    found = monitor.set_params(alpha=0.3).scan(MOVING)
    np.testing.assert_array_equal(found.alarm, found.p_value < 0.3)
    with pytest.raises(ValueError, match="fitted again"):
        monitor.accept(NEW)
    assert "old checks" not in " ".join(monitor.fit(MOVING).notes_)


@pytest.mark.parametrize("kind", ["monitor", "cusum"])
def test_watch_resumes_from_a_version_1_state(kind, tmp_path):
    old, place = SAVED / "v1" / f"{kind}.tw", tmp_path / "state.tw"
    place.write_bytes(old.read_bytes())
    expected = tw.load(old).update(np.full((2, 3), 12.0)).score
    for score in expected:  # the second start reads the state that the first wrote
        watcher = Watcher(old, place)
        messages = watcher.take(next(watcher.read(io.BytesIO(b"a,b,c\n12,12,12\n"))))
        assert [m["score"] for m in messages if m["type"] == "alarm"] == [pytest.approx(score)]
        watcher.finish()


@pytest.mark.parametrize(
    "zone",
    [
        datetime.UTC,
        datetime.timezone(datetime.timedelta(hours=-3, minutes=-30), "NST"),
        zoneinfo.ZoneInfo("Etc/GMT+5"),
        zoneinfo.ZoneInfo("Europe/Oslo"),
        tz.tzoffset(None, 19800),
        tz.gettz("Europe/Oslo"),
        tz.tzutc(),
    ],
    ids=str,
)
def test_dates_come_back_on_their_own_clock(zone, reloaded):
    tail = tw.fit_tail(ROWS.a.tz_convert(zone))
    dates = [[date.isoformat() for date in each.events.index] for each in (reloaded(tail), tail)]
    assert dates[0] == dates[1]


@pytest.mark.parametrize(
    "model", [tw.Monitor(tw.Hotelling(2), given=["a"]), tw.EOF(3), tw.Cusum(9)]
)
def test_an_unfitted_model_comes_back_unfitted(model, reloaded):
    assert repr(loaded := reloaded(model)) == repr(model)
    assert attributes(loaded) == attributes(model)


def test_set_output_comes_back(reloaded):
    model = tw.LMNN().set_output(transform="pandas").fit(ROWS.to_numpy(), LABELS)
    assert isinstance(reloaded(model).transform(NEW.to_numpy()), pd.DataFrame)


@pytest.mark.parametrize("generator", [np.random.default_rng(0), np.random.RandomState(0)])
def test_a_generator_is_refused_with_the_remedy(generator, reloaded):
    with pytest.raises(ValueError, match=r"set_params\(random_state=0\)"):
        reloaded(tw.EOF(random_state=generator))


def test_a_model_whose_fit_failed_is_refused(reloaded):
    with pytest.raises(ValueError, match="n_components"):
        (model := tw.Hotelling(-1)).fit(ROWS)
    with pytest.raises(ValueError, match="Fit it again"):
        reloaded(model)


@pytest.mark.parametrize(
    "index",
    [
        pd.period_range("2000", periods=3, freq="M"),
        pd.timedelta_range(0, periods=3, freq="h"),
        pd.date_range("2000", periods=3, tz="+02:00", name="t"),
        pd.MultiIndex.from_product([["a", "b"], [1, 2]], names=["x", None]),
        pd.Index(["a", "b"]),
        pd.Index(pd.date_range("2000", periods=3).date),
    ],
)
def test_row_labels_of_any_kind_come_back(index):
    arrays = []
    text = json.dumps(state.encode(index, arrays))
    back = state.decode(json.loads(text), arrays.__getitem__, state.BUILDERS)
    assert (back.tolist(), back.names) == (index.tolist(), index.names)


def rewritten(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, change(name, content))


def edited(path, edit):
    """Change the list of the model's attribute names and values."""

    def change(name, content):
        if name.endswith("npy"):
            return content
        manifest = json.loads(content)
        manifest["model"][2] = edit(manifest["model"][2])
        return json.dumps(manifest)

    rewritten(path, change)


def pickled(name, content):
    np.save(buffer := io.BytesIO(), np.array([print]), allow_pickle=True)
    return buffer.getvalue() if name.endswith("npy") else content


DAMAGE = {
    "truncated": lambda path: path.write_bytes(path.read_bytes()[:-40]),
    "flipped": lambda path: path.write_bytes(path.read_bytes().replace(b"<f8", b"<i8")),
    "foreign": lambda path: np.savez(path, a=[1]),
    "pickled": lambda path: rewritten(path, pickled),
    "lacking": lambda path: edited(path, lambda names: names[:-2]),
    "unknown": lambda path: edited(path, lambda names: [*names, "colour_", 1]),
    "other class": lambda path: rewritten(path, lambda _, c: c.replace(b'"Hotelling"', b'"Popen"')),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_bad_file_gets_a_clear_error(tmp_path, damage):
    tw.save(tw.Hotelling().fit(ROWS), path := tmp_path / "model.npz")
    DAMAGE[damage](path)
    with pytest.raises(ValueError, match="not a tailwise model, or is damaged"):
        tw.load(path)


def test_a_newer_file_asks_for_an_upgrade(tmp_path):
    tw.save(tw.Hotelling().fit(ROWS), path := tmp_path / "model")
    rewritten(path, lambda _, text: text.replace(b'"format_version": 2', b'"format_version": 99'))
    with pytest.raises(ValueError, match=r"version 99.*Upgrade"):
        tw.load(path)


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    (path := tmp_path / "model").write_text("old")

    def full_disk(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(np, "save", full_disk)
    with pytest.raises(ValueError, match="No space left"):
        tw.save(tw.Hotelling().fit(ROWS), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_cell_areas_in_a_field_are_saved(tmp_path):
    maps = field(40)
    model = tw.EOF(2, weights=1 + maps.isel(time=0, drop=True)).fit(maps)
    tw.save(model, tmp_path / "model")
    assert tw.load(tmp_path / "model").weights.identical(model.weights)
