"""Real processors and loaders around models that see perfectly: whatever is red is a crate."""

import json

import numpy as np
import pytest
from PIL import Image

from lederr.commands.predict import predict
from lederr.structures.boxes import from_xywh
from lederr.structures.maps import most_likely
from lederr.structures.masks import Crop
from lederr.support.errors import InputError
from tests.references import tiny

torch = pytest.importorskip("torch", reason="needs the `models` extra")

SQUARE = {"height": 128, "width": 128}
LETTERBOX = {"size": {"max_height": 128, "max_width": 128}, "do_pad": True, "pad_size": SQUARE}
CRATE = (124, 48, 156, 76)  # near a corner of a 160 × 80 image, where a crop loses it and padding moves it most


def photo(folder, size=(160, 80), box=CRATE):
    image = Image.new("RGB", size, (0, 255, 0))
    image.paste((255, 0, 0), box)
    (folder / "images").mkdir()
    image.save(folder / "images" / "a.png")
    return folder / "images"


def redness(pixel_values):
    """(1, h, w) logits at a quarter of the input's size. Padding is grey, and so not red."""
    red = (pixel_values[:, :1] - pixel_values[:, 1:2] > 0.5).float()
    return 20 * (torch.nn.functional.avg_pool2d(red, 4)[:, 0] - 0.5)


def output(**fields):
    from transformers.utils import ModelOutput

    made = ModelOutput()
    for name, value in fields.items():
        made[name] = value
    return made


def segment(_model, pixel_values, **_):
    return output(logits=torch.stack([-redness(pixel_values), redness(pixel_values)], 1))


def detect(_model, pixel_values, **_):
    red = (pixel_values[0, 0] - pixel_values[0, 1] > 0.5).numpy()
    near, far = np.reshape(Crop.tight(red).box, (2, 2)) / red.shape[::-1]
    return output(logits=torch.tensor([[[0.0, 9, 0]]]), pred_boxes=torch.tensor([[[*(near + far) / 2, *far - near]]]))


def answer_queries(_model, pixel_values, **_):
    masks = torch.stack([-redness(pixel_values), redness(pixel_values)], 1)
    return output(class_queries_logits=9 * torch.eye(2, 3)[None], masks_queries_logits=masks)


@pytest.fixture
def perfect(transformers, tmp_path, monkeypatch):
    def saved(build, forward, processor, **settings):
        model = build(transformers)
        monkeypatch.setattr(type(model), "forward", forward)
        return tiny.save(tmp_path / "model", model, getattr(transformers, f"{processor}ImageProcessor")(**settings))

    return saved


def crate_in_map(images, model, *overrides):
    out = predict(images, reference=model, task="semantic", out=images.parent / "maps", overrides=overrides)
    planes = np.load(out / "a.npz")["probabilities"].astype(np.float32)
    return Crop.tight(most_likely(planes, Image.open(images / "a.png").size[::-1]) == 1).box, planes.shape[1:]


@pytest.mark.parametrize(
    ("build", "forward", "processor", "settings"),
    [
        (tiny.segformer, segment, "MobileNetV2", {"size": {"shortest_edge": 144}, "crop_size": SQUARE}),
        (tiny.segformer, segment, "DPT", {"size": SQUARE, "do_pad": True, "size_divisor": 96}),
        (tiny.mask2former, answer_queries, "Mask2Former", {"size": SQUARE, "pad_size": {"height": 192, "width": 256}}),
    ],
    ids=["cropped", "padded all round", "padded at the end"],
)
def test_a_map_lies_on_the_image_whatever_the_processor_does(tmp_path, perfect, build, forward, processor, settings):
    box, _ = crate_in_map(photo(tmp_path), perfect(build, forward, processor, **settings))
    assert box == pytest.approx(CRATE, abs=2)


@pytest.mark.parametrize(
    ("build", "forward", "processor"), [(tiny.yolos, detect, "RTDetr"), (tiny.mask2former, answer_queries, "Detr")]
)
def test_objects_lie_on_the_image_where_the_processor_pads(tmp_path, perfect, build, forward, processor):
    model = perfect(build, forward, processor, **LETTERBOX)
    results = json.loads(predict(photo(tmp_path), reference=model, out=tmp_path / "out.json").read_text())
    [crate] = [result for result in results if result["category_id"] == 1]
    assert from_xywh(crate["bbox"]) == pytest.approx(CRATE, abs=2)


def test_objects_lie_on_a_strip_that_the_processor_would_shrink_to_nothing(tmp_path, perfect):
    model = perfect(tiny.yolos, detect, "Yolos", size={"shortest_edge": 128, "longest_edge": 640})
    images = photo(tmp_path, (400, 3), (300, 0, 340, 3))
    [crate] = json.loads(predict(images, reference=model, out=tmp_path / "out.json").read_text())
    assert from_xywh(crate["bbox"]) == pytest.approx((300, 0, 340, 3), abs=2)


@pytest.mark.parametrize("heeds_mask", [False, True])
def test_detr_is_right_whether_its_weights_measure_against_the_image_or_the_input(tmp_path, perfect, heeds_mask):
    def forward(model, pixel_values, pixel_mask):
        height, width = (pixel_mask[0].any(axis).sum() if heeds_mask else None for axis in (1, 0))
        return detect(model, pixel_values[..., :height, :width])

    model = perfect(tiny.detr, forward, "Detr", **LETTERBOX)
    results = json.loads(predict(photo(tmp_path), reference=model, out=tmp_path / "out.json").read_text())
    assert [from_xywh(result["bbox"]) for result in results] == [pytest.approx(CRATE, abs=2)]


def test_a_large_frame_is_tiled_so_that_a_thin_object_survives(tmp_path, perfect):
    pole = (412, 40, 416, 200)
    images, model = photo(tmp_path, (640, 256), pole), perfect(tiny.segformer, segment, "Segformer", size=SQUARE)
    assert crate_in_map(images, model) == (pole, (64, 160))
    assert crate_in_map(images, model, "reference.max_side=320")[1] == (32, 80)


def state(folder, architectures):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"architectures": architectures}))
    return folder


@pytest.mark.parametrize("architectures", [None, ["MyOwnDetector"], ["YOLOSForObjectDetection"]])
def test_the_model_type_decides_where_the_stated_class_is_unknown(tmp_path, perfect, architectures):
    model = state(perfect(tiny.yolos, detect, "Yolos", size=SQUARE), architectures)
    assert json.loads(predict(photo(tmp_path), reference=model, out=tmp_path / "out.json").read_text())


@pytest.mark.parametrize("architectures", [None, ["SegformerModel"]])
def test_a_checkpoint_without_a_head_is_refused(transformers, tmp_path, architectures):
    model = tiny.save(
        tmp_path / "model", tiny.segformer(transformers).segformer, transformers.SegformerImageProcessor()
    )
    with pytest.raises(InputError, match="not a detector, segmenter or classifier"):
        predict(photo(tmp_path), reference=state(model, architectures), out=tmp_path / "out")
