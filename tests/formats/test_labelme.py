"""LabelMe's shapes, groups and images."""

import base64
import io
import json

import numpy as np
import pytest
from PIL import Image

from lederr.formats import is_left_out
from lederr.formats.images import read_image
from lederr.structures import Region
from lederr.structures.masks import Crop, crop_of
from lederr.support.errors import InputError
from tests.formats import builders as make
from tests.formats.builders import causes, photo, put, read, ring, says, scene
from tests.formats.tool_builders import DIAMOND, jpeg_bytes, labelme, labelme_file, pairs, regions, rewritten
from tests.formats.tool_builders import labelme_shape as shape


def shapes_in(folder):
    return json.loads((folder / "a.json").read_bytes())["shapes"]


def test_each_shape_is_read_and_stays_of_its_kind(tmp_path):
    blob = np.tri(6, 8, dtype=np.uint8)[:, :6]
    Image.fromarray(blob).save(stream := io.BytesIO(), "PNG")
    shapes = [
        shape("a", "rectangle", [[30, 40], [10, 20]]),
        shape("a", "circle", [[30, 30], [36, 38]]),
        shape("a", "oriented_rectangle", DIAMOND),
        shape("a", "mask", [[10, 20], [15, 25]], mask=base64.b64encode(stream.getvalue()).decode()),
        {"label": "a", "points": [[1, 2], [9, 2], [5, 8]], "line_color": None},
    ]
    labelme_file(tmp_path / "in" / "a.json", shapes)
    dataset = read(tmp_path / "in")
    boxes = [(10, 20, 30, 40), (20, 20, 40, 40), (20, 10, 50, 40), (10, 20, 16, 26), (1, 2, 9, 8)]
    assert [one.box for one in regions(dataset)] == boxes and dataset.task == "instances"
    assert np.array_equal(crop_of(regions(dataset)[3], (80, 100)).mask, blob)
    shifted = [Region(0, tuple(np.add(box, 5).tolist()), place=at) for at, box in enumerate(boxes)]
    out = rewritten(dataset, shifted, tmp_path / "out")
    assert [one.box for one in regions(read(out))] == [one.box for one in shifted]
    assert [one["shape_type"] for one in shapes_in(out)] == [*(one["shape_type"] for one in shapes[:4]), "polygon"]
    assert shapes_in(out)[2]["points"] == pytest.approx(np.add(DIAMOND, 5), abs=0.01)
    assert np.array_equal(crop_of(regions(read(out))[3], (80, 100)).mask, blob)


def test_a_circle_that_is_no_longer_round_becomes_a_polygon(tmp_path):
    dataset = read(labelme_file(tmp_path / "in" / "a.json", [shape("a", "circle", [[30, 30], [40, 30]])]))
    out = rewritten(dataset, [Region(0, (10, 20, 60, 40), place=0)], tmp_path / "out")
    assert regions(read(out))[0].box == (10, 20, 60, 40) and shapes_in(out.parent)[0]["shape_type"] == "polygon"


def test_x_anylabelings_dialect_is_kept(tmp_path):
    shapes = [shape("a", "rectangle", pairs(ring((1, 2, 9, 8)))), shape("a", "rotation", DIAMOND, direction=0.785)]
    labelme_file(tmp_path / "in" / "a.json", shapes)
    dataset = read(tmp_path / "in")
    square, turned = regions(dataset)
    upright = turned.replace(box=(20, 10, 48, 24), outline=[ring((20, 10, 48, 24))])
    first, second = shapes_in(rewritten(dataset, [square.replace(box=(2, 2, 9, 8)), upright], tmp_path / "out"))
    assert first["points"] == pairs(ring((2, 2, 9, 8)))
    assert second["shape_type"] == "rotation" and second["direction"] in (0, pytest.approx(np.pi / 2))


def test_the_parts_of_a_group_are_one_object(tmp_path):
    parts = [shape("a", "polygon", pairs(ring(box)), group_id=7) for box in ((1, 1, 9, 9), (20, 1, 30, 9))]
    others = [shape("b", "polygon", pairs(ring((40, 40, 50, 50))), group_id=7), shape("nose", "point", [[5, 5]])]
    labelme_file(tmp_path / "in" / "a.json", [parts[0], *others, parts[1]])
    dataset = read(tmp_path / "in")
    whole, other = regions(dataset)
    assert (whole.box, len(whole.outline), dataset.classes.names) == ((1, 1, 30, 9), 2, ("a", "b"))
    assert says(dataset, "point (1)")
    assert shapes_in(rewritten(dataset, [other], tmp_path / "removed")) == others
    flipped = shapes_in(rewritten(dataset, [whole.replace(category=1), other], tmp_path / "flipped"))
    assert [one["label"] for one in flipped] == ["b", "b", "nose", "b"]
    islands = Crop(60, 60, np.array([[1, 1, 0, 1, 1]] * 3, bool)).region(0, (80, 100))
    out = rewritten(dataset, [whole, other, islands], tmp_path / "added")
    assert [one["group_id"] for one in shapes_in(out)[4:]] == [8, 8] and regions(read(out))[2].box == islands.box


def test_ignored_areas_are_crowds_and_bad_shapes_are_faults_that_stay(tmp_path):
    shapes = [
        shape("__ignore__", "polygon", pairs(ring((0, 0, 20, 20)))),
        shape("_background_", "polygon", pairs(ring((0, 0, 9, 9)))),
        shape("a", "polygon", [[40, 40], [60, 60]]),
        shape("a", "blob", [[1, 1]]),
        shape("a", "rectangle", [[70, 10], [90, 30]]),
    ]
    labelme_file(tmp_path / "in" / "a.json", shapes)
    dataset = read(tmp_path / "in")
    label, ignored = regions(dataset)
    assert dataset.classes.names == ("a",) and (ignored.crowd, ignored.box) == (True, (0, 0, 20, 20))
    assert [fault.detail.partition(":")[0] for fault in dataset.faults] == ["shape 4", "shape 3"]
    assert is_left_out(dataset.entries[0], Region(0, (40, 40, 60, 60)))
    assert shapes_in(rewritten(dataset, [ignored], tmp_path / "out")) == shapes[:4] and label.place == 4


def test_the_image_is_found_by_stem_by_path_or_inside(tmp_path, image_cache):
    box = [shape("a", "rectangle", [[1, 1], [9, 9]])]
    labelme_file(tmp_path / "work" / "a.json", box, imagePath="..\\photos\\before_renaming.jpg")
    labelme_file(tmp_path / "work" / "b.json", box, imagePath="..\\photos\\other.png")
    labelme_file(tmp_path / "work" / "c.json", box, imageData=base64.b64encode(jpeg_bytes()).decode())
    for name in ("a.jpg", "other.png", "unseen.jpg"):
        photo(tmp_path / "photos" / name)
    dataset = read(tmp_path / "work")
    images = [entry.image for entry in dataset.entries]
    assert [image.name for image in images] == ["a.jpg", "other.png", "c.jpg"] and causes(dataset) == []
    assert images[2].path.is_relative_to(image_cache) and read_image(images[2]).shape == (80, 100, 3)
    assert says(dataset, "1 image without a JSON file: unseen.jpg")


def test_one_broken_file_is_a_fault(tmp_path):
    put(labelme(tmp_path, scene()) / "img1.json", '{"shapes": [')
    dataset = read(tmp_path)
    assert len(dataset.entries) == 2 and "line 1, column 13" in dataset.faults[0].detail


@pytest.mark.parametrize(("builder", "form"), [(make.yolo, "yolo"), (make.label_maps, "label_maps"), (make.voc, "voc")])
def test_what_was_converted_from_it_is_still_read_first(builder, form, tmp_path):
    builder(tmp_path, scene())
    for stem in scene():
        labelme_file(tmp_path / "json" / f"{stem}.json", [shape("a", "rectangle", [[1, 1], [9, 9]])])
    assert (read(tmp_path).format, read(tmp_path / "json").format) == (form, "labelme")


def test_too_many_classes_or_points_are_refused(tmp_path, monkeypatch):
    labelme_file(tmp_path / "a.json", [{"label": "a", "points": [[1, 2], [3, 9]] * 51_000}])
    with pytest.raises(InputError, match="past the limit of 100,000"):
        read(tmp_path)
    monkeypatch.setattr("lederr.formats.marks.naming.MAX_CLASSES", 2)
    with pytest.raises(InputError, match="3 classes, past the limit"):
        read(labelme(tmp_path / "many", scene()))
