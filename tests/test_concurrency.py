import multiprocessing
import os
import socket
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import psutil
import pytest
import tifffile
import zarr
from distributed import Client, LocalCluster
from skimage import data
from typer.testing import CliRunner

import napari_color_clustering as ncc
from napari_color_clustering import cli

# Several tiles of the usual size, which is what other processes use.
LARGE = np.tile(data.coffee(), (6, 5, 1))

FOUR_THREADS = """
import threading
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
from skimage import data
from typer.testing import CliRunner

import napari_color_clustering as ncc

image = data.coffee()[::2, ::2]
methods = [ncc.kmeans, ncc.fuzzy_cmeans, ncc.density_peaks, ncc.gmm_mrf]
start = threading.Barrier(len(methods) + 1)


@numba.njit(parallel=True, nogil=True)
def like_napari(values):
    return values.sum()


def repeat(method):
    start.wait()
    return [method(image, 4).labels for _ in range(3)]


like_napari(np.ones(9))
with ThreadPoolExecutor(len(methods)) as pool:
    runs = [pool.submit(repeat, method) for method in methods]
    start.wait()
    while not all(run.done() for run in runs):
        like_napari(np.ones(10**6))
for method, run in zip(methods, runs):
    assert (np.array(run.result()) == method(image, 4).labels).all()
print(numba.threading_layer())
"""


def test_four_threads_beside_a_parallel_kernel_under_workqueue():
    environment = os.environ | {"NUMBA_THREADING_LAYER": "workqueue"}
    output = subprocess.check_output([sys.executable, "-c", FOUR_THREADS], env=environment)
    assert output.strip() == b"workqueue"


def counts_of(*images):
    with ncc.threads(2):
        return [ncc.kmeans(image, 4).model.apply(image).counts.tolist() for image in images]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize(
    "start", sorted({"fork", "spawn"} & {*multiprocessing.get_all_start_methods()})
)
def test_child_processes_after_the_parent_has_run(start, tmp_path):
    image = LARGE[:1500, :1500]
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(image, tile=(256, 256), subifds=1)
        file.write(image[::2, ::2], tile=(256, 256), subfiletype=1)
    images = image, da.from_array(image, 500), ncc.read_image(tmp_path / "a.tif")
    expected = counts_of(*images)
    with ProcessPoolExecutor(1, multiprocessing.get_context(start)) as pool:
        assert pool.submit(counts_of, *images).result(120) == expected


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        silence_logs=50,
    ) as workers:
        yield workers


def die_once(chunk, mark, block_id=None):
    if block_id[:2] == (1, 1) and multiprocessing.parent_process() and not Path(mark).exists():
        Path(mark).write_text(str(os.getpid()))
        psutil.Process().kill()
    return chunk


def test_a_worker_is_killed_in_the_fit_and_in_the_write(cluster, tmp_path):
    whole, mark, stages = ncc.kmeans(LARGE, 5), tmp_path / "killed", []
    stored = zarr.create_array(tmp_path / "image.zarr", data=LARGE, chunks=(1024, 1024, 3))
    image = da.from_zarr(stored).map_blocks(die_once, str(mark), meta=LARGE[:0, :0])
    with Client(cluster) as client, ncc.progress(lambda stage, done: stages.append(done)):
        workers = set(client.run(os.getpid).values())
        result = ncc.kmeans(image, 5)
        assert int(mark.read_text()) in workers
        mark.unlink()
        applied = whole.model.apply(ncc.ImageData(image, levels=[LARGE[::8, ::8]]))
        ncc.export_labels(applied, tmp_path / "a.zarr")
        assert mark.exists()
    assert any(0 < done < 1 for done in stages)
    np.testing.assert_array_equal(result.palette, whole.palette)
    np.testing.assert_array_equal([result.counts, applied.quick().counts], [whole.counts] * 2)
    np.testing.assert_array_equal(zarr.open_array(tmp_path / "a.zarr/0")[:], whole.labels)


def test_the_command_works_on_the_schedulers_workers(cluster, tmp_path):
    zarr.create_array(tmp_path / "a.zarr", data=LARGE, chunks=(512, 512, 3))
    command = [sys.executable, "-c", "from napari_color_clustering.cli import main; main()"]
    command += ["density-peaks", "a.zarr", "--out", ".", "--scheduler", cluster.scheduler_address]
    before = cluster.scheduler.n_tasks
    subprocess.run(command, cwd=tmp_path, check=True)
    assert cluster.scheduler.n_tasks > before + 20
    whole = ncc.density_peaks(LARGE)
    assert pd.read_csv(tmp_path / "summary.csv").pixels.tolist() == whole.counts.tolist()
    np.testing.assert_array_equal(
        zarr.open_array(tmp_path / "a-labels.ome.zarr/0")[:], whole.labels
    )


def test_a_scheduler_that_does_not_answer(tmp_path, monkeypatch):
    monkeypatch.setattr(cli, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = "tcp://{}:{}".format(*deaf.getsockname())
        arguments = ["kmeans", "a.png", "--out", str(tmp_path / "out"), "--scheduler", address]
        outcome = CliRunner().invoke(cli.build_app(), arguments)
    assert outcome.exit_code == 2
    assert f"No dask scheduler answers at {address}" in outcome.output


def test_cancel_on_a_cluster(cluster):
    def cancel(stage, done):
        if done > 0:
            raise ncc.Cancelled

    endless = da.zeros((60_000, 60_000), dtype=np.uint8, chunks=2000)
    with Client(cluster):
        with ncc.progress(cancel), pytest.raises(ncc.Cancelled):
            ncc.kmeans(endless)
        assert ncc.kmeans(da.arange(4), 2).counts.tolist() == [2, 2]
