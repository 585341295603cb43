"""What one audit leaves in its folder for the next."""

import numpy as np
import pytest
from PIL import Image

from lederr.detectors.candidates import Scope
from lederr.detectors.sharpening.frames import Frames
from lederr.structures import Classes, Dataset, Entry, ImageInfo, Layer, Predictions, Task

CLASSES = Classes.of_objects(["sky", "pole"])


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
