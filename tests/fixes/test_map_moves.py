"""A label map's `misplaced` fix paints two places: it clears the label, and fills the object beside it."""

import numpy as np
import pytest
from PIL import Image

import lederr
from lederr.structures import Finding, Kind
from lederr.structures.masks import Crop
from tests.fixes.audits import audit_with
from tests.review.harness import findings_in, write_verdicts

ROAD, CAR, PERSON = range(3)
SHAPE = 60, 100


def area(category, left, right):
    return Crop(left, 10, np.ones((40, right - left), bool)).region(category, SHAPE)


def save_map(root, *spans):
    values = np.full(SHAPE, ROAD, np.uint8)
    for category, left, right in spans:
        values[10:50, left:right] = category
    (root / "labels").mkdir(exist_ok=True)
    Image.fromarray(values).save(root / "labels/a.png")


def audit_of_a_move(root):
    """A car is labelled from 10 to 50, and stands from 40 to 60."""
    save_map(root, (CAR, 10, 50))
    (root / "classes.txt").write_text("road\ncar\nperson\n")
    move = Finding(Kind.MISPLACED, area(CAR, 10, 50), CAR, area(CAR, 40, 60), (area(ROAD, 10, 40), area(CAR, 40, 60)))
    return audit_with(root / "audit", root / "labels", lambda _: [move], classes=root / "classes.txt")


def fixed_row(folder):
    """At the label alone, at both, at the object alone, and beyond."""
    lederr.fix(folder, out=folder.parent / "fixed")
    return np.array(Image.open(folder.parent / "fixed/a.png"))[30, [20, 45, 59, 65]].tolist()


@pytest.mark.parametrize(
    ("rows", "expected"), [(slice(10, 50), [CAR, CAR, PERSON, ROAD]), (30, [ROAD, CAR, PERSON, ROAD])]
)
def test_a_move_never_paints_over_what_was_labelled_since(tmp_path, rows, expected):
    folder = audit_of_a_move(tmp_path)
    write_verdicts(folder, (findings_in(folder)[0]["key"], "ada", "accept"))
    values = np.array(Image.open(tmp_path / "labels/a.png"))
    values[rows, 52:60] = PERSON
    Image.fromarray(values).save(tmp_path / "labels/a.png")
    assert fixed_row(folder) == expected


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        ({"segmentation": area(CAR, 10, 70).outline}, [ROAD, CAR, CAR, CAR]),  # brushed further
        ({"class": "person"}, [ROAD, PERSON, PERSON, ROAD]),
        ({"class": "person", "bbox": [10, 10, 40, 40]}, [PERSON, PERSON, ROAD, ROAD]),  # on the label, as sampled
    ],
)
def test_an_edited_move_writes_what_the_page_showed(tmp_path, edit, expected):
    folder = audit_of_a_move(tmp_path)
    write_verdicts(folder, (findings_in(folder)[0]["key"], "ada", "accept", edit))
    assert fixed_row(folder) == expected
