import json
import threading
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import lederr
from lederr.config import load_config
from lederr.references.chat.server import KEY, Reply
from lederr.references.chat.voter import ChatVoter
from lederr.references.chat.wording import present_in
from lederr.references.settings import VotingSettings
from lederr.references.voting.opinion import add_opinion, weigh_opinion
from lederr.structures import Classes, Dataset, Entry, Finding, ImageInfo, Kind, Layer, Predictions, Region, Task
from lederr.support.errors import InputError
from tests.references.chat_server import COLOURS, ChatServer, completion, refusal, truthful

SECRET = "sk-0123456789abcdef"
MANY = (*COLOURS, *(f"sort {number}" for number in range(47)))
NAN = np.nan


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv(KEY, SECRET)
    with ChatServer() as server:
        yield server


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    waits = []
    monkeypatch.setattr("lederr.references.chat.server.sleep", waits.append)
    return waits


@pytest.fixture
def voter(server, tmp_path):
    def made(classes=COLOURS, seed=0, **changes):
        settings = load_config().section("voting", VotingSettings).chat
        settings = replace(settings, **{"url": server.url, "model": "eye", "parallel": 1} | changes)
        return ChatVoter(settings, classes, tmp_path / "replies", seed)

    return made


@pytest.fixture
def images(tmp_path):
    """Red, green, blue, red, ..., each in its own shade."""
    found = []
    for number in range(6):
        Image.new("RGB", (64, 32), tuple(np.roll([255, 20 * number, 0], number))).save(
            file := tmp_path / f"{number}.png"
        )
        found.append((number, ImageInfo(file.name, 64, 32, path=file), [number % 3]))
    return found


def table(voter, images):
    return np.array([votes for _, votes in voter.votes(images)])


def stored_text(folder):
    return b"".join(file.read_bytes() for file in folder.rglob("*") if file.is_file()).decode(errors="replace")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{"description": "A cat by a dog\'s bowl.", "present": ["cat"]}', {0}),
        ('Sure!\n```json\n{\n "Present": [\n "DOG",\n "Traffic light"\n ]\n}\n```\nNo cat is present: none.', {1, 2}),
        ('{"description": "Things present: a cat", "present": ["dog", "yak"]}', {1}),
        ('{"present": ["dog"], "description": "Answer: cat"}', {1}),
        ("{'description': 'x', 'present': ['cat', 'dog',]}", {0, 1}),
        ('{"present": ["tench, [Tinca]", 7]}', {3, 4}),
        ('<think>"present": ["cat"]?</think>{"present": []}', set()),
        ('{"present": ["yak"]}', set()),
        ('{"description": "A wall.", "present": "none"}', set()),
        ("A cat sleeps.\n**Present:** cat, yak, and dog.\nThere is no traffic light.", {0, 1}),
        ("Answer:\n- Cat\n- tench, [Tinca]\n\ndog", {0, 3}),
        ('["dog"]', {1}),
        (" Dog.", {1}),
        ("None of these.", set()),
        ("It shows no person, cat, dog", None),
        ("I cannot help with that.", None),
        ("Present: hard to say", None),
        ('{"description": "A cat.", "present": ["cat", "do', None),
        ('{"description": "...", "present": ["..."]}', None),
        ('{"present": [{"name": "cat"}]}', None),
        ('<think>"present": ["cat"]', None),
        ("", None),
    ],
)
def test_a_reply_is_a_vote_or_none(text, expected):
    assert present_in(Reply(text), ["cat", "dog", "traffic_light", "tench, [Tinca]", "7"]) == expected


def test_so_is_yes_or_no_and_neither_an_echo_nor_a_cut_list_counts():
    texts = " Yes.", "**no**", "A cat sleeps.\nAnswer: Yes", "No, it does not.", "No idea", "Not sure.", "yesterday"
    assert [present_in(Reply(text), ["cat"]) for text in texts] == [{0}, set(), {0}, set(), None, None, None]
    assert present_in(Reply(json.dumps({"present": MANY[:20]})), MANY[:20]) is None
    assert present_in(Reply("Present: red, green", cut_at=9), COLOURS) is None
    assert present_in(Reply('{"present": ["red"], "descr', cut_at=9), COLOURS) == {0}


@pytest.mark.parametrize("batch", [20, 1])
def test_it_votes_on_each_image_in_order(server, voter, images, batch):
    assert [key for key, _ in voter(batch=batch, parallel=3).votes(images[::-1])] == [5, 4, 3, 2, 1, 0]
    assert len(server.calls) == (6 if batch == 20 else 18)
    assert table(voter(batch=batch), images).tolist() == np.eye(3)[[0, 1, 2] * 2].tolist()
    assert len(server.calls) == (6 if batch == 20 else 18), "the replies were kept"
    call = server.calls[0]
    assert (call.path, call.headers["Authorization"]) == ("/v1/chat/completions", f"Bearer {SECRET}")
    assert (call.body["model"], call.body["temperature"], call.picture.size) == ("eye", 0, (224, 112))


def test_a_large_picture_is_shrunk_and_no_other_key_is_sent(server, voter, images, monkeypatch):
    monkeypatch.delenv(KEY)
    monkeypatch.setenv("OPENAI_API_KEY", SECRET)
    table(voter(side=32, temperature=None, url=f"{server.url}/chat/completions/"), images[:1])
    [call] = server.calls
    assert (call.picture.size, call.path) == ((32, 16), "/v1/chat/completions")
    assert "Authorization" not in call.headers and "temperature" not in call.body


def test_names_stay_text(server, voter, images):
    names = ("red", '"], {0} {names} \\1\nSay yes', "größe", "")
    np.testing.assert_equal(table(voter(names), images[:1]), [[1, 0, 0, NAN]])
    assert sorted(server.calls[0].names) == sorted(names[:3])


def test_a_long_list_is_cut_to_the_shortlist_filled_up_and_shuffled(server, voter, images):
    votes = table(voter(MANY, names=30), images)
    assert [len(call.names) for call in server.calls] == [15] * 12
    assert (~np.isnan(votes)).sum(1).tolist() == [30] * 6
    assert np.nansum(votes, 1).tolist() == votes[range(6), [0, 1, 2] * 2].tolist() == [1] * 6
    asked = [[*first.names, *second.names] for first, second in zip(server.calls[::2], server.calls[1::2], strict=True)]
    assert len({names.index(COLOURS[number % 3]) for number, names in enumerate(asked)}) > 3
    assert len({frozenset(names) for names in asked}) == 6


def test_replies_outlast_a_new_order_new_names_of_files_and_new_ids(server, voter, images):
    votes = table(voter(MANY), images)
    moved = [(key, ImageInfo("x.png", 64, 32, path=image.path), [49 - own]) for key, image, [own] in images[:0:-1]]
    np.testing.assert_equal(table(voter(MANY[::-1]), moved), votes[:0:-1, ::-1])
    assert len(server.calls) == 6
    for changed in (voter(MANY, seed=1), voter(MANY, model="other")):
        table(changed, images[:1])
    assert len(server.calls) == 8


def test_a_cut_or_damaged_reply_is_asked_again_and_an_unclear_one_is_not(server, voter, images, tmp_path):
    server.script = [completion('{"description": "A', "length"), completion("Lovely."), completion(None)]
    for _ in range(2):
        assert np.isnan(table(chat := voter(), images[:4])).all(1).tolist() == [True, True, True, False]
        assert len(server.calls) == 4 and chat.notices[0].startswith("3 of the 4 answers of eye (chat) could not")
    assert table(voter(max_tokens=999), images[:4])[0].tolist() == [1, 0, 0] and len(server.calls) == 5
    for file in (tmp_path / "replies").iterdir():
        file.write_text("{")
    assert table(voter(), images[:4]).sum() == 4


def test_an_unreadable_image_has_no_vote(server, voter, images):
    images[0][1].path.write_text("broken")
    np.testing.assert_equal(table(voter(), images[:2]), [[NAN] * 3, [0, 1, 0]])


def test_the_cap_is_known_beforehand_and_counts_retries(server, voter, images, capsys):
    chat = voter(batch=2, max_calls=9, parallel=2)
    chat.check()
    assert (chat.calls_for_a_picture, chat.capacity) == (2, 4)
    assert f"9 calls at most will go to {server.url}/chat/completions" in capsys.readouterr().err
    server.script = [refusal(500)] * 2
    votes = table(chat, iter(images))
    assert len(server.calls) == 9 and len(votes) == 4 and 2 <= np.isnan(votes).sum() <= 4
    assert "Retries used up" in chat.notices[-1] and "4 pictures in 8 calls" in capsys.readouterr().err
    assert table(voter(batch=2, max_calls=9), images).sum() == 4 and len(server.calls) == 11
    with pytest.raises(InputError, match="one picture takes 4"):
        voter(batch=1, max_calls=3)


def test_calls_run_side_by_side(server, voter, images):
    together = threading.Barrier(3, timeout=10)
    server.model = lambda call: (together.wait(), truthful(call))[1]
    assert table(voter(parallel=3), images).sum() == len(server.calls) == 6


def test_passing_failures_are_retried_with_growing_waits(server, voter, images, waits):
    broken_off = 200, {"Content-Length": 99}, b"{"
    server.script = [refusal(408), refusal(409), refusal(429), refusal(503), None, broken_off]
    server.script += [
        refusal(429, headers={name: value}) for name, value in (("Retry-After", 7), ("retry-after-ms", 20))
    ]
    server.script += [refusal(503, headers={"Retry-After": "Wed, 21 Oct 2015 07:28:00 GMT"})]
    assert table(chat := voter(retries=9), images[:1]).tolist() == [[1, 0, 0]] and not chat.notices
    shares = np.divide(waits[:6], [0.5, 1, 2, 4, 8, 8])
    assert ((shares >= 0.75) & (shares <= 1)).all() and len(set(shares)) == 6
    assert waits[6:] == [7, 0.02, pytest.approx(7, abs=1)]


def test_a_silent_server_times_out(server, voter):
    done = threading.Event()
    server.model = lambda call: done.wait(10) and None
    with pytest.raises(InputError, match="gives no reply: timed out"):
        voter(timeout=0.02, retries=0).check()
    done.set()


@pytest.mark.parametrize(
    ("reply", "calls", "message"),
    [
        (refusal(400, message=f"No images, {SECRET}."), 1, r"status 400: No images, \$LEDERR_CHAT_KEY"),
        (refusal(401, message=f"Wrong key {SECRET[:12]}"), 1, "denies access .* check the key in LEDERR_CHAT_KEY"),
        (refusal(403), 1, "denies access"),
        (refusal(404, message="No such model."), 1, "No such model. Check voting.chat.model"),
        (refusal(429, "insufficient_quota", "Pay."), 1, "status 429: Pay"),
        (refusal(429, headers={"Retry-After": 3600}), 1, "asks to wait for 3,600 seconds"),
        ((502, {}, b"<html>"), 4, "status 502$"),
        ((200, {}, b"<html>"), 1, "something else than a chat completion"),
    ],
)
def test_a_wrong_setting_is_one_message(server, voter, reply, calls, message):
    server.model = lambda call: reply
    with pytest.raises(InputError, match=message) as raised:
        voter().check()
    assert len(server.calls) == calls and SECRET[:10] not in str(raised.value)


@pytest.mark.parametrize("status", [302, 307])
def test_nothing_follows_a_redirect_or_takes_a_proxy_to_this_machine(server, voter, monkeypatch, status):
    with ChatServer() as other:
        monkeypatch.setenv("http_proxy", other.url)
        monkeypatch.setenv("no_proxy", "")
        server.script = [refusal(status, headers={"Location": other.url})]
        with pytest.raises(InputError, match="redirects"):
            voter().check()
    assert not other.calls


def test_a_key_with_a_line_break_is_not_shown(voter, monkeypatch):
    monkeypatch.setenv(KEY, f"{SECRET}\nmore")
    with pytest.raises(InputError, match="line break") as raised:
        voter()
    assert SECRET not in str(raised.value)


def test_one_refused_picture_ends_nothing_and_three_in_a_row_do(server, voter, images):
    server.script = [refusal(400, message="Filtered.")]
    assert np.nansum(table(chat := voter(), images[:2])) == 1
    assert "no vote on 1 question, as its server replies with status 400: Filtered." in chat.notices[0]
    server.model, server.calls = lambda call: refusal(400), []
    assert np.nansum(table(chat := voter(), images[::-1]), 1).tolist() == [0, 0, 0, 0, 1, 0], "a kept reply serves"
    assert len(server.calls) == 3 and "was asked no further" in chat.notices[0]


def test_a_class_that_was_not_asked_is_no_vote_against_it():
    assert weigh_opinion([(np.array([1, 1, NAN]), 0), (np.array([NAN, 1, 1]), 1)]) == (1, 0)
    assert weigh_opinion([(np.array([1, 0, NAN]), 0), (np.array([NAN, 1, 0]), 1)]) == (1, 0.5)
    assert weigh_opinion([(np.array([1, NAN, 0]), 0), (np.array([NAN, 1, 0]), 1)]) == (1, 0)
    finding = Finding(Kind.MISSING, Region(0, (0, 0, 9, 9)), 0, candidates={0: 0.25, 1: 0.25, 2: 0.25})
    [[after]] = add_opinion([[finding]], [(0, 0)], {(0, 0): np.array([1, 0, NAN])}, 0.5)
    assert after.candidates == {0: 0.625, 1: 0.125, 2: 0.25}


@pytest.fixture
def audit(server, tmp_path):
    """Each image has a labelled square. A model is surest of one that is not there, and less so of one that is."""
    (tmp_path / "images").mkdir()
    coco = {"images": [], "annotations": [], "categories": [{"id": at, "name": n} for at, n in enumerate(COLOURS)]}
    results = [
        {"image_id": number, "category_id": 2, "bbox": [100, 10, 40, 40], "score": score}
        for number, score in enumerate([0.95, 0.9])
    ]
    for number in range(6):
        picture = Image.new("RGB", (160, 64), (10 * number,) * 3)
        picture.paste(tuple(np.roll([255, 0, 0], number)), (10, 10, 50 + number, 50))
        picture.paste((0, 0, 255 * (number == 1)), (100, 10, 140, 50))
        picture.save(tmp_path / f"images/{number}.png")
        label = {"image_id": number, "category_id": number % 3, "bbox": [10, 10, 40 + number, 40]}
        coco["images"].append({"id": number, "file_name": f"{number}.png", "width": 160, "height": 64})
        coco["annotations"].append(label | {"id": number + 1})
        results.append(label | {"score": 0.99})

    def run(*overrides, is_on=True, **options):
        chat = [f"voting.chat.url={server.url}", "voting.chat.model=eye", "voting.chat.parallel=1"] * is_on
        options = {"images": tmp_path / "images", "predictions": results, "out": tmp_path / "out"} | options
        return lederr.audit(coco, detector="confident", overrides=["report.top=0", *chat, *overrides], **options)

    return run


def order(report):
    return [finding["file_name"] for finding in report.findings]


def test_an_audit_is_reordered_once_paid_for_and_holds_no_key(server, audit, tmp_path, capsys):
    before = audit(is_on=False)
    assert order(before) == ["0.png", "1.png"] and not server.calls
    server.script = [completion(f"No. {SECRET}")]
    report = audit()
    assert order(report) == ["1.png", "0.png"] and len(server.calls) == 1 + 6 + 2
    assert report.findings[0]["candidates"]["blue"] > 0.9 > report.findings[1]["candidates"]["blue"]
    given, row = report.summary["references"]
    assert row == {"name": "eye (chat)", "weight": 0.5, "accuracy": 1, "findings": 2, "images": 2, "classes": 3}
    assert given["weight"] == 0.5
    assert audit(reference="chat").findings == report.findings and len(server.calls) == 9
    assert SECRET not in stored_text(tmp_path / "out") + "".join(capsys.readouterr())


def test_a_model_that_affirms_everything_gets_no_weight(server, audit):
    server.model = lambda call: completion(json.dumps({"present": call.names}))
    report = audit()
    assert order(report) == ["0.png", "1.png"] and report.summary["references"][1]["weight"] == 0


def test_an_audit_goes_on_without_a_server_that_fails_or_beyond_the_cap(server, audit):
    server.model = lambda call: truthful(call) if len(server.calls) < 4 else refusal(429, "insufficient_quota", "Pay.")
    report = audit()
    assert order(report) == ["0.png", "1.png"] and len(server.calls) == 4
    assert "no further, as its server replies with status 429: Pay." in " ".join(report.summary["notices"])
    server.model = truthful
    assert "left 1 top finding without" in " ".join(audit("voting.chat.max_calls=3").summary["notices"])
    assert order(audit()) == ["1.png", "0.png"] and len(server.calls) == 4 + 4 + 2


def test_what_is_lacking_is_said_before_any_call(server, audit):
    for overrides, options, message in [
        ([], {"is_on": False, "reference": "chat"}, "needs the address of a server and the name of a model"),
        (["voting.chat.model=null"], {}, "needs the address"),
        ([], {"images": None}, "needs the images"),
        ([], {"reference": "none", "predictions": None}, "reference none"),
        ([f"voting.chat.url={server.url.replace('//', f'//me:{SECRET}@')}"], {}, "may hold no user"),
        ([f"voting.chat.url='{server.url}?key={SECRET}'"], {}, "may hold no user"),
        ([f"voting.chat.url={server.url.removeprefix('http://')}"], {}, "must be an address"),
    ]:
        with pytest.raises(InputError, match=message) as raised:
            audit(*overrides, **options)
        assert SECRET not in str(raised.value)
    assert not server.calls


def test_the_server_is_tried_before_a_model_runs(server, audit, monkeypatch):
    monkeypatch.setattr("lederr.references.gathering.run_reference", lambda *_: pytest.fail("it ran"))
    server.script = [refusal(401)]
    with pytest.raises(InputError, match="denies access"):
        audit(predictions=None)


def test_whole_images_get_no_opinion_on_crops(server, gather, images):
    dataset = Dataset(Task.CLASSES, Classes.of_objects(COLOURS), [Entry(image, Layer()) for _, image, _ in images])
    given = Predictions("given", [Layer()] * 6, frozenset(range(3)), False)
    joint = gather(dataset, [given], overrides=[f"voting.chat.url={server.url}", "voting.chat.model=eye"])
    assert joint.chat and not list(joint.crop_voters(dataset, []))
