"""Dask writes the shards."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from distributed import Client, LocalCluster

import fastrec
from support.archives import converted, pack
from support.writing import make_photos, names_in, snapshot, staged, wait_until

OPTIONS = {"size": 400, "encoding": "png", "filter": "lanczos", "shards": 20}


@pytest.fixture(scope="module")
def client():
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    return make_photos(tmp_path_factory.mktemp("photos"), 160)


@pytest.fixture(scope="module")
def local(photos, tmp_path_factory):
    folder = tmp_path_factory.mktemp("local")
    fastrec.write_dir(photos, folder / "a", **OPTIONS)
    return snapshot(folder)


def test_a_cluster_writes_the_same_bytes_each_time_it_is_asked(client, photos, local, tmp_path):
    for executor in (client.get_executor(), client):
        fastrec.write_dir(
            photos, tmp_path / "a", executor=executor, if_exists="overwrite", **OPTIONS
        )
        assert snapshot(tmp_path) == local


def test_the_command_takes_a_scheduler(cli, client, photos, local, tmp_path):
    flags = [f"--{name}={value}" for name, value in OPTIONS.items()]
    client.get_task_stream()
    before = len(client.get_task_stream())
    result = cli("write", photos, tmp_path / "a", "--scheduler", client.scheduler.address, *flags)
    assert result.returncode == 0, result.stderr
    assert len(client.get_task_stream()) - before == OPTIONS["shards"]
    assert snapshot(tmp_path) == local


def test_a_worker_killed_midway_changes_nothing(client, photos, local, tmp_path):
    victim = min(client.run(os.getpid).values())

    def kill_midway():
        wait_until(lambda: len(staged(tmp_path, "*receipt")) >= 2)
        os.kill(victim, signal.SIGKILL)
        return len(staged(tmp_path, "*receipt"))

    with ThreadPoolExecutor() as pool:
        finished_at_kill = pool.submit(kill_midway)
        fastrec.write_dir(photos, tmp_path / "a", executor=client, **OPTIONS)
    assert 0 < finished_at_kill.result() < OPTIONS["shards"]
    assert snapshot(tmp_path) == local
    assert names_in(tmp_path) == ["a"]


@pytest.mark.parametrize("name", ["a.zip", "a.tar.gz", "a.parquet"])
def test_a_cluster_converts_a_packed_folder(client, photos, tmp_path, name):
    expected = converted(photos, tmp_path / "expected")
    assert converted(pack(photos, tmp_path / name), tmp_path / "out", executor=client) == expected
    assert set(names_in(tmp_path)) == {name, "expected", "out"}
