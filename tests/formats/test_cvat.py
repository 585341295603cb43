"""CVAT for images 1.1."""

from xml.etree.ElementTree import parse

import numpy as np
import pytest

from lederr.structures import Region
from lederr.structures.masks import Crop, crop_of
from lederr.support.errors import InputError
from tests.formats.builders import causes, photo, put, read, says
from tests.formats.tool_builders import cvat_file, regions, rewritten

BOX = '<box label="car" xtl="20" ytl="30" xbr="60" ybr="40" {}/>'
MASK = '<mask label="car" rle="0, 2, 1, 1, 2" left="10" top="20" width="3" height="2"></mask>'


def load(root, *shapes, **options):
    return read(cvat_file(root, {'name="a.jpg"': shapes}), **options)


def written(path):
    return [(shape.tag, shape.attrib) for shape in parse(path).find("image")]


def test_a_rotated_box_turns_clockwise_about_its_centre(tmp_path):
    (label,) = regions(dataset := load(tmp_path, BOX.format('rotation="90.00"')))
    assert (dataset.task, label.outline) == ("instances", [[45, 15, 45, 55, 35, 55, 35, 15]])


@pytest.mark.parametrize("task", ["boxes", "instances"])
def test_a_moved_rotated_box_keeps_its_angle_and_fills_its_new_box(task, tmp_path):
    dataset = load(tmp_path, BOX.format('rotation="200.00"'), task=task)
    out = rewritten(dataset, [Region(1, (10, 10, 70, 46), place=0)], tmp_path / "out.xml")
    assert written(out)[0][1]["rotation"] == "200.00"
    assert regions(read(out))[0].box == pytest.approx((10, 10, 70, 46), abs=0.02)


def test_masks_and_ellipses_are_read_and_written_as_such(tmp_path):
    dataset = load(tmp_path, MASK, '<ellipse label="bus" cx="50" cy="40" rx="20" ry="10" rotation="90"/>')
    mask, ellipse = regions(dataset)
    assert crop_of(mask, (80, 100)).mask.tolist() == [[True, True], [True, False]] and ellipse.box == (40, 20, 60, 60)
    blob = Crop(5, 6, np.array([[0, 1, 1], [1, 1, 0]], bool)).region(1, (80, 100))
    changed = [ellipse.replace(box=(30, 10, 60, 60), outline=None), mask, blob]
    _, (tag, oval), (_, new) = written(rewritten(dataset, changed, tmp_path / "out.xml"))
    assert (tag, *(oval[key] for key in ("cx", "rx", "ry", "rotation"))) == (
        "ellipse",
        "45.00",
        "25.00",
        "15.00",
        "90.00",
    )
    assert [new[key] for key in ("rle", "left", "top", "width", "height")] == ["1, 4, 1", "5", "6", "3", "2"]


def test_a_box_that_gains_an_outline_keeps_its_attributes(tmp_path):
    box = '<box label="car" xtl="1" ytl="1" xbr="9" ybr="9" occluded="1"><attribute name="a">b</attribute></box>'
    dataset = load(tmp_path, box, '<polygon label="car" points="1,1;9,1;5,9"/>')
    first, second = regions(dataset)
    out = rewritten(dataset, [first.replace(outline=[[1, 1, 9, 1, 9, 9]]), second], tmp_path / "out.xml")
    assert written(out)[0] == ("polygon", {"label": "car", "occluded": "1", "points": "1.00,1.00;9.00,1.00;9.00,9.00"})
    assert parse(out).findtext("image/polygon/attribute") == "b"


def test_a_box_grouped_with_its_polygon_is_no_second_object(tmp_path):
    dataset = load(
        tmp_path, BOX.format('group_id="3"'), '<polygon label="car" points="20,30;60,30;40,40" group_id="3"/>'
    )
    (label,) = regions(dataset)
    (_, box), (_, polygon) = written(
        rewritten(dataset, [label.replace(box=(0, 0, 8, 4), outline=None)], tmp_path / "o")
    )
    assert (box["xbr"], polygon["points"]) == ("8.00", "0.00,0.00;8.00,0.00;4.00,4.00")


def test_what_has_no_area_stays_and_is_no_class(tmp_path):
    others = [
        '<tag label="bus"/>',
        "<!-- checked -->",
        '<skeleton label="person"><points label="1" points="1,2"/></skeleton>',
    ]
    dataset = load(tmp_path, *others, BOX.format(""), MASK.replace("0, 2", "9, 2"))
    assert dataset.classes.names == ("car",) and says(dataset, "tag (1), skeleton (1)")
    assert "a.jpg, shape 4: its run lengths" in dataset.faults[0].detail
    out = rewritten(dataset, [], tmp_path / "out.xml")
    assert out.read_text() == dataset.path.read_text().replace(f"\n    {BOX.format('')}", "")


@pytest.mark.parametrize("ending", [">\n  </image>", "/>"])
def test_an_empty_image_gets_its_first_label(ending, tmp_path):
    file = cvat_file(tmp_path, {'name="a.jpg"': [], 'name="b.jpg"': [BOX.format("")]})
    dataset = read(put(file, file.read_text().replace(">\n  </image>", ending, 1)))
    out = rewritten(dataset, [Region(0, (1, 2, 3, 4))], tmp_path / "out.xml")
    corners = 'xtl="1.00" ytl="2.00" xbr="3.00" ybr="4.00"'
    new = f'>\n    <box label="bus" source="manual" occluded="0" {corners} z_order="0">\n    </box>\n  </image>'
    assert out.read_text() == file.read_text().replace(ending + '\n  <image id="1"', new + '\n  <image id="1"')


def test_a_projects_subsets_may_repeat_a_name(tmp_path):
    frames = {f'name="a.jpg" subset="{subset}"': [BOX.format("")] for subset in ("Train", "Test")}
    files = [photo(tmp_path / "images" / subset / "a.jpg") for subset in ("Train", "Test")]
    dataset = read(cvat_file(tmp_path, frames))
    assert [entry.image.path for entry in dataset.entries] == files and causes(dataset) == []


def test_a_video_export_is_refused(tmp_path):
    track = '<annotations><version>1.1</version><track id="0" label="car"><box frame="0"/></track></annotations>'
    put(tmp_path / "annotations.xml", track)
    with pytest.raises(InputError, match=r'looks like "CVAT for video".*"CVAT for images 1\.1"'):
        read(tmp_path)
