"""What one audit leaves in its folder for the next."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from lederr.config import load_config
from lederr.detectors.candidates import Scope
from lederr.detectors.keeping import Departed, Keeper
from lederr.detectors.opinions import witness
from lederr.detectors.opinions.opinion import Trust
from lederr.detectors.regions.settings import RegionsSettings
from lederr.detectors.sharpening.frames import Frames
from lederr.structures import Classes, Dataset, Entry, ImageInfo, Layer, Predictions, Region, Sample, Task
from lederr.structures.masks import Crop
from lederr.structures.studied import image_key
from lederr.support.workers import Workers

CLASSES = Classes.of_objects(["sky", "pole"])
LABELS = (Region(0, (2, 2, 12, 12)),)


@pytest.fixture
def image(tmp_path):
    Image.new("RGB", (16, 16), "grey").save(tmp_path / "a.png")
    return ImageInfo("a.png", 16, 16, path=tmp_path / "a.png")


def frame(image, pole=0.0):
    """Without a label, and with one probability of a pole everywhere."""
    planes = np.tile(np.float32([1 - pole, pole])[:, None, None], (1, *image.shape))
    blank = np.zeros(image.shape, np.int16)
    return Entry(image, Layer(class_map=blank), Layer(class_map=blank + (pole > 0.5), probabilities=planes))


@pytest.fixture
def sharpener_in(image):
    """An untrained one, which changes nothing."""
    pytest.importorskip("torch", reason="needs the `models` extra")
    from lederr.detectors.sharpening.network import Network
    from lederr.detectors.sharpening.sharpener import Sharpener
    from lederr.support.weights import weights_of

    predictions = Predictions("given", [frame(image).prediction], frozenset({0, 1}), True)
    scope = Scope.of(Dataset(Task.SEMANTIC, CLASSES, [frame(image)]).with_predictions(predictions), 1)
    weights = [weights_of(Network(2)) for _ in range(2)]
    return lambda kept, *more: Sharpener.of(weights, Frames([], [0, 1], scope, 0), "cpu", kept, *more)


def test_a_sharpener_removes_only_what_other_sharpeners_left(tmp_path, sharpener_in):
    kept = tmp_path / "sharpened"
    for name in ("0123456789abcdef/old.shard", "photos/a.jpg", ".DS_Store"):
        (kept / name).parent.mkdir(parents=True, exist_ok=True)
        (kept / name).touch()
    (tmp_path / "link").symlink_to(kept)
    sharpener_in(tmp_path / "link")
    assert len(list(kept.iterdir())) == 3
    sharpener_in(kept)
    assert {path.name for path in kept.iterdir()} == {"photos", ".DS_Store"}


def poles_in(entry):
    return entry.prediction.load().probabilities[1].mean()


def test_a_sharpened_frame_is_not_served_for_another_prediction(tmp_path, image, sharpener_in):
    for pole in (0.1, 0.3, 0.9):
        assert poles_in(sharpener_in(tmp_path / "kept")(frame(image, pole), keep=True)) == pytest.approx(pole, abs=0.02)


def test_a_frame_that_left_the_sample_keeps_its_sharpener(image, sharpener_in):
    for fold in range(2):
        sharpener = sharpener_in(None, Departed({image_key(image): fold}))
        only = replace(sharpener, networks=[one if at == fold else None for at, one in enumerate(sharpener.networks)])
        assert poles_in(only(frame(image, 0.3))) == pytest.approx(0.3, abs=0.02)


@pytest.fixture
def witness_of(tmp_path, monkeypatch):
    """With viewers that are trusted untried, and a SAM that gives the text of its weights' file as a mask's left."""
    training = pytest.importorskip("lederr.detectors.opinions.training", reason="needs the `models` extra")
    (tmp_path / "sam").mkdir()
    (tmp_path / "sam" / "weights").write_text("1")

    class Sam:
        def masks(self, pixels, boxes, reach):
            return [Crop(int((tmp_path / "sam" / "weights").read_text()), 2, np.ones((9, 9), bool))]

    monkeypatch.setattr("lederr.detectors.opinions.sam.load_sam", lambda *_: Sam())
    monkeypatch.setattr(training, "train_inspector", lambda *_: "state")
    monkeypatch.setattr(
        "lederr.detectors.opinions.inspector.Inspector.of", lambda *_: lambda pixels, labels, fold: fold
    )
    monkeypatch.setattr(witness, "_trial", lambda *_: Trust(3, 0.1, 0.7, 0))

    def chosen(images, kept, with_sam):
        own = ["min_labels=1", f"sam.model={tmp_path / 'sam'}", f"inspector.enabled={not with_sam}"]
        settings = load_config([f"regions.opinions.{one}" for one in own]).section("regions", RegionsSettings).opinions
        seen = Predictions("given", [Layer()] * len(images), frozenset({0}), False)
        scope = Scope.of(
            Dataset(Task.BOXES, CLASSES, [Entry(one, Layer()) for one in images]).with_predictions(seen), 1
        )
        samples = [(0, Sample(one, Layer(LABELS))) for one in images]
        return witness.choose_witness(samples, len(images), scope, settings, 0, [], Keeper(kept, 0.5), Workers(1))

    return chosen


def test_an_image_that_left_the_sample_is_not_judged_by_an_inspector_that_trained_on_it(tmp_path, image, witness_of):
    Image.new("RGB", (16, 16), "red").save(tmp_path / "b.png")
    other = ImageInfo("b.png", 16, 16, path=tmp_path / "b.png")
    witness_of([image, other], tmp_path / "kept", with_sam=False)
    assert witness_of([other], tmp_path / "kept", with_sam=False)(image, LABELS, 1) == 0


def test_masks_are_not_served_for_other_weights_under_one_name(tmp_path, image, witness_of):
    for left in (1, 3):
        (tmp_path / "sam" / "weights").write_text(str(left))
        assert witness_of([image], tmp_path / "kept", with_sam=True)(image, LABELS, 0).shapes[0].box[0] == left


def test_what_cannot_be_kept_is_used_all_the_same(tmp_path, image, witness_of, sharpener_in):
    (tmp_path / "full").touch()
    assert witness_of([image], tmp_path / "full", with_sam=True)(image, LABELS, 0).iou > 0.5
    assert poles_in(sharpener_in(tmp_path / "full")(frame(image, 0.3), keep=True)) == pytest.approx(0.3, abs=0.02)
