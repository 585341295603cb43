"""Fields that repeat a label's class or size follow a fix. Others that only look like them stay."""

import json

import pytest

import lederr
from lederr.structures import Finding, Kind, Region
from tests.fixes.audits import audit_with
from tests.formats.builders import put, read


def fixed(labels, category=1, **options):
    """The first label gets a class and a box, and one more of that class is added."""

    def findings(sample):
        moved = Finding(Kind.WRONG_CLASS, sample.labels.regions[0], category, Region(category, (2, 3, 40, 20)))
        return [moved, Finding(Kind.MISSING, Region(category, (41, 2, 50, 20)), category)]

    folder = audit_with(labels.with_name("audit"), labels, findings, **options)
    lederr.fix(folder, out=(out := labels.with_stem("fixed")), min_score=0)
    return out.read_text()


@pytest.mark.parametrize(("category", "spelled"), [(1, "dog,7"), (2, "fox,")])
def test_in_a_table(tmp_path, category, spelled):
    header = "image_id,class_name,class_id,x_min,y_min,x_max,y_max,width,height,area,label"
    rows = [
        "a.png,cat,4,5,5,25,15,20,10,200,x",
        "a.png,dog,7,30,30,60,70,30,40,1200,y",
        "a.png,cat,4,2,40,9,50,7,10,70,y",
    ]
    labels, classes = put(tmp_path / "a.csv", "\n".join([header, *rows])), put(tmp_path / "names.txt", "cat\ndog\nfox")
    assert read(labels).faults == []
    first, last = f"a.png,{spelled},2,3,40,20,38,17,646,x", f"a.png,{spelled},41,2,50,20,9,18,162,y"
    assert fixed(labels, category, classes=classes).splitlines() == [header, first, *rows[1:], last]


@pytest.mark.parametrize("box", ["0,0,90,80", "0,30,90,50"])
def test_a_box_that_spans_its_image_leaves_the_size_to_the_image(tmp_path, box):
    labels = put(tmp_path / "a.csv", f"filename,width,height,class,xmin,ymin,xmax,ymax\na.png,90,80,cat,{box}\n")
    assert fixed(labels, 0).splitlines()[1] == "a.png,90,80,cat,2,3,40,20"


def test_in_hugging_faces_rows(tmp_path):
    objects = {"bbox": [[5, 5, 20, 10], [30, 30, 20, 20]], "category": ["cat", "dog"], "category_id": [0, 1]}
    row = {"file_name": "a.png", "width": 160, "height": 80, "objects": objects}
    objects = json.loads(fixed(put(tmp_path / "metadata.jsonl", json.dumps(row))))["objects"]
    assert (objects["category"], objects["category_id"]) == (["dog"] * 3, [1] * 3)
