import io
import json
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest

import tailwise as tw
from tailwise.io.state import decode, encode
from tests.io.kinds import KINDS, ROWS, SAVED, results


def test_a_saved_model_gives_identical_results_in_a_new_process(tmp_path):
    expected = {}
    for kind, (fit, _) in KINDS.items():
        tw.save(model := fit(), tmp_path / kind)
        expected[kind] = results(kind, model)
    code = (
        "import sys, numpy, tailwise; from tests.io.kinds import KINDS, results; to = sys.argv[1];"
        "numpy.savez(to + '/all', **{k: results(k, tailwise.load(f'{to}/{k}')) for k in KINDS})"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path], cwd=SAVED.parents[2], check=True)
    np.testing.assert_equal(dict(np.load(tmp_path / "all.npz")), expected)


@pytest.mark.parametrize("kind", KINDS)
def test_files_of_every_released_format_still_open(kind):
    paths = list(SAVED.glob(f"v*/{kind}.tw"))
    assert paths
    for path in paths:
        expected = json.loads(path.with_suffix(".json").read_text())
        np.testing.assert_allclose(results(kind, tw.load(path)), expected, rtol=1e-3, atol=1e-6)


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
    text = json.dumps(encode(index, arrays))
    back = decode(json.loads(text), arrays.__getitem__)
    assert (back.tolist(), back.names) == (index.tolist(), index.names)


def rewritten(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, change(name, content))


def pickled(name, content):
    np.save(buffer := io.BytesIO(), np.array([print]), allow_pickle=True)
    return buffer.getvalue() if name.endswith("npy") else content


DAMAGE = {
    "truncated": lambda path: path.write_bytes(path.read_bytes()[:-40]),
    "flipped": lambda path: path.write_bytes(path.read_bytes().replace(b"<f8", b"<i8")),
    "foreign": lambda path: np.savez(path, a=[1]),
    "pickled": lambda path: rewritten(path, pickled),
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
    rewritten(path, lambda _, text: text.replace(b'"format_version": 1', b'"format_version": 99'))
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
