"""KITTI's and DOTA's text files, and rotated boxes in VOC's."""

import pytest

from lederr.formats.checks import inspect_entries
from lederr.structures import Region
from lederr.support.errors import InputError
from tests.formats import builders as make
from tests.formats import tool_builders as tools
from tests.formats.builders import causes, put, read, says, scene
from tests.formats.tool_builders import labels_in, named, regions, rewritten

IN_3D = "1.65 1.67 3.64 -0.65 1.71 46.70 -1.59"


def test_kittis_dont_care_is_a_crowd_of_no_class(tmp_path):
    ignored = "DontCare -1 -1 -10 503.89 169.71 590.61 190.13 -1 -1 -1 -1000 -1000 -1000 -10\n"
    put(tmp_path / "in" / "a.txt", f"traffic light 0.00 0 -1.58 587.01 173.33 614.12 200.12 {IN_3D}\n{ignored}")
    put(tmp_path / "in" / "b.txt", "")
    dataset = read(tmp_path / "in")
    label, crowd = regions(dataset)
    assert dataset.classes.names == ("traffic light",) and inspect_entries(dataset.entries).labels == {0: 1}
    assert crowd.crowd and says(dataset, "2 images is unknown, so each counts as 615 × 201")
    out = rewritten(dataset, [crowd, label.replace(place=None)], tmp_path / "out")
    new = "traffic light 0 0 -10 587.01 173.33 614.12 200.12 -1 -1 -1 -1000 -1000 -1000 -10\n"
    assert (out / "a.txt").read_text() == ignored + new


def test_kitti_from_its_label_folder_or_one_file(tmp_path):
    folder = tools.kitti(tmp_path, scene()) / "training" / "label_2"
    put(folder / "img0.txt", (folder / "img0.txt").read_text() + "car 0 0 0 1 2 3\n")
    assert (
        labels_in(read(folder)) == named(scene()) and "is not a class and 14 numbers" in read(folder).faults[0].detail
    )
    assert [entry.image.path.name for entry in read(folder / "img1.txt").entries] == ["img1.png"]


@pytest.mark.parametrize("row", ["{} small-vehicle 0", "{} small-vehicle", "{}, small-vehicle, 0"])
def test_dota_keeps_four_corners_and_the_first_of_them(row, tmp_path):
    corners = (", " if "," in row else " ").join(["50", "30", "40", "40", "20", "20", "30", "-2"])
    put(tmp_path / "labelTxt" / "a.txt", row.format(corners))
    make.photo(tmp_path / "images" / "a.png")
    (label,) = regions(dataset := read(tmp_path / "labelTxt"))
    assert (label.outline, label.box, causes(dataset)) == ([[50, 30, 40, 40, 20, 20, 30, -2]], (20, 0, 50, 40), [])
    pentagon = label.replace(outline=[[20, 20, 30, 10, 50, 30, 40, 40, 30, 30]])
    out = rewritten(dataset, [pentagon, Region(0, (1, 2, 3, 4))], tmp_path / "out")
    assert [one.outline for one in regions(read(out))] == [
        [[50, 30, 40, 40, 20, 20, 30, 10]],
        [make.ring((1, 2, 3, 4))],
    ]
    assert all(line.endswith(row[2:]) for line in (out / "a.txt").read_text().splitlines())


def test_roboflows_oriented_export_is_dota_and_a_converted_one_is_yolo(tmp_path):
    settings = put(tools.dota(tmp_path, scene()) / "data.yaml", "train: ../train/images\nnames: [bus, car, person]\n")
    assert read(tmp_path).format == read(settings).format == "dota"
    put(tmp_path / "train" / "labels" / "img0.txt", make.yolo_rows(scene()["img0"]))
    assert read(tmp_path).format == read(settings).format == "yolo"


def test_two_versions_of_dotas_labels_are_refused(tmp_path):
    put(tools.dota(tmp_path, scene()) / "train" / "labelTxt-v1.5" / "img0.txt", "1 1 9 1 9 9 1 9 ship 0")
    with pytest.raises(InputError, match="several datasets"):
        read(tmp_path)


def test_rolabelimgs_rotated_box_is_audited_as_its_extent_and_keeps_its_angle(tmp_path):
    turned = "<robndbox><cx>40</cx><cy>35</cy><w>40</w><h>10</h><angle>1.570796</angle></robndbox>"
    put(
        tmp_path / "in" / "a.xml",
        make.voc_xml("a", []).replace("</ann", f"<object><name>x</name>{turned}</object></ann"),
    )
    (label,) = regions(dataset := read(tmp_path / "in"))
    assert label.box == (35, 15, 45, 55)
    out = rewritten(dataset, [label.replace(box=(10, 10, 30, 60))], tmp_path / "out")
    assert "<cx>20</cx><cy>35</cy><w>50</w><h>20</h><angle>1.570796</angle>" in (out / "a.xml").read_text()
