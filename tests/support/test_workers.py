import os
import signal
import socket
import time
from pathlib import Path

import pytest

from lederr.support import workers as seam
from lederr.support.errors import InputError
from lederr.support.workers import Workers
from tests.support.dask_cluster import running_cluster


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    pytest.importorskip("distributed", reason="needs the `cluster` extra")
    with running_cluster(tmp_path_factory.mktemp("dask")) as running:
        yield running


def test_a_pool_keeps_the_order_and_follows_the_working_folder(monkeypatch, tmp_path):
    monkeypatch.setattr(seam, "_SECONDS_WORTH_A_POOL", 0)
    for folder in (tmp_path.parent, tmp_path):
        monkeypatch.chdir(folder)
        results = list(Workers(2).map(lambda batch: (list(batch), os.getpid(), Path.cwd()), range(99), "Listing", 2))
        batches, processes, folders = zip(*results, strict=True)
        assert [item for batch in batches for item in batch] == list(range(99))
        assert len(set(processes)) > 1
        assert set(folders) == {folder}


def test_a_cluster_keeps_the_order_and_reads_relative_paths(cluster, monkeypatch, tmp_path):
    workers = cluster.live_workers(2)
    monkeypatch.chdir(tmp_path)
    files = [Path(f"{number}.txt") for number in range(40)]
    for file in files:
        file.write_text(file.stem)

    def read(batch):
        time.sleep(0.03)
        return int(batch[0].read_text()), os.getpid()

    numbers, processes = zip(*Workers(cluster=cluster.address).map(read, files, "Reading", 1), strict=True)
    assert numbers == tuple(range(40))
    assert set(processes) == {worker.pid for worker in workers}


def test_a_cluster_does_not_run_far_ahead_of_its_reader(cluster, tmp_path):
    cluster.live_workers(2)
    results = Workers(cluster=cluster.address).map(lambda batch: (tmp_path / str(batch)).touch(), range(500), "", 1)
    next(results)
    time.sleep(0.5)
    assert 1 <= len(list(tmp_path.iterdir())) <= 8
    results.close()


def test_an_input_error_on_a_worker_stays_one(cluster):
    def refuse(batch):
        raise InputError("a.json", "is bad")

    cluster.live_workers(2)
    with pytest.raises(InputError, match=r"a\.json: is bad"):
        list(Workers(cluster=cluster.address).map(refuse, range(3), "Refusing", 1))


def test_a_worker_that_dies_in_a_batch_changes_nothing(cluster, tmp_path):
    def work(batch):
        if batch[0] == 9 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return batch[0] ** 2

    workers = cluster.live_workers(2)
    assert list(Workers(cluster=cluster.address).map(work, range(30), "Squaring", 1)) == [n**2 for n in range(30)]
    assert sum(worker.poll() is not None for worker in workers) == 1


def test_a_scheduler_that_dies_gives_one_error(tmp_path):
    pytest.importorskip("distributed", reason="needs the `cluster` extra")
    with running_cluster(tmp_path) as cluster:
        cluster.live_workers(1)
        results = Workers(cluster=cluster.address, connect_seconds=2).map(sum, range(100), "Summing", 1)
        next(results)
        cluster.scheduler.kill()
        with pytest.raises(InputError, match="went away"):
            list(results)


@pytest.mark.parametrize("form", ["tcp://127.0.0.1:{}", "nonsense://127.0.0.1:{}", "tcp://127.0.0.1:x{}"])
def test_a_dead_address_is_refused(form):
    pytest.importorskip("distributed", reason="needs the `cluster` extra")
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="no Dask scheduler answers"):
            Workers(cluster=form.format(reserved.getsockname()[1]), connect_seconds=0.5).check()


def test_an_unreadable_item_gives_its_error_and_spares_the_rest_of_its_batch():
    def halved(number):
        if number % 2:
            raise InputError(f"{number}.png", "is odd")
        return number // 2

    assert [*map(str, Workers(1).each(halved, range(4), "Halving", 3))] == ["0", "1.png: is odd", "1", "3.png: is odd"]
    assert Workers(1).each_readable(halved, range(4), "Halving", 3) == [0, 1]


def test_a_pool_survives_a_reader_that_stops_and_a_worker_that_dies():
    workers, parent = Workers(2, is_eager=True), os.getpid()
    stopped = workers.map(
        lambda batch: time.sleep(0 if batch[0] == 0 or os.getpid() == parent else 60), range(9), "", 1
    )
    next(stopped)
    stopped.close()
    with pytest.raises(InputError, match="a worker process was killed"):
        list(workers.map(lambda batch: os.getpid() == parent or os._exit(1), range(9), "", 1))
    assert workers.together(lambda number: (number, os.getpid() == parent), [1, 2], True) == [(1, False), (2, True)]
