"""Hugging Face's `metadata.jsonl` and Parquet files."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lederr.formats import write_labels
from lederr.formats.images import read_image
from lederr.structures import Layer, Region
from lederr.support.errors import InputError
from tests.formats import tool_builders as tools
from tests.formats.builders import HEIGHT, NAMES, WIDTH, causes, put, read, says, scene, xywh
from tests.formats.tool_builders import json_lines, labels_in, named, regions, rewritten

pytestmark = pytest.mark.usefixtures("image_cache")


def shares(numbers):
    return [value / (HEIGHT if at % 2 else WIDTH) for at, value in enumerate(numbers)]


def centred(box):
    return [(box[0] + box[2]) / 2, (box[1] + box[3]) / 2, *xywh(box)[2:]]


@pytest.mark.parametrize(
    ("spelled", "notice"),
    [
        (xywh, None),
        (list, "two corners;"),
        (shares, "two corners in shares"),
        (lambda box: shares(centred(box)), "centre, width and height in shares"),
    ],
)
@pytest.mark.parametrize("layout", ["lists", "records", "columns"])
def test_each_layout_and_form_of_box_is_read_and_written(layout, spelled, notice, tmp_path):
    def rows(images):
        for stem, labels in images.items():
            lists = {"bbox": [spelled(box) for _, box in labels], "label": [NAMES[own] for own, _ in labels]}
            records = [{"bbox": box, "label": name} for box, name in zip(*lists.values(), strict=True)]
            yield {"file_name": f"{stem}.jpg"} | {"lists": {"objects": lists}, "records": {"objects": records}}.get(
                layout, lists
            )

    images = {"empty": []} | scene()
    tools.photos(tmp_path, images)
    dataset = read(json_lines(tmp_path / "metadata.jsonl", rows(images)))
    assert labels_in(dataset) == named(images) and (says(dataset, notice) if notice else not dataset.notices)
    out = rewritten(dataset, [Region(1, (10, 20, 50, 60))], tmp_path / "out.jsonl")
    assert [*map(json.loads, out.read_text().splitlines())] == [*rows(images | {"empty": [(1, (10, 20, 50, 60))]})]


def test_a_form_that_the_boxes_leave_open_gets_a_notice_and_an_option(tmp_path):
    row = {"file_name": "a.jpg", "width": 100, "height": 80, "objects": {"bbox": [[1, 2, 30, 40]], "categories": [4]}}
    file = json_lines(tmp_path / "metadata.jsonl", [row])
    assert regions(read(file))[0].box == (1, 2, 31, 42) and says(read(file), "data.label_boxes=xyxy")
    assert regions(read(file, label_boxes="xyxy"))[0].box == (1, 2, 30, 40)
    row["objects"]["area"] = [29 * 38]
    assert regions(read(json_lines(file, [row])))[0].box == (1, 2, 30, 40)


def test_the_other_fields_follow_their_object(tmp_path):
    objects = {"id": [7, 8], "bbox": [[60, 2, 8, 4], [70, 9, 9, 9]], "category": [0, 1], "area": [16, 81]}
    objects |= {"segmentation": [[[60, 2, 68, 2, 68, 6]], []], "iscrowd": [False, True]}
    dataset = read(json_lines(tmp_path / "metadata.jsonl", [{"file_name": "a.jpg", "objects": objects}]))
    first, crowd = regions(dataset)
    out = rewritten(dataset, [first.replace(box=(0, 0, 16, 8)), crowd, Region(1, (1, 1, 3, 4))], tmp_path / "out.jsonl")
    assert crowd.crowd and json.loads(out.read_bytes())["objects"] == {
        "id": [7, 8, 9],
        "bbox": [[0, 0, 16, 8], [70, 9, 9, 9], [1, 1, 2, 3]],
        "category": [0, 1, 1],
        "area": [64, 81, 6],
        "segmentation": [[[0, 0, 16, 0, 16, 8]], [], []],
        "iscrowd": [False, True, False],
    }


def test_a_bad_line_is_a_fault_and_stays(tmp_path):
    file = tools.image_folder(tmp_path / "in", scene()) / "train" / "metadata.jsonl"
    bad = '\n{"file_name": "x.jpg", \n{"file_name": "y.jpg", "objects": {"bbox": [[1, 1, 2, 2]], "category": []}}\n'
    dataset = read(put(file, file.read_text() + bad))
    assert [fault.detail[:7] for fault in dataset.faults] == ["line 5:", "line 6:"] and len(dataset.entries) == 3
    assert rewritten(dataset, [], tmp_path / "out.jsonl").read_text().endswith(bad)


def test_a_first_row_without_classes_does_not_hide_the_others(tmp_path):
    file = tools.image_folder(tmp_path, scene()) / "train" / "metadata.jsonl"
    put(file, file.read_text().replace('"category"', '"x"', 1))
    dataset = read(tmp_path)
    assert labels_in(dataset)["img1"] == named(scene())["img1"] and "line 1: its `bbox`" in dataset.faults[0].detail


def test_parquet_gives_its_images_and_keeps_its_splits_apart(tmp_path):
    train = tools.parquet(tmp_path, scene()) / "data" / "train-00000-of-00001.parquet"
    put(train.with_name("test-00000-of-00001-0a1b.parquet"), train.read_bytes())
    dataset = read(tmp_path)
    assert [entry.image.name for entry in dataset.entries][2:4] == ["test/img2.jpg", "train/img0.jpg"]
    assert causes(dataset) == [] and read_image(dataset.entries[0].image).shape == (HEIGHT, WIDTH, 3)


def test_parquet_without_boxes_cut_short_or_without_pyarrow_is_refused(tmp_path, monkeypatch):
    pq.write_table(pa.table({"image": [b"x"], "label": [1]}), file := tmp_path / "train.parquet")
    with pytest.raises(InputError, match="looks like a table with the columns image, label"):
        read(file)
    with pytest.raises(InputError, match="cannot be used as Parquet"):
        read(put(file, file.read_bytes()[:-9]))
    monkeypatch.setattr("lederr.support.errors.find_spec", lambda module: None)
    with pytest.raises(InputError, match=r"needs pyarrow.*\[parquet\]"):
        read(file)


def test_a_fix_reaches_parquet_objects_that_hold_bytes(tmp_path):
    objects = {"bbox": [[5, 5, 20, 20], [40, 40, 30, 9]], "category": ["cat", "dog"], "mask": [b"one", b"other"]}
    row = {"file_name": "a.jpg", "width": WIDTH, "height": HEIGHT, "objects": objects}
    pq.write_table(pa.Table.from_pylist([row]), tmp_path / "train.parquet")
    [entry] = (dataset := read(tmp_path / "train.parquet")).entries
    out = write_labels(dataset, [(entry, Layer(entry.labels.load().regions[1:]))], tmp_path / "fixed.parquet")
    assert pq.read_table(out).to_pylist() == [row | {"objects": {key: own[1:] for key, own in objects.items()}}]
