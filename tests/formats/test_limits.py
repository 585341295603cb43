"""Past a limit, a file is refused in a process that may take only 1 GiB more memory and 20 seconds."""

import io
import json
import struct
import subprocess
import sys
import zipfile
import zlib
from functools import partial

import numpy as np
import pytest

import lederr
from lederr.formats import limits
from lederr.formats.images import list_images
from tests.formats import builders as make
from tests.formats.builders import put, read, scene

CAPPED = """
import json, resource, sys
from pathlib import Path
from lederr.support.errors import InputError
from tests.formats.builders import options, predict, read
options()
used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**30,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
for labels, *predictions in json.loads(sys.argv[1]):
    try:
        dataset = read(labels)
        predictions and predict(Path(predictions[0]), dataset)
        print("read")
    except InputError as error:
        print(error)
"""


def png_claiming(width, height):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(bytes(99))) + chunk(b"IEND", b"")


def sparse(path, start, size):
    with put(path, start).open("ab") as stream:
        stream.truncate(size)
    return path


def coco_with(path, image=None, annotation=None):
    document = make.coco_document(scene(), "polygons")
    document["images"][0] |= image or {}
    document["annotations"][0] |= annotation or {}
    return put(path, document)


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory through /proc and RLIMIT_AS")
def test_each_limit_refuses_before_allocating(tmp_path, pytestconfig):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f4", "fortran_order": False, "shape": (99, 9999, 9999)})
    with zipfile.ZipFile(tmp_path / "img0.npz", "w") as archive:
        archive.writestr("probabilities.npy", header.getvalue())
    cases = [
        [sparse(tmp_path / "huge.json", "{", 5 << 30)],
        [sparse(tmp_path / "huge.xml", "<annotation>", 1 << 30)],
        [put(tmp_path / "deep.json", '{"images": [], "info": ' + "[" * 200_000 + "]" * 200_000 + "}")],
        [put(tmp_path / "deep.xml", "<annotation>" + "<a>" * 200_000)],
        [put(tmp_path / "deep.yaml", "names: " + "[" * 200_000)],
        [put(tmp_path / "wide" / "a.png", png_claiming(30_000, 30_000))],
        [put(tmp_path / "wider" / "a.png", png_claiming(10**6, 10**6))],
        [coco_with(tmp_path / "size.json", image={"width": 10**6, "height": 10**6})],
        [coco_with(tmp_path / "points.json", annotation={"segmentation": [[1, 2, 3, 4] * 60_000]})],
        [coco_with(tmp_path / "zigzag.json", annotation={"segmentation": [[0, 0, 499, 499] * 20_000]})],
        [put(tmp_path / "points" / "a.txt", "0" + " 0.1 0.2" * 120_000)],
        [make.label_maps(tmp_path / "maps", scene()), tmp_path / "img0.npz"],
    ]
    command = [sys.executable, "-c", CAPPED, json.dumps(cases, default=str)]
    done = subprocess.run(command, capture_output=True, text=True, cwd=pytestconfig.rootpath, check=True)
    for case, line in zip(cases, done.stdout.splitlines(), strict=True):
        assert "limit" in line and str(case[-1]) in line


def test_an_aerial_tile_is_within_the_limits(tmp_path):
    assert list_images(put(tmp_path / "a.png", png_claiming(20_000, 20_000)))[0].shape == (20_000, 20_000)


def test_yaml_aliases_are_not_expanded(tmp_path):
    levels = "".join(f"l{n + 1}: &l{n + 1} [{', '.join([f'*l{n}'] * 9)}]\n" for n in range(30))
    put(make.yolo(tmp_path, scene()) / "data.yaml", f"l0: &l0 [a]\n{levels}nc: 3\nnames: *l30\ntrain: *l30")
    assert read(tmp_path).classes.names == ("0", "1", "2")


@pytest.mark.parametrize("command", [lederr.check, partial(lederr.audit, reference="none")])
def test_too_many_classes_are_refused_in_any_format(tmp_path, monkeypatch, command):
    monkeypatch.setattr(limits, "MAX_CLASSES", 2)
    for build in (make.coco, make.voc):
        with pytest.raises(lederr.InputError, match="3 classes is past the limit of 2"):
            command(build(tmp_path / build.__name__, scene()))


def test_very_many_predictions_that_equal_their_labels_line_up(tmp_path):
    boxes = [[10 * (at % 100), 10 * (at // 100), 8, 8] for at in range(6000)]
    labels = [{"id": at, "image_id": 1, "category_id": 1, "bbox": box} for at, box in enumerate(boxes)]
    image = {"id": 1, "file_name": "a.jpg", "width": 1000, "height": 600}
    put(
        tmp_path / "labels.json",
        json.dumps({"images": [image], "annotations": labels, "categories": [{"id": 1, "name": "cell"}]}),
    )
    put(tmp_path / "results.json", json.dumps([label | {"score": 0.9} for label in labels[::-1]]))
    assert lederr.check(tmp_path / "labels.json", predictions=tmp_path / "results.json")["notices"] == []
