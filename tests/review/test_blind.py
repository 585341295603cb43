"""In blind mode, nothing tells the label from its fix."""

import json

from lederr.structures import Finding, Kind, Region
from tests.fixes.audits import audit_with
from tests.fixes.test_map_moves import audit_of_a_move
from tests.review.browsing import answer, expect, expect_finding, opened
from tests.review.harness import findings_in, serving
from tests.review.test_edits import street


def asked(page, path):
    return page.evaluate("async path => (await fetch(`/api/${path}`)).json()", path)


def triangles(root):
    """Outlined labels, with one to remove, one to add as a bare box, and one to replace by another outline."""

    def ring(left, top=10):
        return [[left, top, left + 20.5, top, left, top + 20.5]]

    def findings(sample):
        first, second = sample.labels.regions
        return [
            Finding(Kind.SPURIOUS, first, score=0.9),
            Finding(Kind.MISSING, Region(0, (70, 10, 90, 30)), 0, score=0.8),
            Finding(Kind.MISPLACED, second, 0, Region(0, (40, 20, 60.5, 40.5), ring(40, 20)), score=0.7),
        ]

    labels = [
        {"id": left, "image_id": 1, "category_id": 1, "bbox": [left, 10, 20.5, 20.5], "segmentation": ring(left)}
        for left in (10, 40)
    ]
    images = [{"id": 1, "file_name": "a.png", "width": 100, "height": 60}]
    coco = {"images": images, "annotations": labels, "categories": [{"id": 1, "name": "sail"}]}
    (root / "labels.json").write_text(json.dumps(coco))
    return audit_with(root / "audit", root / "labels.json", findings)


def test_no_count_filter_or_manner_of_drawing_gives_a_side_away(browser, tmp_path):
    folder = triangles(tmp_path)
    found = findings_in(folder)
    with serving(folder, "--reviewer", "ada", "--blind") as server, opened(browser, server.url) as page:
        expect_finding(page, found[0])
        frames = []
        for key in "fj":
            answer(page, key, found[1])
            frames.append((page.inner_text("aside"), page.inner_html("#bar"), page.inner_html("#trend")))
            assert [mark["accepted"] for mark in asked(page, "verdicts?reviewer=ada")["marks"]] == [None]
            answer(page, "z", found[0])
        assert frames[0] == frames[1]
        assert "Score" not in page.inner_text("header")
        assert len(asked(page, "queue?min_score=0.85&kind=missing")["keys"]) == len(found)
        cards = [asked(page, f"cards/{one['key']}?reviewer=ada") for one in found]
        outlined = [[side["path"] is not None for side in card["sides"]] for card in cards]
        assert outlined == [[False, False], [False, False], [True, True]]
        expect(page.locator(".handle").first).to_be_visible()
        for finding in found[1:]:
            answer(page, "ArrowRight", finding)
        expect(page.locator(".handle").first).to_be_hidden()  # a box would stretch the fix's outline, on either side


def test_both_sides_of_a_label_map_name_all_their_classes(browser, tmp_path):
    folder = street(tmp_path)
    found = findings_in(folder)
    with serving(folder, "--reviewer", "ada", "--blind") as server, opened(browser, server.url) as page:
        for finding in (found[0], found[-1]):  # a car to remove, and one to add
            page.goto(f"{server.url}?finding={finding['key']}")
            expect_finding(page, finding)
            assert sorted(page.locator(".side .name").all_inner_texts()) == ["car", "road and path"]
            expect(page.locator(".handle").first).to_be_hidden()


def test_both_sides_of_a_move_in_a_label_map_show_the_one_class(browser, tmp_path):
    folder = audit_of_a_move(tmp_path)
    with serving(folder, "--reviewer", "ada", "--blind") as server, opened(browser, server.url) as page:
        expect(page.locator(".side .name")).to_have_text(["car", "car"])
