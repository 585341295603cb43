"""Masks as other tools leave them: smoothed, as arrays, among photos, and with their class lists."""

import numpy as np
import pytest
from PIL import Image, ImageFilter

import lederr
from lederr.formats import write_labels
from lederr.structures import VOID, Layer, Region
from lederr.support.errors import InputError
from tests.formats import builders as make
from tests.formats.builders import causes, put, read, says, scene
from tests.formats.test_masks import MAP, class_map
from tests.formats.tool_builders import labels_in, regions, rewritten

BINARY = Image.fromarray(np.uint8(255) * (MAP > 0))
PHOTO = (np.add.outer(np.arange(80), np.arange(100)) + np.random.default_rng(0).integers(0, 9, (80, 100))).astype(
    np.uint8
)


def repainted(dataset, new, out):
    return write_labels(dataset, [(dataset.entries[0], Layer(class_map=new))], out)


@pytest.mark.parametrize(
    "soft",
    [
        BINARY.filter(ImageFilter.GaussianBlur(1)),
        BINARY.resize((200, 160), Image.Resampling.BILINEAR),
        BINARY.resize((130, 97), Image.Resampling.LANCZOS).convert("RGB"),
    ],
)
def test_smoothed_masks_are_cut_at_the_middle_and_keep_their_other_pixels(soft, tmp_path):
    put(tmp_path / "in" / "a.png", soft)
    put(tmp_path / "in" / "b.png", 0 * MAP)
    dataset, shades = read(tmp_path / "in"), np.array(soft.convert("L"))
    assert dataset.classes.names == ("background", "foreground") and says(dataset, "cut at the middle")
    assert np.array_equal(class_map(dataset), shades >= 128) and causes(dataset) == []
    changed = class_map(dataset)
    changed[-3:], shades[-3:] = 1, 255
    assert np.array_equal(Image.open(repainted(dataset, changed, tmp_path / "out") / "a.png").convert("L"), shades)
    with pytest.raises(InputError, match="smoothed edges"):
        read(tmp_path / "in", task="instances")


def test_classes_spread_over_the_greys_are_not_taken_for_smoothing(tmp_path):
    put(tmp_path / "a.png", np.uint8([0, 60, 140, 200, 255])[np.where(np.arange(80)[:, None] > 70, 4, MAP)])
    assert read(tmp_path).classes.names == ("0", "60", "140", "200")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("labels.txt", "__ignore__\n_background_\nbus\ncar\nperson\n"),
        ("classes.txt", "0 background\n1 bus\n2 car\n3 person"),
        ("classes.txt", "id,name\n3,person\n1,bus\n2,car\n0,background"),
        ("labelmap.txt", "background: 0\nbus: 1\ncar: 2\nperson: 3"),
        ("label_names.txt", "_background_\nbus\ncar\nperson"),
    ],
)
@pytest.mark.parametrize("folder", ["drawn", "masks/train"])
def test_a_class_list_above_the_masks_is_found_and_numbers_its_names(folder, name, text, tmp_path):
    put(tmp_path / "in" / name, text)
    dataset = read(put(tmp_path / "in" / folder / "a.png", MAP).parent)
    assert dataset.classes.names[1:] == tuple(make.NAMES) and np.array_equal(class_map(dataset), MAP)
    assert read(write_labels(dataset, [], tmp_path / "out" / "fixed")).classes == dataset.classes


@pytest.mark.parametrize(
    "names", [["20 km/h", "30 km/h"], ["1 euro", "2 euro"], ["1 star", "2 stars"], ["class 1", "class 2"]]
)
def test_a_number_in_a_name_stays(names, tmp_path):
    put(tmp_path / "classes.txt", "\n".join(names))
    assert read(put(tmp_path / "a.png", MAP % 2).parent).classes.names == tuple(names)


@pytest.mark.parametrize("task", [None, "instances"])
@pytest.mark.parametrize("pixels", [PHOTO, np.dstack([PHOTO, PHOTO[::-1], PHOTO]), PHOTO.astype(np.uint16) * 99])
def test_photos_are_never_masks(pixels, task, tmp_path):
    put(tmp_path / "scans" / "a.png", pixels)
    with pytest.raises(InputError, match=r"holds photos, such as a\.png"):
        read(tmp_path, task=task)
    put(tmp_path / "truth" / "a.png", MAP)
    (entry,) = read(tmp_path, task=task).entries
    assert (entry.labels.path.parent.name, entry.image.path.parent.name) == ("truth", "scans")


def test_one_dark_photo_does_not_make_its_folder_masks(tmp_path):
    for name, pixels in (("a", PHOTO // 20), ("b", PHOTO), ("c", PHOTO)):
        put(tmp_path / f"{name}.png", pixels)
    with pytest.raises(InputError, match="holds photos"):
        read(tmp_path)


def test_arrays_are_masks_and_are_written_in_their_own_type(tmp_path):
    values = MAP.astype(np.int32)
    values[0] = -1
    np.save(put(tmp_path / "in" / "SegmentationClass" / "a.npy", b""), values)
    np.save(tmp_path / "in" / "SegmentationClass" / "pickled.npy", {"masks": values})
    make.photo(tmp_path / "in" / "JPEGImages" / "a.jpg")
    dataset = read(tmp_path / "in")
    assert np.array_equal(class_map(dataset), values) and dataset.classes.names == ("0", "1", "2", "3")
    assert dataset.entries[0].image.name == "a.jpg" and causes(dataset) == ["unreadable file"]
    written = np.load(repainted(dataset, class_map(dataset)[::-1], tmp_path / "out") / "SegmentationClass" / "a.npy")
    assert written.dtype == np.int32 and np.array_equal(written, values[::-1])


@pytest.mark.parametrize("arrays", ["SegmentationClass", "SegmentationClassNpy"])
def test_a_fix_reaches_both_of_labelmes_copies(arrays, tmp_path):
    put(tmp_path / "in" / "class_names.txt", "_background_\nbus\ncar\nperson")
    put(tmp_path / "in" / "SegmentationClass" / "a.png", make.paletted(MAP))
    np.save(put(tmp_path / "in" / arrays / "a.npy", b""), MAP.astype(np.int32))
    changed = class_map(dataset := read(tmp_path / "in"))
    changed[0], changed[1] = 2, VOID
    assert np.array_equal(np.load(repainted(dataset, changed, tmp_path / "out") / arrays / "a.npy"), changed)


def test_kittis_instances_hold_the_class_in_the_high_byte(tmp_path):
    labels = scene()["img0"]
    values = make.painted(labels, lambda own, n: 256 * make.CITYSCAPES_IDS[own] + n, 256 * 7, np.uint16)
    values[-5:, :20] = 256 * 26
    put(tmp_path / "in" / "instance" / "a.png", values)
    put(tmp_path / "in" / "image_2" / "a.png", PHOTO)
    dataset = read(tmp_path / "in", task="instances")
    drawn = [("car", (0, 75, 20, 80)), *((make.NAMES[own], box) for own, box in labels)]
    assert labels_in(dataset) == {"a": sorted(drawn)} and causes(dataset) == [] and dataset.entries[0].image.path
    assert [one.box for one in regions(dataset) if one.crowd] == [drawn[0][1]]
    out = rewritten(dataset, [*regions(dataset), Region(0, (40, 65, 50, 75))], tmp_path / "out")
    new = np.array(Image.open(out / "instance" / "a.png"))
    assert set(new[new != values] // 256) == {24} and np.count_nonzero(new != values) == 100


@pytest.mark.parametrize("each", [2, 3])
@pytest.mark.parametrize("ending", ["", " 0.91"])
@pytest.mark.parametrize("count", [2, 4, 17])
def test_yolo_keypoints_without_kpt_shape_are_never_polygons(each, ending, count, tmp_path):
    rng = np.random.default_rng(count)
    for stem, labels in scene().items():
        rows = []
        for row, (_, box) in zip(make.yolo_rows(labels).splitlines(), labels, strict=True):
            points = np.column_stack([rng.uniform(box[:2], box[2:], (count, 2)) / (100, 80), rng.random(count)])
            rows.append(f"{row} {' '.join(f'{number:.4f}' for number in points[:, :each].flat)}{ending}\n")
        make.photo(tmp_path / f"{stem}.jpg")
        put(tmp_path / f"{stem}.txt", "".join(rows))
    dataset = read(tmp_path)
    assert (dataset.task, make.objects(dataset)) == ("boxes", scene()) and says(dataset, "keypoints")


def test_masks_that_the_task_names_are_read_though_a_tools_file_lies_among_them(tmp_path):
    put(tmp_path / "a.png", MAP)
    (tmp_path / "boxes.csv").write_text("filename,class,xmin,ymin,xmax,ymax\na.png,cat,5,5,20,20\n")
    assert read(tmp_path, task="semantic").format == "label_maps"
    put(tmp_path / "a.png", PHOTO)
    with pytest.raises(InputError, match="CSV labels serve"):
        read(tmp_path, task="semantic")


def test_an_audit_keeps_its_format_when_a_tools_file_joins_its_masks(tmp_path):
    put(tmp_path / "masks/a.png", MAP)
    lederr.audit(tmp_path / "masks", task="instances", reference="none", out=tmp_path / "audit")
    put(tmp_path / "masks/boxes.csv", "filename,class,xmin,ymin,xmax,ymax\na.png,cat,5,5,20,20\n")
    lederr.fix(tmp_path / "audit", out=tmp_path / "fixed")
    assert (tmp_path / "fixed/a.png").read_bytes() == (tmp_path / "masks/a.png").read_bytes()
