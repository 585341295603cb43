"""What the page shows of an edit or a fix is what is stored, and what `fix` writes."""

import numpy as np
import pytest
from PIL import Image

import lederr
from lederr.structures import Finding, Kind
from lederr.structures.masks import Crop
from tests.fixes.audits import audit_with
from tests.fixes.test_map_moves import audit_of_a_move, fixed_row
from tests.review.browsing import (
    answer,
    choose_class,
    corner,
    drag_corner,
    expect,
    expect_finding,
    opened,
    settle,
    standing,
    verdicts,
)
from tests.review.harness import findings_in, serving

ROAD, PATH, CAR = range(3)


def flipped(review):
    """The first two findings of a wrong class, and the class that the first does not name."""
    one, following, *_ = (one for one in review.found if one["kind"] == "wrong_class")
    return one, following, min({"ball", "crate", "cone"} - {one["given"], one["suggested"]})


def test_undo_takes_back_an_edit_step_by_step_before_any_verdict(browser, review):
    finding, following, third = flipped(review)
    with opened(browser, f"{review.url}?kind=wrong_class") as page:
        expect_finding(page, finding)
        answer(page, "r", following)
        answer(page, "ArrowLeft", finding)
        choose_class(page, third)
        before = corner(page)
        drag_corner(page, -20, -20)
        page.keyboard.press("Control+z")
        settle(page)
        assert verdicts(review.folder) == {finding["key"]: "reject"}
        assert corner(page) == pytest.approx(before, abs=1)
        expect(page.locator(".side .name").last).to_have_text(third)
        page.keyboard.press("z")
        expect(page.locator(".side .name").last).to_have_text(finding["suggested"])
        page.keyboard.press("Control+Shift+z")
        expect(page.locator("#your-verdict")).to_have_text("Rejected")
        page.keyboard.press("z")
        expect(page.locator("#your-verdict")).to_be_hidden()


def test_the_heading_the_badge_and_the_grid_follow_an_edit(browser, review):
    finding, following, third = flipped(review)
    with opened(browser, f"{review.url}?kind=wrong_class") as page:
        badge, question = page.locator("#your-verdict"), page.locator("#question")
        expect_finding(page, finding)
        choose_class(page, finding["given"])
        expect(question).to_have_text(f"Keep {finding['given']} as it is?")
        choose_class(page, third)
        expect(question).to_have_text(f"Change {finding['given']} to {third}?")
        answer(page, "a", following)
        answer(page, "ArrowLeft", finding)
        expect(badge).to_have_text("Edited")

        drag_corner(page, -20, -20)
        expect(question).to_have_text(f"Change {finding['given']} to {third}, and move it?")
        expect(badge).to_have_text("Not saved")
        expect(page.locator("#verdicts [aria-pressed=true]")).to_have_count(0)
        for state, name in (("Edited", third), ("Not saved", finding["suggested"])):
            page.keyboard.press("Escape")
            expect(badge).to_have_text(state)
            expect(page.locator(".side .name").last).to_have_text(name)

        page.keyboard.press("g")
        expect(page.locator(".tile.cursor")).to_contain_text(f"{finding['given']} → {third}")
        page.keyboard.type(" a")
        settle(page)
    assert standing(review.folder)[finding["key"]].edit.category == third


def street(root):
    """Three cars that are not there, each across road and path, and one that is missing there."""
    shape = (60, 200)

    def area(category, left, top=10, height=40):
        return Crop(left, top, np.ones((height, 30), bool)).region(category, shape)

    def removal(left):
        paint = area(ROAD, left, 25, 25), area(PATH, left, 10, 15)
        return Finding(Kind.SPURIOUS, area(CAR, left), ROAD, paint=paint, score=1 - left / 200)

    values = np.full(shape, ROAD, np.uint8)
    values[:25] = PATH
    for left in (10, 60, 110):
        values[10:50, left : left + 30] = CAR
    (root / "labels").mkdir()
    Image.fromarray(values).save(root / "labels/a.png")
    (root / "classes.txt").write_text("road\npath\ncar\n")
    findings = [*map(removal, (10, 60, 110)), Finding(Kind.MISSING, area(CAR, 160), CAR, None, (area(CAR, 160),), 0.1)]
    return audit_with(root / "audit", root / "labels", lambda _: findings, classes=root / "classes.txt")


def test_a_label_map_gets_the_classes_that_the_page_names(browser, tmp_path):
    folder = street(tmp_path)
    found = findings_in(folder)
    with serving(folder, "--reviewer", "ada") as server, opened(browser, server.url) as page:
        question = page.locator("#question")
        expect(question).to_have_text("Change car to road and path?")
        answer(page, "a", found[1])
        choose_class(page, "road")  # the commonest, which is what the finding calls suggested
        expect(question).to_have_text("Change car to road?")
        answer(page, "a", found[2])
        drag_corner(page, 40, (corner(page, "2,1")[1] - corner(page)[1]) * 0.75)
        expect(question).to_have_text("Change a part of car to path?")
        answer(page, "a", found[3])
        expect(question).to_have_text("Add a label for this car?")
        answer(page, "z", found[2])
        choose_class(page, "car")
        drag_corner(page, -20, -20)
        expect(page.locator("#reason")).to_contain_text("changes no pixel")
        answer(page, "a", found[3])
        assert verdicts(folder)[found[2]["key"]] == "reject"
    lederr.fix(folder, out=tmp_path / "fixed")
    fixed = np.array(Image.open(tmp_path / "fixed/a.png"))
    assert [fixed[[15, 40], left].tolist() for left in (20, 70, 120)] == [[PATH, ROAD], [ROAD, ROAD], [CAR, CAR]]


def test_a_move_in_a_label_map_is_asked_as_one_and_outlasts_naming_its_class(browser, tmp_path):
    folder = audit_of_a_move(tmp_path)
    with serving(folder, "--reviewer", "ada") as server, opened(browser, server.url) as page:
        expect(page.locator("#question")).to_have_text("Move the label of this car?")
        expect(page.locator(".handle").first).to_be_hidden()  # a box would keep the old label
        for name in ("person", "car"):
            page.keyboard.press("c")
            page.locator("#picker input").fill(name)
            page.keyboard.press("Enter")
            expect(page.locator(".side .name").last).to_have_text(f"road and {name}")
        expect(page.locator("#question")).to_have_text("Move the label of this car?")
        page.keyboard.press("a")
        settle(page)
        assert list(verdicts(folder).values()) == ["accept"]
    assert fixed_row(folder) == [0, 1, 1, 0]
