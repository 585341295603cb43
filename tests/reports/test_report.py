"""`report.html`, as its reader sees it."""

import html
import json
import os
import re
import shlex
import shutil
import signal

import pytest

import lederr
from lederr.audits.report_page import refresh_report
from tests.audits.test_first_release import released  # noqa: F401
from tests.audits.world import World
from tests.fixes.test_merged import LEFT, Rounds, missing
from tests.review.harness import chromium, serving, write_verdicts


def audited(root, task="boxes", top=100, **changes):
    world = World(root, task, count=8, **changes)
    again(world, top)
    return world


def again(world, top=100):
    """Audit it, and note the `findings` that are worth a look."""
    world.ranking = world.audit(overrides=[*world.options()["overrides"], f"report.top={top}"]).findings
    world.findings = [one for one in world.ranking if one["score"] >= 0.5]


def page(folder):
    return (folder / "report.html").read_text(encoding="utf-8")


def text(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def part(folder, name):
    return text(re.search(rf'<(\w+)[^>]* id="{name}".*?</\1>', page(folder), re.DOTALL)[0])


def commands(folder):
    return [shlex.split(html.unescape(one))[1:] for one in re.findall("<pre>(.*?)</pre>", page(folder))]


def cards(folder):
    return dict(re.findall(r'<article[^>]* data-key="(.*?)">(.*?)</article>', page(folder), re.DOTALL))


def pictures(folder):
    return re.findall(r'src="(data:.*?)"', page(folder))


def judge(world, findings, verdict, reviewer="ada", **fields):
    with (world.folder / "verdicts.jsonl").open("a") as stream:
        for one in findings:
            print(json.dumps({"finding": one["key"], "reviewer": reviewer, "verdict": verdict} | fields), file=stream)


def test_it_opens_with_what_is_wrong_the_patterns_and_the_next_command(tmp_path):
    world = audited(tmp_path / "it's <mine> $HOME", errors=["missing", "missing", "wrong_class"])
    absent = [one["suggested"] for one in world.findings if one["kind"] == "missing"]
    opening = part(world.folder, "opening")
    assert f"{len(world.findings)} findings are worth a look, in 8 of 8 images" in opening
    assert f"{len(absent)} objects without a label" in opening
    assert f"cat not labelled {absent.count('cat')} " in part(world.folder, "patterns")
    assert commands(world.folder) == [["review", str(world.folder)]] and "<mine>" not in page(world.folder)
    assert "only ranks" in part(world.folder, "scores")


def test_every_kind_is_explained_and_pictured_however_low_it_ranks(tmp_path):
    world = audited(tmp_path, top=4)
    kinds = {one["key"]: one["kind"] for one in world.ranking}
    assert len({one["kind"] for one in world.ranking[:4]}) < 4
    assert len({kinds[key] for key in cards(world.folder)}) == 4 and len(pictures(world.folder)) == 8
    assert all("The fix" in part(world.folder, kind) for kind in set(kinds.values()))


def test_a_label_map_names_the_classes_before_and_after(tmp_path):
    world = audited(tmp_path, "semantic")
    shown = cards(world.folder)
    assert {one["kind"] for one in world.findings} == {"missing", "wrong_class", "spurious"}
    for one in world.findings:
        assert f"Label: {one['given'] or 'grass'} Fix: paint {one['suggested']} " in text(shown[one["key"]])


def test_no_findings_and_known_errors_are_called_that(tmp_path):
    world = audited(tmp_path, errors=[None])
    assert "Nothing stands out in 8 images" in part(world.folder, "opening") and world.ranking
    world.audit(overrides=["report.min_score=0.5"])
    assert "Nothing was found in 8 images" in part(world.folder, "opening") and commands(world.folder) == []
    injected = lederr.inject(world.path, out=tmp_path / "noisy", rate=0.3)
    assert f"{len(injected.findings)} errors were put into these labels" in part(injected.folder, "opening")
    assert "known, not suspected" in part(injected.folder, "scores")


def test_the_rules_scores_are_chances_and_their_limit_is_told(tmp_path):
    lederr.audit(World(tmp_path, "boxes", errors=["double"]).path, reference="none", out=tmp_path / "audit")
    assert "estimates the chance" in part(tmp_path / "audit", "scores")
    assert "No model was used" in part(tmp_path / "audit", "opening")


def test_verdicts_are_counted_without_names_and_those_in_bulk_are_in_no_share(tmp_path):
    world = audited(tmp_path, errors=["missing"])
    cats = [one for one in world.findings if one["suggested"] == "cat"]
    judge(world, cats[:1], "accept", "Ada Lovelace", cause="a private note", edit={"class": "dog"})
    judge(world, cats[1:2], "reject")
    judge(world, cats[2:5], "accept", bulk=True)
    judge(world, cats[5:6], "accept")
    judge(world, cats[5:6], None)
    judge(world, [{"key": "drawn-1"}], "accept")
    again(world)
    assert f"cat not labelled {len(cats)} 5 50% of 2" in part(world.folder, "patterns")
    told, shown = part(world.folder, "verdicts"), cards(world.folder)
    assert "5 findings judged: 4 accepted, 1 rejected." in told and "1 change that people made" in told
    assert "no longer has" not in told
    badges = [re.findall(r'class="badge.*?">(.*?)<', shown[one["key"]]) for one in cats[:6]]
    assert badges == [["Accepted with an edit"], ["Rejected"], *[["Accepted with its group"]] * 3, []]
    assert "Lovelace" not in page(world.folder) and "private" not in page(world.folder)


@pytest.mark.parametrize("task", ["boxes", "semantic"])
def test_the_next_command_follows_the_work(tmp_path, task):
    world = audited(tmp_path, task, top=0)
    judge(world, world.findings[:3], "accept")
    again(world, 0)
    (name, folder, _, out), review = commands(world.folder)
    assert name == "fix" and review == ["review", folder]
    assert lederr.fix(folder, out=out)["counts"]["applied"] == 3
    assert commands(world.folder) == [review] and "3 fixes were written" in part(world.folder, "opening")

    judge(world, world.findings[2:], "reject")
    again(world, 0)
    ((name, _, _, second),) = commands(world.folder)
    assert name == "fix" and second != out
    world.take(world.fix()[1])
    assert [words[0] for words in commands(world.folder)] == ["estimate"]

    again(world, 0)
    assert [words[0] for words in commands(world.folder)] == ["estimate"]
    assert "2 judged findings that this audit no longer has" in part(world.folder, "verdicts")


@pytest.mark.parametrize("was", ["in conflict", "applied without review"])
def test_a_rejection_makes_a_fix_due_where_that_changes_the_output(tmp_path, was):
    case = Rounds(tmp_path, [])
    if was == "in conflict":
        case.accept(lambda _: [missing(LEFT), missing([11, 10, 20, 20])])
    else:
        case.audit(lambda _: [missing(LEFT)])
    lederr.fix(case.folder, out=case.out, min_score=0)
    assert commands(case.folder)[0][0] != "fix"
    judge(case, lederr.Audit(case.folder).findings[:1], "reject")
    refresh_report(case.folder)
    assert commands(case.folder)[0][0] == "fix"


def test_a_refresh_keeps_the_pictures_without_images_or_predictions(tmp_path):
    world = audited(tmp_path)
    before = pictures(world.folder)
    shutil.rmtree(tmp_path / "images")
    (tmp_path / "predictions.json").unlink()
    judge(world, world.findings[:1], "accept")
    world.fix()
    assert pictures(world.folder) == before != [] and "Accepted" in cards(world.folder)[world.findings[0]["key"]]


def test_a_page_of_the_first_release_is_refreshed_with_its_pictures(released, tmp_path):  # noqa: F811
    world = World(tmp_path, "semantic")
    options = world.options()
    released("audit", labels=world.path, **options | {"overrides": [*options["overrides"], "report.top=5"]})
    before, first = pictures(world.folder), lederr.Audit(world.folder).findings[0]
    judge(world, [first], "accept")
    world.fix()
    shown = cards(world.folder)[first["key"]]
    assert sorted(pictures(world.folder)) == sorted(before) and before[0] in shown and "Accepted" in shown


@pytest.mark.parametrize("content", [b"my own \xff page", b"<title>lederr: x</title><article>torn"])
def test_a_page_that_cannot_be_refreshed_is_left_and_fails_nothing(tmp_path, capsys, content):
    world = audited(tmp_path, top=0)
    (world.folder / "report.html").write_bytes(content)
    judge(world, world.findings[:1], "accept")
    assert world.fix()[0]["counts"]["applied"] == 1
    assert (world.folder / "report.html").read_bytes() == content
    assert "report.html was not brought up to date" in capsys.readouterr().err


@pytest.mark.skipif(os.name != "posix", reason="sends signals")
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_it_is_refreshed_when_the_review_ends(tmp_path, ending):
    httpx = pytest.importorskip("httpx")
    world = audited(tmp_path, top=0)
    with serving(world.folder) as server:
        httpx.get(server.url, trust_env=False, timeout=60).raise_for_status()
        write_verdicts(world.folder, (world.findings[0]["key"], "ada", "accept"))
        server.process.send_signal(ending)
        server.process.communicate(timeout=60)
    assert "1 finding judged: 1 accepted." in part(world.folder, "verdicts")


def test_it_fits_a_phone_and_loads_nothing(tmp_path):
    world = audited(tmp_path / ("long" * 30))
    judge(world, world.findings[:5], "accept", bulk=True)
    world.fix()
    with chromium() as browser:
        tab, loaded = browser.new_page(viewport={"width": 360, "height": 700}), []
        tab.on("request", lambda request: loaded.append(request.url))
        tab.goto(address := (world.folder / "report.html").as_uri())
        assert tab.evaluate("document.documentElement.scrollWidth") == 360
        assert [url for url in loaded if not url.startswith("data:")] == [address]
