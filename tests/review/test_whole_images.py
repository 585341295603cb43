"""The page on labels of whole images."""

import io

import numpy as np
import pytest
from PIL import Image

import lederr
from lederr.config import load_config
from lederr.review.page import Page
from lederr.review.scenery import Scenery
from lederr.review.settings import ReviewSettings
from tests.classes.sets import NAMES, Rounds, labels_in, picture, written
from tests.formats.whole_builders import saved, softened
from tests.review.browsing import COLOURS_ON_CANVAS, choose_class, expect, opened, settle
from tests.review.harness import serving


def add_class(page, name):
    page.keyboard.press("d")
    page.locator("#picker input").fill(name)
    page.keyboard.press("Enter")
    settle(page)


def test_classes_are_judged_changed_and_added_on_the_bare_picture(browser, tmp_path):
    case = Rounds(tmp_path, written(tmp_path, "tree", [["0", "1"], ["0"], *([name] for name in NAMES)]))
    case.audit((0, "0", "2"), (1, None, "3"), (2, "0", None))
    with serving(case.folder, "--reviewer", "ada") as server, opened(browser, server.url) as page:
        expect(page.locator("#classes .chip")).to_have_text(["0", "1"])
        canvas = page.locator("#portrait canvas").first
        assert canvas.bounding_box()["height"] == 80  # ten times its own
        assert canvas.evaluate(COLOURS_ON_CANVAS)["count"] > 100
        assert not page.locator(".handle:visible, [data-tool]:visible").count()
        choose_class(page, "1")
        expect(page.locator("#reason")).to_contain_text("gets it only once")
        page.keyboard.press("a")
        expect(page.locator("#question")).to_have_text("Add the class 3 to this image?")
        add_class(page, "0")
        expect(page.locator("#alert")).to_contain_text("has the class 0 already")
        add_class(page, "1")
        page.keyboard.press("z")
        expect(page.locator("#undone")).to_have_text("Took back a class that you added.")
        add_class(page, "2")
        expect(page.locator("#classes .chip")).to_have_text(["0", "added: 2"])
        page.keyboard.press("a")
        expect(page.locator("#question")).to_have_text("Remove the label 0?")
        assert "object" not in page.locator("body").inner_text()
        page.keyboard.press("i")
        expect(page.locator("#grid .hint")).to_have_text("Labels: 0")
        add_class(page, "3")
        page.keyboard.press("p")
        expect(page.locator(".group b").last).to_have_text("0 labelled where there is none")
    fixed = labels_in(case.fix())
    assert [fixed[at] for at in range(3)] == [["1"], ["0", "2", "3"], ["0", "3"]]


def test_an_array_is_reviewed_without_pixels_or_with_ones_given_later(browser, tmp_path):
    truth = np.arange(30) % 3
    labels, scores = saved(tmp_path / "labels.npy", np.r_[1, truth[1:]]), saved(tmp_path / "p.npy", softened(truth))
    report = lederr.audit(labels, predictions=scores, out=tmp_path / "audit")
    with serving(report.folder, "--reviewer", "ada") as server, opened(browser, server.url) as page:
        expect(page.locator("#portrait .absent").first).to_be_visible()
        expect(page.locator("#notices")).to_contain_text("only labels and scores are shown")
        expect(page.locator("#scores span").first).to_have_text("0")
        page.keyboard.press("a")
        settle(page)
    lederr.fix(report.folder, out=tmp_path / "fixed.npy")
    assert np.array_equal(np.load(tmp_path / "fixed.npy"), truth)
    for row in range(30):
        picture(tmp_path / "images" / f"{row}.png", row)
    later, key = page_of(report.folder, tmp_path / "images"), report.findings[0]["key"]
    assert (later.card(key, "ada")["image"]["width"], later.surroundings(key)) == (8, [])
    assert Image.open(io.BytesIO(later.scenery.jpeg(3, None, 100))).size == (11, 8)


def page_of(folder, images=None, blind=False):
    settings = load_config().section("review", ReviewSettings, blind=blind)
    return Page(Scenery(lederr.Audit(folder), images), settings, 0)


def test_the_other_picture_is_shown_but_blind_mode_hides_it_and_the_folder(tmp_path):
    for name in ("cat/a.png", "cat/b.png", "dog/c.png"):
        picture(tmp_path / "set" / name, 0)
    report = lederr.audit(tmp_path / "set", task="classes", reference="none", out=tmp_path / "audit")
    card, blind = (page_of(report.folder, blind=one).card(report.findings[0]["key"], "ada") for one in (False, True))
    assert (card["image"]["name"], card["twin"]["name"]) == ("dog/c.png", "cat/a.png")
    assert ".png" not in str(blind)
    picture(tmp_path / "set" / "dog" / "c.png", 1)
    with pytest.raises(lederr.InputError):  # it is not the picture that a verdict would be about
        page_of(report.folder).scenery.jpeg(card["image"]["number"], None, 100)
