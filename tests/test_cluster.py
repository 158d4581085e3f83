"""Fits on a Dask cluster of two worker processes, on this machine."""

import os
import threading
import time
from pathlib import Path

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dask.distributed import Client, LocalCluster

import tailwise as tw
from tailwise.analysis import cluster
from tailwise.cli import main
from tests import simulate

CHUNKS = ((700, 1, 1799, 500), (3, 2))


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        LocalCluster(n_workers=2, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_everything_agrees_with_the_result_in_memory(client, rng, tmp_path, capsys):
    """One test, since starting a cluster takes longer than all of these."""
    rows, field = simulate.autocorrelated(rng, 3000) + 5, tw.datasets.simulated_sea_surface()
    chunked, tiled = da.from_array(rows, CHUNKS), field.chunk(time=(500, 1, 459), longitude=10)
    with client.as_current():
        for make in (tw.Hotelling, tw.VonMisesFisher, lambda: tw.MixtureDensity(2)):
            scores = make().fit(chunked).anomaly_score(chunked).compute()
            np.testing.assert_allclose(scores, make().fit(rows).anomaly_score(rows), rtol=1e-8)
        for make in (tw.MCF, lambda: tw.EOF(2)):
            cosines = np.vecdot(make().fit(tiled).directions_, make().fit(field).directions_)
            assert cosines.min() > 0.999
        frame = dd.from_pandas(pd.DataFrame(rows, columns=list("abcde")), npartitions=3)
        np.testing.assert_allclose(tw.Hotelling().fit(frame).covariance_, np.cov(rows.T))

    np.savetxt(tmp_path / "rows.txt", rows)
    field.to_netcdf(tmp_path / "sst.nc")
    for line in (["detect", str(tmp_path / "rows.txt")], ["patterns", str(tmp_path / "sst.nc")]):
        verdicts = []
        for options in ([], ["--scheduler", client.scheduler.address]):
            assert main([*line, *options]) == 0
            verdicts.append(capsys.readouterr().out.splitlines()[0])
        assert verdicts[0] == verdicts[1]


def test_a_fit_survives_the_loss_of_a_worker(client, rng, tmp_path):
    rows, marker = simulate.gaussian(rng, 3000), str(tmp_path / "died")

    def die_once(block):
        if len(block) == 1799 and not Path(marker).exists():
            Path(marker).touch()
            os._exit(1)
        return block

    with client.as_current():
        fitted = tw.Hotelling().fit(da.from_array(rows, CHUNKS).map_blocks(die_once, dtype=float))
    assert Path(marker).exists()
    np.testing.assert_allclose(fitted.covariance_, np.cov(rows.T))


def test_a_lost_scheduler_is_a_message(rng, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(cluster, "_TIMEOUT", 2)
    np.savetxt(tmp_path / "rows.txt", simulate.gaussian(rng, 300))
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as idle:

        def stop_once_it_has_work():
            while not idle.scheduler.tasks and idle.status.name == "running":
                time.sleep(0.05)
            idle.close()

        (stopper := threading.Thread(target=stop_once_it_has_work, daemon=True)).start()
        assert (
            main(["detect", str(tmp_path / "rows.txt"), "--scheduler", idle.scheduler_address]) == 2
        )
        stopper.join()
    assert "Lost the scheduler" in capsys.readouterr().err
