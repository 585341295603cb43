"""Label Studio's JSON export."""

import json

import numpy as np
import pytest

from lederr.structures import Region
from lederr.structures.masks import Crop, crop_of
from tests.formats.builders import causes, photo, put, read, says
from tests.formats.tool_builders import regions, rewritten, studio_task
from tests.formats.tool_builders import studio_result as result

PLACE = {"x": 10, "y": 25, "width": 40, "height": 25, "rotation": 0}


def box(own, name, control="label", **more):
    return result(own, "rectanglelabels", PLACE | {"rectanglelabels": [name]} | more, control)


def load(root, *results):
    return read(put(root / "export.json", [studio_task(1, "a.jpg", list(results))]))


def results_in(path, annotation=0):
    return json.loads(path.read_bytes())[0]["annotations"][annotation]["result"]


def test_a_rectangle_turns_about_its_first_corner_and_an_ellipse_about_its_centre(tmp_path):
    ellipse = result("e", "ellipselabels", {"x": 50, "y": 50, "radiusX": 10, "radiusY": 25, "ellipselabels": ["a"]})
    dataset = load(tmp_path, box("r", "a", x=50, rotation=90), ellipse)
    turned, oval = regions(dataset)
    assert (turned.outline, oval.box) == ([[50, 20, 50, 60, 30, 60, 30, 20]], (40, 20, 60, 60))
    moved = [turned.replace(box=(35, 28, 55, 68), outline=None), oval.replace(box=(0, 0, 40, 40), outline=None)]
    first, second = (one["value"] for one in results_in(rewritten(dataset, moved, tmp_path / "out.json")))
    assert [first[key] for key in PLACE] == pytest.approx([55, 35, 40, 25, 90])
    assert [second[key] for key in ("x", "y", "radiusX", "radiusY")] == pytest.approx([20, 25, 20, 25], abs=0.01)


def test_a_brush_mask_is_read_from_both_kinds_of_run_and_written_back(tmp_path):
    def run(length, value):
        return f"111{length - 1:016b}{value:08b}"

    header = f"{4 * 8000:032b}00111" + "0010" + "0011" + "0111" + "1111"
    soft_edge = "001" + "0111" + "".join(f"{value:08b}" for value in (9, 9, 9, 200, 9, 9, 9, 60))
    bits = header + run(4 * 203, 0) + run(4 * 5, 255) + soft_edge + run(4 * 7790, 0)
    rle = [int(bits[at : at + 8].ljust(8, "0"), 2) for at in range(0, len(bits), 8)]
    brush = result("b", "brushlabels", {"format": "rle", "rle": rle, "brushlabels": ["a"]})
    dataset = load(tmp_path, brush, brush | {"id": "cut", "value": brush["value"] | {"rle": rle[:-3]}})
    (label,) = regions(dataset)
    assert label.box == (3, 2, 9, 3) and "result 2: its brush mask ends early" in dataset.faults[0].detail
    blob = np.tri(30, dtype=bool)
    out = rewritten(dataset, [label, Crop(50, 40, blob).region(0, (80, 100))], tmp_path / "out.json")
    assert np.array_equal(crop_of(regions(read(out))[1], (80, 100)).mask, blob)


def test_the_results_of_one_region_change_together_and_relations_go_with_it(tmp_path):
    own = [("rectangle", {}), ("labels", {"labels": ["a"]}), ("textarea", {"text": ["STOP"]})]
    region = [result("r", kind, PLACE | more, kind) for kind, more in own]
    child = box("c", "b", x=55) | {"parentID": "r"}
    rest = [{"from_id": "r", "to_id": "c", "type": "relation"}, result("w", "choices", {"choices": ["day"]})]
    dataset = load(tmp_path, *region, child, *rest)
    first, second = regions(dataset)
    changed = results_in(rewritten(dataset, [first.replace(category=1, box=(0, 20, 40, 40)), second], tmp_path / "a"))
    assert [one["value"]["x"] for one in changed[:3]] == [0] * 3 and changed[3:] == [child, *rest]
    assert (changed[1]["value"]["labels"], changed[2]["value"]["text"]) == (["b"], ["STOP"])
    assert results_in(rewritten(dataset, [second], tmp_path / "b")) == [box("c", "b", x=55), rest[1]]
    shape, name = results_in(rewritten(dataset, [first, second, Region(0, (1, 1, 9, 9))], tmp_path / "c"))[6:]
    assert (shape["type"], name["value"]["labels"]) == ("rectangle", ["a"]) and shape["id"] == name["id"] != "r"


def test_a_class_goes_to_its_own_control(tmp_path):
    dataset = load(tmp_path, box("1", "car", "vehicles"), box("2", "cat", "animals", x=55))
    car, cat = regions(dataset)
    out = rewritten(dataset, [car.replace(category=1), cat, Region(1, (1, 1, 9, 9))], tmp_path / "out.json")
    assert [one["from_name"] for one in results_in(out)] == ["animals"] * 3


def test_a_rectangle_that_gains_an_outline_goes_to_the_polygons_control(tmp_path):
    polygon = result("p", "polygonlabels", {"points": [[1, 1], [9, 1], [5, 9]], "polygonlabels": ["a"]}, "outline")
    dataset = load(tmp_path, box("r", "a") | {"meta": {"text": ["seen"]}}, polygon)
    first, second = regions(dataset)
    new, _ = results_in(rewritten(dataset, [first.replace(outline=[[10, 20, 50, 20, 50, 40]]), second], tmp_path / "o"))
    assert new["value"] == {"points": [[10, 25], [50, 25], [50, 50]], "polygonlabels": ["a"]}
    assert (new["id"], new["from_name"], new["meta"]) == ("r", "outline", {"text": ["seen"]})


@pytest.mark.parametrize(("flags", "chosen"), [({}, 1), ({"ground_truth": True}, 0)])
def test_of_several_annotations_one_is_audited_and_corrected(flags, chosen, tmp_path):
    annotations = [
        {"result": [box("1", "a")], "updated_at": "2024-01-01"} | flags,
        {"result": [box("2", "b")], "updated_at": "2024-02-01"},
        {"result": [], "updated_at": "2024-03-01", "was_cancelled": True},
    ]
    tasks = [studio_task(1, "a.jpg", [], annotations=annotations), studio_task(2, "b.jpg", [], annotations=[])]
    dataset = read(put(tmp_path / "export.json", [*tasks, studio_task(3, "c.jpg", [])]))
    assert dataset.classes.names == ("ab"[chosen],) and [one.image.name for one in dataset.entries] == [
        "a.jpg",
        "c.jpg",
    ]
    assert (
        says(dataset, "1 task that nobody annotated") and says(dataset, "several annotations") and not dataset.nominal
    )
    out = rewritten(dataset, [], tmp_path / "out.json")
    assert [len(results_in(out, at)) for at in (chosen, 1 - chosen)] == [0, 1]


@pytest.mark.parametrize(
    ("address", "file"),
    [
        ("/data/upload/7/0a1b2c3d-my_cat_1.jpg", "my cat (1).jpg"),
        ("/data/upload/7/0a1b2c3d-cat.jpg", "0a1b2c3d-cat.jpg"),
        ("/data/local-files/?d=pets%5Cday/my%20cat.jpg", "day/my cat.jpg"),
        ("https://example.org/b/my%20cat.jpg?X-Signature=a/b.png", "my cat.jpg"),
        ("s3://bucket/pets/cat.jpg", "cat.jpg"),
    ],
)
def test_the_image_is_found_by_its_address(address, file, tmp_path):
    image = photo(tmp_path / "photos" / file)
    task = studio_task(1, "", [box("1", "a")], data={"title": "a cat", "picture": address})
    dataset = read(put(tmp_path / "export.json", [task]), tmp_path / "photos")
    assert dataset.entries[0].image.path == image and dataset.entries[0].image.name.endswith(file)
    assert causes(dataset) == []


def test_a_task_of_several_images_is_a_fault(tmp_path):
    tasks = [studio_task(1, "a.jpg", [box("1", "a")]), studio_task(2, "b.jpg", [box("2", "a") | {"item_index": 1}])]
    dataset = read(put(tmp_path / "export.json", tasks))
    assert len(dataset.entries) == 1 and "task 2: it has several images" in dataset.faults[0].detail
