"""Coming to the page, and coming back: names, links, tokens, restarts and new samples."""

import re
from contextlib import suppress

from playwright.sync_api import Error as PlaywrightError

import lederr
from tests.review.browsing import answer, expect, expect_finding, opened, settle, verdicts
from tests.review.harness import findings_in, serving, verdict_lines


def test_a_page_reloads_before_it_judges_under_other_terms(browser, fresh_audit):
    folder = fresh_audit()
    with serving(folder, "--reviewer", "ada") as first, opened(browser, first.url) as page:
        expect_finding(page, findings_in(folder)[0])
        first.stop()
        port = re.search(r":(\d+)/", first.url)[1]
        for options, key, role in [
            (["--blind"], "a", "Left"),
            (["--blind", "--seed", 1], "j", "Left"),
            ([], "j", "As labelled"),
        ]:
            with serving(folder, "--reviewer", "ada", *options, port=port):
                with page.expect_event("load"):
                    page.keyboard.press(key)
                expect(page.locator("#notices")).to_contain_text("loaded again")
                expect(page.locator(".role").first).to_have_text(role)
                expect(page.locator(".example").first).to_be_visible()
                page.wait_for_load_state("networkidle")
    assert verdict_lines(folder) == []


def test_a_changed_name_stays(browser, review):
    with opened(browser, review.url) as page:
        page.locator("#reviewer").click()
        page.get_by_label("Your name").fill("bö; b=o")
        with page.expect_event("load"):
            page.keyboard.press("Enter")
        expect_finding(page, review.found[0])
        answer(page, "a", review.found[1])
        for come_back in (page.reload, lambda: page.goto(review.url)):
            come_back()
            expect(page.locator("#reviewer")).to_have_text("bö; b=o")
            expect_finding(page, review.found[1])


def test_a_link_opens_its_finding_whatever_the_filters(browser, review):
    wanted = review.found[7]
    with opened(browser, f"{review.url}?finding={wanted['key']}&max_score=0") as page:
        expect_finding(page, wanted)
        assert page.locator("#facts a").get_attribute("href") == f"/?finding={wanted['key']}"
        answer(page, "a", review.found[8])
        page.reload()
        expect_finding(page, review.found[0])
        page.goto(f"{review.url}?finding=<b>none")
        expect(page.locator("#notices")).to_contain_text("no finding with the key <b>none")
        expect_finding(page, review.found[0])


def test_a_token_is_asked_for_once_and_a_link_survives_that(browser, fresh_audit):
    folder = fresh_audit()
    found = findings_in(folder)
    with serving(folder, "--reviewer", "ada", LEDERR_REVIEW_TOKEN="open sesame") as server:
        link = f'{server.url.partition("?")[0]}?finding={found[3]["key"]}&"><b>="><b>'
        with opened(browser, link) as page:
            for token in ("wrong", "open sesame"):
                page.get_by_label("Token").fill(token)
                assert page.locator("b, #single").count() == 0
                with page.expect_event("load"):
                    page.keyboard.press("Enter")
            expect_finding(page, found[3])
            answer(page, "a", found[4])
            page.context.clear_cookies()
            page.keyboard.press("r")
            expect(page.locator("#alert")).to_contain_text("Not saved. The server asks for a new token.")
            page.goto(server.url)
            expect_finding(page, found[0])
            assert "sesame" not in page.url + page.evaluate("document.cookie")
    assert verdicts(folder) == {found[3]["key"]: "accept"}


def test_a_sample_is_picked_up_keeps_a_yes_and_ends_with_what_to_run(browser, fresh_audit):
    folder = fresh_audit()
    with serving(folder, "--reviewer", "ada") as server, opened(browser, server.url) as page:
        expect_finding(page, findings_in(folder)[0])
        lederr.estimate(folder, draw=8)
        drawn = findings_in(folder, "sample.json")
        with suppress(PlaywrightError):  # the page may reload before the call returns
            page.evaluate("dispatchEvent(new Event('focus'))")  # back from the terminal
        expect(page.locator("#total")).to_have_text(f"of {len(drawn)} in the sample")
        flagged = next(one for one in drawn if one["kind"] not in ("missing", "unflagged"))
        for one in drawn:
            expect_finding(page, one)
            assert "estimate" not in page.inner_text("#notices")
            page.keyboard.press("a" if one is flagged else "r")
            if one is flagged:
                expect(page.locator("#reason")).to_contain_text("You found the label wrong")
                page.keyboard.press("ArrowRight")
        expect(page.locator("#notices")).to_contain_text(f"lederr estimate {folder}")
        settle(page)
    assert verdicts(folder) == {one["key"]: "neither" if one is flagged else "reject" for one in drawn}
