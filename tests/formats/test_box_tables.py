"""CSV files of boxes."""

import numpy as np
import pytest

from lederr.formats import is_left_out
from lederr.structures import Region
from lederr.support.errors import InputError
from tests.formats import tool_builders as tools
from tests.formats.builders import causes, photo, put, read, says, scene
from tests.formats.tool_builders import labels_in, named, regions, rewritten

HEADER = "filename,class,xmin,ymin,xmax,ymax\n"


def load(root, text, **options):
    photo(root / "a.jpg")
    return read(put(root / "boxes.csv", text), **options)


@pytest.mark.parametrize(
    ("text", "moved"),
    [
        ("sep=;\nFile Name;Label;X min;Y min;X max;Y max\n\na.jpg;cat;10,5;20;30;40\n;;;;;\n", "10,5;20;30;44,25"),
        ('Boxes of May,,\n\nimage\tymin\txmin\tymax\txmax\tclass\n"a.jpg"\t"20"\t10.5\t"40"\t30\tcat', '"44.25"\t30'),
        (",image_id,label,left,top,width,height\n0, a, cat, 10.5, 20, 19.5, 20\n", ", 19.5, 24.25"),
        ("label_name,bbox_x,bbox_y,bbox_width,bbox_height,image_name\ncat,10.5,20,19.5,20,a.jpg\n", "19.5,24.25,"),
        ("file,name,x_center,y_center,w,h\na.jpg,cat,0.2025,0.375,0.195,0.25\n", "0.2025,0.401562,0.195,0.303125"),
        ('image_id,width,height,bbox,class\na,100,80,"[10.5, 20.0, 19.5, 20.0]",cat\n', '"[10.5, 20, 19.5, 24.25]"'),
        ("filename,class,x1,y1,x2,y2\r\na.jpg,cat,1.05E+01,20.0,30.0,40.0\r\n", "1.05E+01,20.0,30.0,44.25\r\n"),
    ],
)
def test_columns_by_their_usual_names_are_read_and_written_in_their_own_manner(text, moved, tmp_path):
    dataset = load(tmp_path, text)
    assert (labels_in(dataset), causes(dataset)) == ({"a": [("cat", (10.5, 20, 30, 40))]}, [])
    out = rewritten(dataset, [regions(dataset)[0].replace(box=(10.5, 20, 30, 44.25))], tmp_path / "out.csv")
    assert moved in out.read_bytes().decode() and regions(read(out))[0].box == (10.5, 20, 30, 44.25)


@pytest.mark.parametrize(
    "text",
    [
        "file,class,x1,y1,x2,y2,x3,y3,x4,y4\na.jpg,cat,45,15,45,55,35,55,35,15\n",
        "file,class,cx,cy,w,h,angle\na.jpg,cat,40,35,40,10,90\n",
        f"file,class,cx,cy,w,h,angle\na.jpg,cat,40,35,40,10,{np.pi / 2}\n",
    ],
)
def test_rotated_boxes(text, tmp_path):
    (label,) = regions(dataset := load(tmp_path, text))
    assert label.outline == [[45, 15, 45, 55, 35, 55, 35, 15]]
    out = rewritten(dataset, [label.replace(box=(5, 5, 15, 45), outline=None)], tmp_path / "out.csv")
    assert regions(read(out))[0].outline == [[15, 5, 15, 45, 5, 45, 5, 5]]


def test_bad_rows_are_faults_that_name_their_line_and_stay(tmp_path):
    bad = (
        'a.jpg,"two\nlines",1,1,x,9\na.jpg,cat,60,60,50,50\n,cat,1,1,9,9\na.jpg,cat, black,1,1,9,9\na.jpg,,70,1,90,9\n'
    )
    dataset = load(tmp_path, f"{HEADER}a.jpg,cat,1,1,9,9\n{bad}{HEADER}")
    assert sorted(fault.detail[:6] for fault in dataset.faults) == ["line 3", "line 5", "line 6", "line 7", "line 8"]
    assert is_left_out(dataset.entries[0], Region(0, (50, 50, 60, 60)))
    assert rewritten(dataset, [], tmp_path / "out.csv").read_text() == HEADER + bad + HEADER


def test_a_number_that_may_be_thousands_is_read_by_the_others_or_is_a_fault(tmp_path):
    header = HEADER.replace(",", ";")
    assert (
        "decimals or thousands"
        in read(put(tmp_path / "a.csv", f"{header}a;x;1;1;9;9\na;x;1;1;1.200;9")).faults[0].detail
    )
    assert regions(read(put(tmp_path / "a.csv", f"{header}a;x;1,5;1,125;1.200;9")))[0].box == (1.5, 1.125, 1200, 9)


@pytest.mark.parametrize("grouped", ['a,x,1,1,"1,200","2,400"', "a;x;1;1;1.200;2.400"])
def test_grouped_whole_numbers_are_not_taken_for_decimals(grouped, tmp_path):
    header = HEADER.replace(",", grouped[1])
    with pytest.raises(InputError, match="decimals or thousands"):
        read(put(tmp_path / "a.csv", header + grouped))
    assert regions(read(put(tmp_path / "a.csv", f"{HEADER}a,x,1,1,1\xa0200,9")))[0].box == (1, 1, 1200, 9)


def test_titles_and_totals_are_no_images(tmp_path):
    dataset = load(tmp_path, "Boxes,,,,,,\n\na.jpg,n/a,1,9,9,cat,\na.jpg,1,1,9,9,cat,\nTotal,1,2,18,18,,\nend\n")
    assert labels_in(dataset) == {"a": [("cat", (1, 1, 9, 9))]}
    assert sorted(fault.detail[:6] for fault in dataset.faults) == ["line 3", "line 5"]


def test_five_numbers_without_a_header_are_refused_as_the_class_may_be_first_or_last(tmp_path):
    with pytest.raises(InputError, match="its first row"):
        load(tmp_path, "a.jpg,0,10,20,30,40\n")


def test_a_stray_quote_does_not_swallow_rows(tmp_path):
    with pytest.raises(InputError, match="line 2 is not valid CSV"):
        load(tmp_path, f'{HEADER}a.jpg,"cat,1,1,9,9\na.jpg,cat,2,2,9,9\n')


def test_a_new_row_follows_its_image_and_fills_the_other_columns(tmp_path):
    header = "id,filename,split,class,xmin,ymin,xmax,ymax,occluded,note\n"
    rows = ["1,a.jpg,val,x,1,1,9,9,1,dim\n", "2,a.jpg,val,x,2,2,9,9,1,far\n", "3,b.jpg,train,x,1,1,9,9,0,\n"]
    dataset = load(tmp_path, "".join([header, *rows]))
    out = rewritten(dataset, [*regions(dataset), Region(0, (3.2, 4, 5, 6))], tmp_path / "out.csv")
    assert out.read_text() == "".join([header, *rows[:2], "4,a.jpg,val,x,3,4,5,6,0,\n", rows[2]])


def test_a_spoilt_first_row_decides_neither_the_size_nor_a_new_row(tmp_path):
    rows = "a.jpg,100,2,x,1,1,9,9,stray\n" + "a.jpg,100,80,x,1,1,9,9\n" * 2
    dataset = load(tmp_path, f"filename,width,height,class,xmin,ymin,xmax,ymax\n{rows}")
    assert dataset.entries[0].image.shape == (80, 100) and "line 2: 100 × 2 pixels" in dataset.faults[0].detail
    out = rewritten(dataset, [*regions(dataset), Region(0, (3, 4, 5, 6))], tmp_path / "out.csv")
    assert out.read_text().endswith(f"{rows}a.jpg,100,80,x,3,4,5,6\n")


def test_a_row_without_a_box_lists_an_image_without_objects(tmp_path):
    text = "b.jpg,,,,,\na.jpg,1,1,9,9,cat\n"
    dataset = load(tmp_path, text)
    assert labels_in(dataset) == {"b": [], "a": [("cat", (1, 1, 9, 9))]}
    added = rewritten(dataset, [Region(0, (2, 2, 8, 8))], tmp_path / "added.csv")
    assert added.read_text() == text.replace(",,,,,", ",2,2,8,8,cat")
    assert rewritten(dataset, [], tmp_path / "removed.csv", at=1).read_text() == "b.jpg,,,,,\na.jpg,,,,,\n"


def test_an_image_without_a_row_has_no_objects_only_in_roboflows_export(tmp_path):
    tools.roboflow_csv(tmp_path / "roboflow", scene())
    photo(tmp_path / "roboflow" / "valid" / "null.jpg")
    dataset = read(tmp_path / "roboflow")
    assert labels_in(dataset) == named(scene()) | {"null": []}
    out = rewritten(dataset, [Region(0, (2, 2, 8, 8))], tmp_path / "out", at=3)
    assert labels_in(read(out))["null"] == [("bus", (2, 2, 8, 8))]
    labels = tools.tensorflow_csv(tmp_path / "plain", scene())
    photo(tmp_path / "plain" / "images" / "of_another_split.jpg")
    assert labels_in(read(labels)) == named(scene()) and says(read(labels), "1 image without a row")


def test_two_tables_of_the_same_images_are_refused(tmp_path):
    tools.tensorflow_csv(tmp_path, scene(), "new.csv")
    tools.tensorflow_csv(tmp_path, scene(), "old.csv")
    with pytest.raises(InputError, match=r"several datasets \(new\.csv, old\.csv\)"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("label_map.pbtxt", 'item {\n id: 3\n name: \'cat\'\n}\nitem { name: "/m/1" id: 7 display_name: "dog" }'),
        ("classes.csv", "dog,7\ncat,3\n"),
    ],
)
def test_class_ids_are_named_by_a_list_and_written_as_ids(name, content, tmp_path):
    put(tmp_path / name, content)
    dataset = load(tmp_path, f"{HEADER}a.jpg,3,1,1,9,9\na.jpg,5,2,2,9,9\n")
    assert (dataset.classes.names, causes(dataset)) == (("cat", "dog"), ["unknown class"])
    assert "a.jpg,7,1,1" in rewritten(dataset, [regions(dataset)[0].replace(category=1)], tmp_path / "out").read_text()


def test_open_images_groups_are_crowds_and_absent_images_are_left_out(tmp_path):
    labels = tools.open_images(tmp_path, scene())
    put(labels, labels.read_text().replace(",1,0\n", ",1,1\n", 1))
    (tmp_path / "images" / "test" / "img1.jpg").unlink()
    dataset = read(labels)
    assert [one.crowd for one in regions(dataset)][:2] == [True, False] and dataset.classes.ids == tuple(tools.CODES)
    assert (list(labels_in(dataset)), causes(dataset)) == (["img0", "img2"], ["missing image"])
