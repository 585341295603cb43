"""The real `lederr audit`, on a real Dask scheduler with two workers."""

import json
import os
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest

import lederr
from lederr.scenes import write_scenes
from lederr.structures import Task
from tests.support.dask_cluster import running_cluster, wait_until

NO_PICTURES = "report.top=0"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    pytest.importorskip("distributed", reason="needs the `cluster` extra")
    with running_cluster(tmp_path_factory.mktemp("dask")) as running:
        yield running


@pytest.fixture(scope="module")
def maps(tmp_path_factory):
    """A folder with enough label maps for many batches, and the report of a local audit of them."""
    folder = tmp_path_factory.mktemp("maps")
    write_scenes(folder, Task.SEMANTIC, 11, 0)
    for file in [*folder.glob("labels/*"), *folder.glob("predictions/*")]:
        for copy in range(16):
            os.link(file, file.with_stem(f"{file.stem}_{copy}"))
    shutil.rmtree(folder / "images")
    lederr.audit(
        folder / "labels", predictions=folder / "predictions", detector="difference", out=folder / "local",
        overrides=[NO_PICTURES, "run.processes=1"],
    )  # fmt: skip
    report = (folder / "local" / "errors.json").read_bytes()
    assert json.loads(report)["annotations"]
    return folder, report


def audit_of_maps(out, *more):
    return (
        "audit",
        "labels",
        "--predictions",
        "predictions",
        "--detector",
        "difference",
        "--out",
        out,
        NO_PICTURES,
        *more,
    )


@contextmanager
def audit_under_way(folder, out, *more):
    process = subprocess.Popen([sys.executable, "-m", "lederr", *map(str, audit_of_maps(out, *more))], cwd=folder)
    try:
        wait_until(lambda: any(out.glob(".shards/[!.]*")) or process.poll() is not None)
        assert not (out / "errors.json").exists()
        yield process
    finally:
        process.kill()
        process.wait()


def test_the_learned_detector_finds_the_same_on_a_cluster(cli, cluster, tmp_path):
    scenes = write_scenes(tmp_path, Task.INSTANCES, 70, 0)
    settings = [NO_PICTURES, "regions.trees=10", "regions.labels=2000", "regions.opinions.inspector.max_steps=20"]
    settings += ["regions.opinions.sam.enabled=false", "reference.sam.enabled=false", "regions.max_copies=2"]
    lederr.audit(scenes.labels, predictions=scenes.predictions, out=tmp_path / "local", overrides=settings)
    cluster.live_workers(2)
    there = "--out", tmp_path / "there", "--cluster", cluster.address
    cli("audit", scenes.labels, "--predictions", scenes.predictions, *there, *settings)
    assert json.loads((tmp_path / "there" / "summary.json").read_text())["counts"]["findings"]
    assert (tmp_path / "there" / "errors.json").read_bytes() == (tmp_path / "local" / "errors.json").read_bytes()


def test_a_worker_killed_midway_changes_nothing(cluster, maps, tmp_path):
    folder, report = maps
    workers = cluster.live_workers(2)
    with audit_under_way(folder, tmp_path, "--cluster", cluster.address) as audit:
        workers[0].kill()
        workers[0].wait()
        assert audit.wait(300) == 0
    assert (tmp_path / "errors.json").read_bytes() == report


def test_a_killed_audit_resumes_on_a_cluster_but_not_with_other_settings(cli, cluster, maps, tmp_path):
    folder, report = maps
    with audit_under_way(folder, tmp_path / "same", "run.processes=1"):
        pass
    shutil.copytree(tmp_path / "same", tmp_path / "other")
    cluster.live_workers(2)
    assert "resuming" in cli(*audit_of_maps(tmp_path / "same", "--cluster", cluster.address), cwd=folder).stderr
    assert (tmp_path / "same" / "errors.json").read_bytes() == report
    assert not (tmp_path / "same" / ".shards").exists()
    assert "resuming" not in cli(*audit_of_maps(tmp_path / "other", "data.min_area=50"), cwd=folder).stderr


def test_a_dead_address_gives_one_line(cli, cluster, maps, tmp_path):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        done = cli(*audit_of_maps(tmp_path, "--cluster", address, "run.connect_seconds=0.5"), status=2, cwd=maps[0])
    [line] = done.stderr.splitlines()
    assert f"{address}: no Dask scheduler answers" in line
