"""What is drawn with the page's tools is what `fix` writes."""

import numpy as np
import pytest
from PIL import Image

import lederr
from lederr.structures import Finding, Kind, Region
from lederr.structures.masks import Crop, crop_of
from tests.fixes.audits import audit_with
from tests.fixes.test_merged import LEFT, Rounds, missing
from tests.formats.builders import FORMS, HEIGHT, WIDTH, put, read, ring
from tests.review.browsing import answer, corner, expect, expect_finding, opened, settle, slow_save, verdicts
from tests.review.harness import findings_in, read_json, serving
from tests.review.test_edits import CAR, PATH, ROAD, street

SHAPE, LABEL, SUGGESTED = (160, 160), (40, 40, 100, 100), (50, 50, 110, 110)


class Hand:
    """Moves the mouse in the image's pixels, which it works out from the handles on the `box` that is shown."""

    def __init__(self, page, box):
        settle(page)
        low, high = np.array(corner(page, "0,1")), np.array(corner(page))
        self.page, self.scale = page, (high - low) / np.subtract(box[2:], box[:2])
        self.origin = low - self.scale * box[:2]

    def at(self, point):
        return (self.origin + self.scale * point).tolist()

    def take(self, key):
        self.page.keyboard.press(key)
        expect(self.page.locator(f"#single .tools [data-tool][data-key={key}]")).to_have_attribute(
            "aria-pressed", "true"
        )

    def drag(self, *points):
        self.page.mouse.move(*self.at(points[0]))
        self.page.mouse.down()
        for point in points[1:]:
            self.page.mouse.move(*self.at(point))
        self.page.mouse.up()
        settle(self.page)

    def draw(self, name, *points):
        self.take("d")
        self.drag(*points)
        self.page.locator("#picker input").fill(name)
        self.page.keyboard.press("Enter")
        expect(self.page.locator("#single .hint")).to_be_empty()


@pytest.fixture
def square(tmp_path):
    """An audit of one polygon that is said to be misplaced, and then to have another class."""
    label = {"id": 1, "image_id": 1, "category_id": 0, "bbox": [40, 40, 60, 60], "segmentation": [ring(LABEL)]}
    images, names = [{"id": 1, "file_name": "a.png", "width": 160, "height": 160}], enumerate(["cat", "dog"])
    document = {"images": images, "annotations": [label], "categories": [{"id": at, "name": n} for at, n in names]}

    def findings_of(sample):
        [own] = sample.labels.regions
        return [Finding(Kind.MISPLACED, own, 0, Region(0, SUGGESTED)), Finding(Kind.WRONG_CLASS, own, 1, score=0.5)]

    return audit_with(tmp_path / "audit", put(tmp_path / "labels.json", document), findings_of)


def fixed_labels(folder):
    log = lederr.fix(folder, out=folder.parent / "fixed.json")
    assert log["not_applied"] == []
    return read(folder.parent / "fixed.json").entries[0].labels.load().regions


def test_points_are_dragged_added_and_deleted(browser, square):
    first, second = findings_in(square)
    with serving(square, "--reviewer", "ada") as server, opened(browser, server.url) as page:
        expect_finding(page, first)
        hand = Hand(page, SUGGESTED)
        page.keyboard.press("s")
        expect(page.locator("#question")).to_have_text("Keep cat as it is?")
        hand.take("v")
        hand.drag((40, 40), (30, 35))
        hand.drag((70, 100), (70, 115))
        hand.drag((100, 100), (90, 60))
        page.keyboard.press("z")
        settle(page)
        page.mouse.click(*hand.at((100, 40)), button="right")
        expect(page.locator("#question")).to_have_text("Reshape the label of this cat?")
        answer(page, "a", second)
        page.reload()
        expect_finding(page, second)
        answer(page, "ArrowLeft", first)
        expect(page.locator("#your-verdict")).to_have_text("Edited")
        expect(page.locator(".handle").first).to_be_hidden()
    [label] = fixed_labels(square)
    assert (label.id, label.outline) == (1, [pytest.approx([30, 35, 100, 100, 70, 115, 40, 100], abs=0.5)])
    assert label.box == pytest.approx((30, 35, 100, 115), abs=0.5)


def test_a_traced_outline_is_brushed_and_erased(browser, square):
    first, second = findings_in(square)
    with serving(square, "--reviewer", "ada") as server, opened(browser, server.url) as page:
        expect_finding(page, first)
        hand = Hand(page, SUGGESTED)
        hand.take("t")
        hand.drag((60, 60), (90, 60), (90, 90), (60, 90))
        hand.take("m")
        hand.drag((85, 75), (115, 75))
        hand.drag((75, 85), (75, 115))
        page.keyboard.press("z")
        hand.take("e")
        hand.drag((72, 72))
        hand.draw("dog", (60, 100), (75, 100), (75, 115))
        page.keyboard.press("z")  # the object, which came last
        answer(page, "ArrowRight", second)
        answer(page, "ArrowLeft", first)
        expect(page.locator("#your-verdict")).to_have_text("Not saved")
        hand.take("m")
        answer(page, "a", second)
        expect(page.locator("#single .hint")).to_be_empty()  # the next drag pans again
        hand = Hand(page, LABEL)
        hand.take("m")
        hand.drag((70, 70))  # it changes nothing, and its undo is not meant for the last verdict
        page.keyboard.press("z")
        settle(page)
    [label] = fixed_labels(square)
    mask = crop_of(label, SHAPE).whole(SHAPE)
    points = {(63, 63): True, (112, 75): True, (112, 85): False, (75, 110): False, (72, 72): False, (55, 55): False}
    assert {(x, y): mask[y, x] for x, y in points} == points


def test_a_label_map_is_painted_where_the_brush_went_and_keeps_what_was_erased(browser, tmp_path):
    folder = street(tmp_path)
    found = findings_in(folder)
    with (
        serving(folder, "--reviewer", "ada") as server,
        opened(browser, f"{server.url}?finding={found[1]['key']}") as page,
    ):
        expect_finding(page, found[1])
        hand = Hand(page, (60, 10, 90, 50))
        hand.take("e")
        hand.drag((62, 40), (88, 40))
        hand.take("m")
        hand.drag((85, 15), (100, 15))
        expect(page.locator("#question")).to_have_text("Paint the outlined pixels as road and path?")
        hand.draw("car", (94, 35), (104, 35), (104, 55), (94, 55))
        hand.draw("car", (62, 22), (70, 22), (70, 32), (62, 32))  # as labelled, but the fix would remove it
        answer(page, "a", found[2])
    assert lederr.fix(folder, out=tmp_path / "fixed")["not_applied"] == []
    fixed = np.array(Image.open(tmp_path / "fixed/a.png"))
    points = {
        (75, 15): PATH,
        (75, 30): ROAD,
        (75, 40): CAR,
        (98, 15): ROAD,
        (98, 5): PATH,
        (99, 52): CAR,
        (20, 20): CAR,
        (66, 27): CAR,
    }
    assert {(x, y): fixed[y, x] for x, y in points} == points
    Image.fromarray(fixed).save(tmp_path / "labels/a.png")
    assert [one["why"] for one in lederr.fix(folder, out=tmp_path / "again")["not_applied"]] == ["done"] * 3


def test_a_drawn_object_outlasts_a_rejection_beside_it_a_restart_and_a_later_audit(browser, tmp_path):
    case = Rounds(tmp_path, [])
    first, second = case.audit(lambda _: [missing(LEFT), missing([60, 5, 20, 20]).replace(score=0.1)]).findings
    with serving(case.folder, "--reviewer", "ada") as server, opened(browser, server.url, routed=True) as page:
        expect_finding(page, first)
        hand = Hand(page, (10, 10, 30, 30))
        hand.draw("dog", (40, 40), (60, 60))
        page.keyboard.press("z")
        expect(page.locator("#total")).to_have_text("of 2 judged")
        expect(page.locator("#undone")).to_have_text("Took back an object that you drew.")
        hand.take("d")
        hand.drag((40, 40), (60, 60))
        page.keyboard.type("rr")  # to the list of classes
        page.keyboard.press("Escape")
        page.keyboard.press("Escape")
        settle(page)
        assert verdicts(case.folder) == {}
        hand.take("d")
        hand.drag((31, 31), (11, 12))
        page.route("**/api/verdicts*", lambda route: route.abort(), times=1)
        page.evaluate("dispatchEvent(new Event('focus'))")  # a failure before its class is chosen
        expect(page.locator("#alert")).to_be_visible()
        page.keyboard.type("cat\n")
        expect(page.locator("#total")).to_have_text("of 3 judged")
        answer(page, "r", second)
    with serving(case.folder, "--reviewer", "ada") as server:
        with opened(browser, f"{server.url}?reviewer=bo") as page:
            expect(page.locator("#total")).to_have_text("of 2 judged")
            Hand(page, (10, 10, 30, 30)).draw("cat", (11, 12), (31, 31))
        with opened(browser, server.url) as page:
            expect_finding(page, second)
            page.keyboard.press("i")
            expect(page.locator(".tile .badge")).to_have_text(["Drawn", "Rejected", ""])
        assert "no longer has" not in server.stop()
    for _ in range(2):
        assert case.fix()[0] == [("cat", pytest.approx([11, 12, 20, 19], abs=0.3))]
        assert [one["drawn"] for one in case.log["changes"]] == [True]
        assert set(lederr.estimate(case.folder)["orphans"]) <= {first["key"]}
        case.audit(lambda _: [])
    case.path.write_text(case.out.read_text())
    assert case.audit(lambda _: []).summary["verdicts"]["done"] == 2


def test_a_stroke_that_comes_while_the_page_moves_on_lands_on_no_other_finding(browser, square):
    first, second = findings_in(square)
    with serving(square, "--reviewer", "ada") as server, opened(browser, server.url, routed=True) as page:
        expect_finding(page, first)
        hand = Hand(page, SUGGESTED)
        hand.take("m")
        with slow_save(page, "r"):
            page.mouse.click(*hand.at((115, 115)))
        expect_finding(page, second)
        settle(page)
        expect(page.locator("#your-verdict")).to_be_hidden()


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        ({"segmentation": [[1, 2, 3]]}, "three or more pairs"),
        ({"segmentation": []}, "covers no pixel"),
        ({"segmentation": [[500, 500, 600, 500, 600, 600]]}, "covers no pixel"),
        ({"segmentation": {"size": [160, 160], "counts": "1"}}, "do not add up"),
        ({"segmentation": {"size": [2, 2], "counts": "04"}}, "of size"),
        ({"segmentation": [ring(LABEL)], "bbox": [1, 1, 5, 5]}, "not both"),
    ],
)
def test_an_unusable_outline_is_refused_and_nothing_is_stored(square, edit, words):
    audit = lederr.Audit(square)
    with pytest.raises(lederr.InputError, match=words):
        audit.judge(audit.findings[0]["key"], "accept", reviewer="ada", edit=edit)
    assert verdicts(square) == {}


@pytest.mark.parametrize("form", [form for form, (_, task) in FORMS.items() if task != "boxes"])
def test_every_format_takes_a_brushed_mask_with_its_hole(form, tmp_path):
    (build, task), shape, box = FORMS[form], (HEIGHT, WIDTH), (10, 10, 40, 40)
    mask = np.zeros(shape, bool)
    mask[10:45, 10:50], mask[20:30, 20:30] = True, False

    def findings_of(sample):
        if task == "instances":
            return [
                Finding(Kind.MISPLACED, one, one.category, Region(0, (9, 9, 30, 30))) for one in tall(sample.labels)
            ]
        area = Crop(10, 10, np.ones((30, 30), bool)).region(int(sample.labels.class_map[15, 15]), shape)
        bus = int(sample.labels.class_map[15, 75])
        return [Finding(Kind.WRONG_CLASS, area, bus, paint=(area.replace(category=bus),))]

    def tall(labels):
        return [one for one in labels.regions if one.box[0] == 10 and one.box[3] > 30]

    labels = build(tmp_path / "data", {"a": [(0, (70, 10, 90, 30)), (1, box)]})
    audit = lederr.Audit(audit_with(tmp_path / "audit", labels, findings_of, task=task))
    audit.judge(audit.findings[0]["key"], "accept", reviewer="ada", edit={"segmentation": Crop(0, 0, mask).rle(shape)})
    fixed = read(lederr.fix(audit.path, out=tmp_path / "out")["corrected"]["path"], task=task).entries[0].labels.load()
    if task == "instances":
        written = crop_of(*tall(fixed), shape).whole(shape)
    else:
        written = fixed.class_map == fixed.class_map[15, 75]
    assert np.array_equal(written[:60, :60], mask[:60, :60])


def test_an_outline_follows_an_export_of_another_size(square):
    audit, path = lederr.Audit(square), square.parent / "labels.json"
    audit.judge(audit.findings[0]["key"], "accept", reviewer="ada", edit={"segmentation": [[30, 30, 90, 40, 50, 100]]})
    document = read_json(path)
    document["images"][0] |= {"width": 320, "height": 320}
    document["annotations"][0] |= {"bbox": [80, 80, 120, 120], "segmentation": [ring([2 * side for side in LABEL])]}
    put(path, document)
    assert [label.outline for label in fixed_labels(square)] == [[[60, 60, 180, 80, 100, 200]]]
