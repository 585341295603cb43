import json
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

import lederr
from tests.references import tiny
from tests.references.chat_server import COLOURS, ChatServer, completion

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

from lederr.references.whole import embeddings  # noqa: E402
from lederr.references.whole.probe import Probe  # noqa: E402

NAMES = COLOURS[:3]


def paint(file, colour, seed):
    pixels = np.random.default_rng(seed).integers(0, 60, (8, 8, 3)) + np.roll([190, 0, 0], NAMES.index(colour))
    file.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels.astype(np.uint8)).resize((48, 48)).save(file)


@pytest.fixture
def tree(tmp_path):
    for at in range(36):
        paint(tmp_path / "tree" / NAMES[at % 3] / f"{at}.png", NAMES[at % 3], at)
    paint(tmp_path / "tree" / NAMES[0] / "stray.png", NAMES[2], 99)
    return tmp_path / "tree"


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    torch.manual_seed(0)
    tiny.dinov2(transformers).save_pretrained(folder / "dinov2")
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = transformers.SiglipConfig(text_config=sizes, vision_config=sizes | {"image_size": 32})
    transformers.SiglipModel(config).save_pretrained(folder / "siglip")
    return folder


@pytest.fixture
def audit(models, tree, tmp_path, monkeypatch):
    def tokenizer(texts, **_):
        return SimpleNamespace(input_ids=torch.arange(len(texts))[:, None].repeat(1, 4))

    processor = SimpleNamespace(tokenizer=tokenizer)
    monkeypatch.setattr(transformers.AutoProcessor, "from_pretrained", lambda *_, **__: processor)
    own = [f"reference.self.backbone={models}/dinov2", f"voting.siglip.model={models}/siglip", "run.processes=1"]

    def run(*overrides, **options):
        return lederr.audit(tree, task="classes", out=tmp_path / "out", overrides=[*own, *overrides], **options)

    return run


def likely(report):
    return [(one["file_name"], one["suggested"]) for one in report.findings if one["score"] >= 0.5]


def voters(report):
    return [row["name"] for row in report.summary["references"]]


def test_from_images_alone_self_and_siglip_vote_and_only_new_images_are_embedded(audit, tree, monkeypatch):
    report = audit()
    assert likely(report) == [(f"{NAMES[0]}/stray.png", NAMES[2])] and voters(report) == ["self", "siglip"]
    assert (report.folder / "predictions/self.json").is_file()

    read, usual = [], embeddings.readable_image
    monkeypatch.setattr(embeddings, "readable_image", lambda image: read.append(image.name) or usual(image))
    (tree / NAMES[0] / "stray.png").rename(tree / NAMES[2] / "stray.png")
    paint(tree / NAMES[1] / "new.png", NAMES[0], 100)
    assert likely(audit()) == [(f"{NAMES[1]}/new.png", NAMES[0])]
    assert set(read) == {f"{NAMES[1]}/new.png"}


def test_without_siglip_or_without_names_self_works_alone(audit, tree, tmp_path):
    assert voters(audit("voting.siglip.enabled=false")) == voters(audit(reference="self")) == ["self"]
    report = audit(f"voting.siglip.model={tmp_path}")
    assert len(likely(report)) == 1 and any("without SigLIP" in one for one in report.summary["notices"])
    with pytest.raises(lederr.InputError, match="cannot be loaded"):
        audit(f"voting.siglip.model={tmp_path}", reference="siglip")
    for number, name in enumerate(NAMES):
        (tree / name).rename(tree / str(number))
    report = audit()
    assert likely(report) == [("0/stray.png", "2")] and voters(report) == ["self"]


def test_self_keeps_its_file_when_siglip_fails(audit, tmp_path):
    assert audit(f"voting.siglip.model={tmp_path}").summary["saved_predictions"] == ["self.json"]


def test_a_class_with_one_image_is_not_judged(audit, tree):
    paint(tree / "rare" / "alone.png", NAMES[1], 50)
    report = audit(reference="self")
    assert {one["file_name"] for one in report.findings if one["score"] > 0.1} == {f"{NAMES[0]}/stray.png"}
    assert any("does not predict rare" in one for one in report.summary["notices"])


def test_names_that_differ_only_in_a_folders_case_keep_their_predictions(audit, tree):
    paint(tree / NAMES[0] / "day" / "1.png", NAMES[0], 50)
    paint(tree / NAMES[0] / "Day" / "1.png", NAMES[1], 51)
    if len(list(tree.glob("*/?ay"))) == 1:
        pytest.skip("the file system ignores case")
    found = {one["file_name"] for one in audit(reference="self").findings if one["score"] > 0.2}
    assert found == {f"{NAMES[0]}/stray.png", f"{NAMES[0]}/Day/1.png"}


def test_a_worker_does_not_embed_with_the_model_that_lay_in_the_folder_before(audit, tmp_path, monkeypatch):
    monkeypatch.setattr(embeddings._load, "cache_clear", lambda: None)  # as in a worker
    scores = set()
    for seed in (1, 2):
        torch.manual_seed(seed)
        tiny.dinov2(transformers).save_pretrained(tmp_path / "tuned")
        report = audit(f"reference.self.backbone={tmp_path}/tuned", reference="self")
        scores.add((report.folder / "predictions/self.json").read_text())
    assert len(scores) == 2


def test_a_broken_image_is_a_fault_and_a_damaged_store_is_named(audit, tree):
    broken = tree / NAMES[1] / "1.png"
    broken.write_bytes(broken.read_bytes()[:60] + bytes(200) + broken.read_bytes()[260:])
    report = audit()
    assert len(likely(report)) == 1 and "1.png" in json.dumps(report.summary["faults"])
    for store in report.folder.glob("predictions/.embeddings/*"):
        store.write_bytes(b"no database" * 20)
    broken.unlink()
    with pytest.raises(lederr.InputError, match="can be deleted"):
        audit()


def test_predict_saves_what_an_audit_takes(models, tree, tmp_path):
    own = {"task": "classes", "overrides": [f"reference.self.backbone={models}/dinov2", "run.processes=1"]}
    saved = lederr.predict(tree, reference="self", labels=tree, out=tmp_path / "scores.json", **own)
    assert likely(lederr.audit(tree, predictions=saved, task="classes")) == [(f"{NAMES[0]}/stray.png", NAMES[2])]


class Vectors(dict):
    def __getitem__(self, keys):
        return np.array([*map(self.get, keys)], np.float32)


@pytest.mark.parametrize("several", [False, True])
def test_no_image_vouches_for_its_own_label_nor_does_its_copy(several):
    """Each vector is unique, so a probe that saw the label would repeat it."""
    random = np.random.default_rng(0)
    vectors = Vectors({str(at): random.normal(size=300) for at in range(120)})
    labels = {key: [random.choice(8, 1 + several, replace=False).tolist()] * 2 for key in vectors}
    predicted = np.array(list(Probe([vectors], labels, 8).predict(list(vectors))))
    own = np.mean([row[labels[key][0]].mean() for key, row in zip(vectors, predicted, strict=True)])
    assert own < 1.15 * predicted.mean()


def weak_scores(tree):
    """Right but for the stray, on which it sides with the label by a little."""
    scores = {file.relative_to(tree).as_posix(): {file.parent.name: 0.98} for file in tree.glob("*/*")}
    scores[f"{NAMES[0]}/stray.png"] = {NAMES[0]: 0.5, NAMES[2]: 0.45}
    (file := tree.parent / "scores.json").write_text(json.dumps(scores))
    return file


def test_a_chat_model_sees_the_doubtful_images_first_and_once(audit, tree):
    with ChatServer() as server:
        chat = [f"voting.chat.url={server.url}", "voting.chat.model=eye", "voting.chat.max_calls=31"]
        assert audit(predictions=weak_scores(tree)).findings[0]["score"] < 0.1
        report = audit(*chat, predictions=weak_scores(tree))
        first = report.findings[0]
        assert (first["file_name"], first["suggested"]) == (f"{NAMES[0]}/stray.png", NAMES[2]) and first["score"] > 0.2
        assert report.summary["references"][1]["images"] == 30
        assert any("left 7 images" in one for one in report.summary["notices"])
        assert audit(*chat, predictions=weak_scores(tree)).findings == report.findings and len(server.calls) == 31


def test_a_chat_model_that_affirms_everything_flags_nothing(audit, tree):
    with ChatServer() as server:
        server.model = lambda *_: completion(json.dumps({"present": NAMES}))
        report = audit(f"voting.chat.url={server.url}", "voting.chat.model=eye", predictions=weak_scores(tree))
    assert report.summary["references"][1]["images"] == 37 and not likely(report)
