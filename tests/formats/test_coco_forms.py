"""COCO files that depart from the format, as exporters write them."""

import json
import math

import pytest

from lederr.formats import write_labels
from lederr.structures import Layer, Region
from lederr.structures.masks import rle_of
from lederr.support.errors import InputError
from tests.formats import builders as make
from tests.formats.builders import causes, objects, put, read, says, scene

IMAGES = scene(count=4)
SHAPE = make.HEIGHT, make.WIDTH
MOVED, NEW = (20, 62, 50, 76), (60, 64, 70, 78)


@pytest.fixture
def load(tmp_path):
    return lambda document, **options: read(put(tmp_path / "labels.json", document), **options)


def changed(masks=None, **changes):
    document = make.coco_document(IMAGES, masks)
    for record in document["annotations"]:
        record |= {key: change(*record["bbox"]) for key, change in changes.items()}
    return document


def mask(x, y, width, height):
    return make.painted([(0, (x, y, x + width, y + height))], lambda *_: 1)


def by_rows(*bbox):
    return make.rle(mask(*bbox).T) | {"size": list(SHAPE)}


def masks_fill_boxes(dataset):
    regions = [region for entry in dataset.entries for region in entry.labels.load().regions]
    return all(rle_of(region, SHAPE) == rle_of(region.replace(outline=None), SHAPE) for region in regions)


def fixed(dataset, tmp_path):
    """The annotations, after the first is moved and one is added."""
    first, *others = dataset.entries[0].labels.load().regions
    labels = Layer((first.replace(box=MOVED, outline=None), *others, Region(0, NEW)))
    return json.loads(write_labels(dataset, [(dataset.entries[0], labels)], tmp_path / "out.json").read_bytes())[
        "annotations"
    ]


@pytest.mark.parametrize("task", ["instances", "boxes"])
def test_run_lengths_along_rows_are_a_fault_and_are_read_and_written_so(task, load, tmp_path):
    dataset = load(changed(segmentation=by_rows), task=task)
    assert causes(dataset) == ["run lengths counted along rows"] * (task == "instances") and masks_fill_boxes(dataset)
    written = fixed(dataset, tmp_path)
    assert [written[at]["segmentation"] for at in (0, -1)] == [by_rows(*make.xywh(box)) for box in (MOVED, NEW)]


def test_some_masks_along_rows_among_others(load):
    document = make.coco_document(IMAGES, "rle")
    for record in document["annotations"][:3]:
        record["segmentation"] = by_rows(*record["bbox"])
    dataset = load(document)
    assert len(dataset.faults) == 3 and masks_fill_boxes(dataset)


@pytest.mark.parametrize(
    "stray",
    [
        lambda x, y, w, h: [[value / 100 for value in make.ring((x, y, x + w, y + h))]],
        lambda *bbox: make.rle(1 - mask(*bbox)),
    ],
)
def test_boxes_stand_in_where_most_masks_lie_elsewhere(stray, load):
    dataset = load(changed(segmentation=stray))
    assert causes(dataset) == ["mask that does not fit its own box"] and masks_fill_boxes(dataset)


def test_one_mask_that_lies_elsewhere_is_left_to_the_audit(load):
    document = make.coco_document(IMAGES, "polygons")
    document["annotations"][0]["segmentation"] = [make.ring(NEW)]
    dataset = load(document)
    assert not dataset.faults and not masks_fill_boxes(dataset)


def polygon(x, y, width, height):
    return [make.ring((x, y, x + width, y + height))]


@pytest.mark.parametrize(
    ("changes", "options", "notice"),
    [
        ({"bbox": lambda x, y, w, h: [x + w / 2, y + h / 2, h, w, 90]}, {}, "centre, size and an angle in degrees"),
        ({"bbox": lambda x, y, w, h: [x + w / 2, y + h / 2, h, w, -math.pi / 2]}, {}, "radians"),
        ({"segmentation": polygon, "bbox": lambda *bbox: [*bbox, 0]}, {}, "top left corner"),
        ({"bbox": lambda *bbox: [*bbox, 0.9]}, {"fifth_number": "unused"}, "not used"),
    ],
)
def test_boxes_of_five_numbers(changes, options, notice, load, tmp_path):
    dataset = load(document := changed(**changes), **options)
    assert objects(dataset) == IMAGES and not dataset.faults and says(dataset, notice)
    written = fixed(dataset, tmp_path)
    assert written[0]["bbox"][4] == document["annotations"][0]["bbox"][4] and len(written[-1]["bbox"]) == 5
    assert written[1:-1] == document["annotations"][1:]
    assert {MOVED, NEW} < {box for _, box in objects(read(tmp_path / "out.json", **options))["img0"]}


@pytest.mark.parametrize(("degrees", "kept"), [(10, 10), (45, 0)])
def test_a_moved_box_keeps_its_angle_where_a_rectangle_fits(degrees, kept, load, tmp_path):
    dataset = load(changed(bbox=lambda x, y, w, h: [x + w / 2, y + h / 2, w, h, degrees]))
    first = fixed(dataset, tmp_path)[0]
    assert first["bbox"][4] == kept and first["area"] == pytest.approx(first["bbox"][2] * first["bbox"][3])
    assert read(tmp_path / "out.json").entries[0].labels.load().regions[0].box == pytest.approx(MOVED, abs=0.01)


def test_a_fifth_number_that_may_be_a_score_is_refused(load):
    with pytest.raises(InputError, match=r"an angle or a score; pass data\.fifth_number"):
        load(changed(bbox=lambda *bbox: [*bbox, 0.9]))


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("..\\..\\studio\\media\\upload\\4\\0a1b2c3d-{}.jpg", "images/0a1b2c3d-{}.jpg"),
        ("/data/upload/4/0a1b2c3d-{}.jpg", "images/{}.jpg"),
        ("/data/local-files/?d=day%201/{}.jpg", "images/day 1/{}.jpg"),
        ("https://bucket.example/{}.jpg?signature=a/b", "{}.jpg"),
        ("../../photos/day/{}.jpg", "images/day/{}.jpg"),
    ],
)
def test_images_named_by_another_machine(name, file, load, tmp_path):
    document = make.coco_document(IMAGES)
    for image, stem in zip(document["images"], IMAGES, strict=True):
        image["file_name"] = name.format(stem)
    files = [make.photo(tmp_path / file.format(stem)) for stem in IMAGES]
    dataset = load(document)
    assert [entry.image.path for entry in dataset.entries] == files and not dataset.faults


@pytest.mark.parametrize(
    ("parents", "is_used", "names"),
    [
        ([None, None, None], False, ("bus", "car", "person")),
        (["things", "car", "things"], False, ("bus", "car", "person")),
        (["car", "car", "car"], True, ("car (0)", "bus", "car", "person")),
    ],
)
def test_a_class_keeps_its_name_against_a_namesake(parents, is_used, names, load):
    document = make.coco_document(IMAGES)
    classes = [one | {"supercategory": parent} for one, parent in zip(document["categories"], parents, strict=True)]
    document["categories"] = [{"id": 0, "name": "car", "supercategory": "none"}, *classes]
    document["annotations"][0]["category_id"] = 0 if is_used else 1
    assert load(document).classes.names == names
