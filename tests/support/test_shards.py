import os
import pickle
import zlib
from pathlib import Path

import numpy as np
import pytest

from lederr.structures import Finding, ImageInfo, Kind, Layer, Region
from lederr.support.errors import Fault, InputError
from lederr.support.shards import Bulk, Shards, fingerprint, kept, read_shard, write_shard
from lederr.support.workers import Workers


def run(shards, items=range(10), batch_size=3, stop_after=None):
    """The results, and the batches that had to be computed."""
    computed, results = [], []

    def work(batch):
        computed.append(batch[0])
        return sum(batch)

    for result in Workers(1).map(work, items, "Summing", batch_size, keep=shards):
        results.append(result)
        if len(results) == stop_after:
            break
    return results, computed


def test_a_stopped_run_resumes(tmp_path):
    run(Shards(tmp_path, "a"), stop_after=2)
    assert run(Shards(tmp_path, "a")) == ([3, 12, 21, 9], [6, 9])


def test_another_fingerprint_or_batching_reuses_nothing(tmp_path):
    run(Shards(tmp_path, "a"))
    assert run(Shards(tmp_path, "b"))[1] == [0, 3, 6, 9]
    assert run(Shards(tmp_path, "a"), batch_size=5) == ([10, 35], [0, 5])
    assert run(Shards(tmp_path, "a"), items=range(11)) == ([3, 12, 21, 19], [0, 3, 6, 9])


def test_damaged_shards_are_computed_again(tmp_path):
    run(Shards(tmp_path, "a"))
    for shard in tmp_path.iterdir():
        shard.write_bytes(shard.read_bytes()[:-2])
    assert run(Shards(tmp_path, "a")) == ([3, 12, 21, 9], [0, 3, 6, 9])


def test_clearing_removes_only_shards(tmp_path):
    shards = Shards(tmp_path / "shards", "a")
    run(shards)
    (shards.folder / ".0badf00d.killed.shard").touch()
    shards.clear()
    assert not shards.folder.exists()
    run(shards)
    (shards.folder / "notes.txt").write_text("mine")
    shards.clear()
    assert [file.name for file in shards.folder.iterdir()] == ["notes.txt"]


def test_the_fingerprint_follows_settings_and_files(tmp_path):
    file = tmp_path / "a.txt"
    file.write_text("one")
    before, times = fingerprint({"rate": 1, "file": file}, [tmp_path, None]), file.stat()
    assert fingerprint({"file": file, "rate": 1}, [tmp_path]) == before
    assert fingerprint({"rate": 2, "file": file}, [tmp_path]) != before
    while file.stat().st_ctime_ns == times.st_ctime_ns:
        file.write_text("two")
        os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert fingerprint({"rate": 1, "file": file}, [tmp_path]) != before


def test_results_come_back_with_their_exact_types(tmp_path):
    finding = Finding(Kind.MISSING, Region(1, (0, 0, 2.5, 2), [[0, 0, 1.0, 1, 2, 0]]), score=np.float32(0.3))
    plain = [finding, Fault("cause", "file"), ImageInfo("a", 1, 2, path=Path("a.jpg")), InputError("a", "b"), {1, 2}]
    write_shard(tmp_path / "one", (plain, Layer(class_map=np.eye(3, dtype=np.int16))))
    again, layer = kept(tmp_path / "one", pytest.fail)
    assert repr(again) == repr(plain)
    np.testing.assert_array_equal(layer.class_map, np.eye(3, dtype=np.int16), strict=True)


def test_a_shard_cannot_call_code(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    (tmp_path / "one").write_bytes(zlib.compress(pickle.dumps(MakesAFolder())))
    assert kept(tmp_path / "one", lambda: "afresh") == "afresh"
    assert not (tmp_path / "made").exists()
    with pytest.raises(TypeError, match="cannot hold"):
        write_shard(tmp_path / "two", MakesAFolder())


def test_bulk_leaves_memory_for_its_shard_and_is_checked_there(tmp_path):
    result = [Bulk(b"first"), Bulk(b"second")]
    write_shard(path := tmp_path / "one.shard", result)
    for bulks in (result, read_shard(path)):
        assert [(one.read(1, 4), one.home[0]) for one in bulks] == [(b"irs", path), (b"eco", path)]
    for damaged in (path.read_bytes()[:-1], path.read_bytes().replace(b"first", b"fir5t")):
        path.write_bytes(damaged)
        assert read_shard(path) is None
