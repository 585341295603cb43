"""A form that is not read is named, and never taken for another."""

import numpy as np
import pytest

from lederr.support.errors import InputError
from tests.formats.builders import put, read

GREY_PHOTO = np.random.default_rng(0).integers(0, 256, (40, 50), np.uint8)
STUDIO_BOX = {"from_name": "label", "value": {"x": 1}}


@pytest.mark.parametrize(
    ("name", "content", "title"),
    [
        ("a.json", [{"image": "a.jpg", "label": [{"x": 1}], "annotator": 1, "annotation_id": 2}], "JSON-MIN"),
        (
            "a.json",
            [{"data": {"image": "a.jpg"}, "annotations": [], "predictions": [{"result": [STUDIO_BOX]}]}],
            "no annotations",
        ),
        ("17", {"id": 17, "result": [STUDIO_BOX], "task": {"data": {}}}, "cloud storage"),
        ("a.json", {"a.jpg1": {"filename": "a.jpg", "regions": [{"shape_attributes": {}}]}}, "VIA"),
        ("a.json", [{"image": "a.jpg", "annotations": [{"label": "x", "coordinates": {"x": 1}}]}], "Create ML"),
        ("a.jpg.json", {"size": {}, "objects": [{"classTitle": "x", "points": {}}]}, "Supervisely"),
        ("a.json", [{"name": "a.jpg", "labels": [{"category": "x", "box2d": {}}]}], "BDD100K"),
        ("a.json", {"categories": {}, "items": [{"annotations": [{"label_id": 0}]}]}, "Datumaro"),
        ("a.ndjson", '{"data_row": {"id": "1"}}\n{"data_row": {"id": "2"}}\n', "Labelbox"),
        ("a.geojson", {"type": "FeatureCollection", "features": []}, "GeoJSON"),
        ("a.xml", "<dataset><images><image file='a.jpg'><box top='1'/></image></images></dataset>", "dlib"),
        ("a.csv", "ImageId,ClassId,EncodedPixels\na.jpg,1,1 5\n", "run-length masks"),
        (
            "a.csv",
            "image,day\na.jpg,1\nb.jpg,2\n",
            "a table in no known format: its first row, 'image,day'.*label_column",
        ),
        ("gt.txt", "1,1,912,484,97,109,0,7,1\n2,1,912,484,97,109,0,7,1\n", "MOT"),
        ("0000.txt", "0 -1 Car 0 0 -1.7 296.7 161.7 455.2 292.3 2.0 1.8 4.4 -4.5 1.8 13.4 -2.1\n", "KITTI's tracking"),
        ("gt_a.txt", "377,117,463,117,465,130,378,130,Genaxis Theatre\n", "ICDAR"),
        ("a.txt", "Traffic light 10.5 20 30 40\n", "a class name and four numbers"),
        ("_annotations.txt", "a.jpg 1,2,30,40,0 5,6,70,80,1\n", "Keras YOLO"),
        ("a.parquet", "version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "Git LFS"),
        ("a.xlsx", b"PK\3\4", "a spreadsheet.*save it as CSV"),
        ("a.zip", b"PK\3\4", "an archive"),
        ("train.tfrecord", b"\1\2", "TFRecord"),
    ],
)
def test_the_refusal_says_what_it_looks_like(name, content, title, tmp_path):
    file = put(tmp_path / name, content)
    for stem in "abc":
        put(tmp_path / f"{stem}.png", GREY_PHOTO)
    for path in (file, tmp_path):
        with pytest.raises(InputError, match=f"looks like .*{title}") as refusal:
            read(path)
        assert refusal.value.source == str(file)


def test_another_error_is_not_hidden_by_a_file_that_lies_about(tmp_path):
    put(tmp_path / "a.png", np.eye(9, dtype=np.uint8))
    put(tmp_path / "download.zip", b"PK\3\4")
    with pytest.raises(InputError, match="there is no class 'cat'"):
        read(tmp_path, only=("cat",))
