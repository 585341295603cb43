"""The backbone here is tiny and random, so the heads learn from the pixels alone."""

import json
import shutil
from collections import Counter

import numpy as np
import pytest
from PIL import Image

from lederr.commands.predict import predict
from lederr.references.selftrained.scale import TOKEN, Scale
from lederr.scenes import HEIGHT, WIDTH, write_scenes
from lederr.structures import ImageInfo, Task
from lederr.structures.overlap import region_iou
from lederr.support.errors import InputError
from tests.detectors.renaming import findings_of, renamed
from tests.tasks import WITH_PLACES


@pytest.fixture(scope="module")
def small(transformers, tmp_path_factory):
    """Overrides for a quick run of some steps."""
    import torch

    folder = tmp_path_factory.mktemp("backbone")
    torch.manual_seed(0)
    config = transformers.Dinov2Config(hidden_size=16, num_hidden_layers=2, num_attention_heads=2, image_size=56)
    transformers.Dinov2Model(config).save_pretrained(folder)

    def overrides(steps, **more):
        settings = {"backbone": folder, "folds": 2, "width": 16, "min_steps": steps, "max_steps_cpu": steps}
        return ["reference.device=cpu", *(f"reference.self.{key}={value}" for key, value in (settings | more).items())]

    return overrides


def edit(file, change):
    document = json.loads(file.read_text())
    change(document)
    file.write_text(json.dumps(document))


def is_cut(box):
    return min(box[0], box[1], WIDTH - box[2], HEIGHT - box[3]) <= 0


def found_shares(dataset, by_mask, wanted=lambda label: True):
    """The share of labels that one of as many top predictions matches, and the share named right as well."""
    found, named = [], []
    for sample in (entry.load() for entry in dataset.entries):
        labels = sample.labels.regions
        top = sorted(sample.prediction.regions, key=lambda region: -region.score)[: len(labels) + 1]
        for label, row in zip(labels, region_iou(labels, top, sample.image.shape, by_mask), strict=True):
            if wanted(label):
                found.append(row.max() >= 0.5)
                named.append(found[-1] and top[row.argmax()].category == label.category)
    assert len(found) >= 5
    return np.mean(found), np.mean(named)


def learn(tmp_path, read, task, overrides, change=None, scenes=16):
    """Train on some scenes, and give others with their predictions."""
    seen, unseen = (write_scenes(tmp_path / str(seed), task, count, seed) for seed, count in ((1, scenes), (2, 24)))
    if change:
        edit(seen.labels, change)
    out = predict(
        unseen.images, reference="self", labels=seen.labels, label_images=seen.images, classes=seen.classes,
        out=tmp_path / "out", overrides=overrides,
    )  # fmt: skip
    return read(unseen.labels, out, classes=unseen.classes)


def test_finds_objects_when_half_and_all_the_cut_ones_have_no_label(tmp_path, read, small):
    def spoil(document):
        boxes = [(label, label["bbox"]) for label in document["annotations"][::2]]
        document["annotations"] = [label for label, (x, y, w, h) in boxes if not is_cut((x, y, x + w, y + h))]

    dataset = learn(tmp_path, read, Task.BOXES, small(120), spoil, scenes=40)
    found, named = found_shares(dataset, by_mask=False)
    assert found > 0.7
    assert named > 0.5
    assert found_shares(dataset, False, lambda label: is_cut(label.box))[0] > 0.6


def test_draws_masks(tmp_path, read, small):
    dataset = learn(tmp_path, read, Task.INSTANCES, small(100))
    assert dataset.predictions.has_outlines
    assert found_shares(dataset, by_mask=True)[0] > 0.7


def test_gives_probabilities_for_label_maps(tmp_path, read, small):
    samples = [entry.load() for entry in learn(tmp_path, read, Task.SEMANTIC, small(80)).entries]
    labels, predicted = np.array(
        [(sample.labels.class_map, sample.prediction.class_map) for sample in samples]
    ).swapaxes(0, 1)
    assert (labels == predicted).mean() > 0.95
    assert (labels == predicted)[labels >= 2].mean() > 0.6
    assert samples[0].prediction.probabilities.sum(0) == pytest.approx(1, abs=0.03)


@pytest.fixture
def few(tmp_path):
    return write_scenes(tmp_path / "few", Task.BOXES, 4, seed=0)


@pytest.fixture
def regions_of(gather, read, few, small):
    """Each image's predictions from a run of `self`, the default reference, too short to learn."""

    def run(*overrides, **more):
        dataset = read(few.labels, images=few.images)
        panel = gather(dataset, overrides=[*small(2, **more), "reference.min_score=0", *overrides])
        return [layer and layer.load().regions for layer in panel.predictions.layers]

    return run


def test_no_image_is_predicted_from_its_own_labels_or_those_of_a_copy(few, regions_of):
    def rename_in_first_two(document):
        for label in document["annotations"]:
            label["category_id"] = label["category_id"] % 4 + 1 if label["image_id"] <= 2 else label["category_id"]

    shutil.copy(few.images / "scene_0001.jpg", few.images / "scene_0002.jpg")
    before = regions_of()
    edit(few.labels, rename_in_first_two)
    after = regions_of()
    assert before[0] and before[:2] == after[:2]
    assert before[2:] != after[2:]


@pytest.mark.parametrize("task", WITH_PLACES)
def test_names_and_order_change_no_finding(tmp_path, small, task):
    scenes = write_scenes(tmp_path / "first", task, 5, seed=0)
    shutil.copy(scenes.images / "scene_0001.jpg", scenes.images / "scene_0002.jpg")
    options = {"predictions": None, "detector": "difference", "overrides": [*small(3), "reference.min_score=0.005"]}
    assert findings_of(scenes, {}, **options) == findings_of(*renamed(scenes, tmp_path / "second", 2), **options)


def test_a_killed_run_keeps_its_finished_folds(tmp_path, regions_of, monkeypatch, capsys):
    from lederr.references.selftrained import run

    whole = regions_of()
    shutil.rmtree(tmp_path / "saved")
    train, calls = run.train, []

    def dying(*arguments):
        calls.append(None)
        if len(calls) == 2:
            raise KeyboardInterrupt
        train(*arguments)

    monkeypatch.setattr(run, "train", dying)
    with pytest.raises(KeyboardInterrupt):
        regions_of()
    assert not (tmp_path / "saved/self.json").exists()
    assert regions_of() == regions_of() == whole
    assert len(calls) == 3
    assert "self: reusing" in capsys.readouterr().err
    assert {path.name for path in (tmp_path / "saved").iterdir()} == {
        "self.json",
        ".self.json.made.json",
        ".self.json.kept",
    }


@pytest.mark.parametrize("task", WITH_PLACES)
def test_new_images_and_a_few_changed_labels_train_nothing(tmp_path, small, task, monkeypatch, capsys):
    from lederr.references.selftrained import features, run

    def predicted(count, **more):
        scenes = write_scenes(tmp_path / f"{count}", task, count, seed=0)
        options = {
            "labels": scenes.labels,
            "classes": scenes.classes,
            "overrides": [*small(2, **more), "reference.min_score=0"],
        }
        path = predict(scenes.images, reference="self", out=tmp_path / "out", **options)
        if path.is_dir():
            return {file.stem: np.load(file)["probabilities"].tobytes() for file in path.iterdir()}
        results = json.loads(path.read_text())
        return {
            name: [one for one in results if one["file_name"] == name] for name in {one["file_name"] for one in results}
        }

    calls = Counter()
    for module, name in ((run, "train"), (features, "extract")):
        real = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *given, name=name, real=real: calls.update([name]) or real(*given))
    first = predicted(10)
    assert calls == {"train": 2, "extract": 10}
    assert "roughly 0:00:" in capsys.readouterr().err

    second = predicted(11)
    assert calls == {"train": 2, "extract": 11}
    assert len(second) == 11 and {name: second[name] for name in first} == first
    assert "10 images keep their predictions, and 1 get new ones" in capsys.readouterr().err

    third = predicted(16)  # too much is new, but the features of the first ten stay
    assert calls == {"train": 4, "extract": 17}
    assert all(third[name] != first[name] for name in first)
    predicted(17, retrain_at=0)
    assert calls["train"] == 6


def test_an_image_that_comes_back_is_not_predicted_by_a_head_that_saw_it(tmp_path, few, regions_of):
    whole, original = regions_of(retrain_at=1), few.labels.read_text()
    for first in range(4):
        edit(few.labels, lambda document, first=first: document["images"].pop(first))
        assert regions_of(retrain_at=1) == whole[:first] + whole[first + 1 :]
        few.labels.write_text(original)
        assert regions_of(retrain_at=1) == whole


def test_predict_leaves_out_a_broken_image_that_has_no_label(tmp_path, few, small, capsys):
    (few.images / "extra.jpg").write_bytes(b"not an image")
    out = predict(few.images, reference="self", labels=few.labels, out=tmp_path / "out.json", overrides=small(1))
    assert "extra.jpg cannot be read" in capsys.readouterr().err
    assert "extra" not in out.read_text()


def test_images_beyond_the_disk_limit_are_predicted_too(tmp_path, regions_of):
    assert all(regions_of(cache_gb=1e-9, cache=tmp_path / "cache"))
    assert len(list((tmp_path / "cache").rglob("*.features.npy"))) == 2


def test_odd_images_do_not_stop_it(few, regions_of):
    def resize(document):
        document["images"][0].update(width=1900, height=9)
        document["annotations"] = [label for label in document["annotations"] if label["image_id"] != 1]

    Image.new("L", (1900, 9)).save(few.images / "scene_0001.jpg")
    (few.images / "scene_0002.jpg").write_bytes(b"not an image")
    edit(few.labels, resize)
    strip, broken, *rest = regions_of()
    assert broken is None
    assert strip and all(rest)
    assert all(region.box[2] <= 1900 and region.box[3] <= 9 for region in strip)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda document: document.update(annotations=[]), "no labels to learn from"),
        (lambda document: document.update(images=document["images"][:1]), "two or more"),
    ],
)
def test_too_little_to_learn_from_is_refused(few, regions_of, change, cause):
    edit(few.labels, change)
    with pytest.raises(InputError, match=cause):
        regions_of()


@pytest.mark.parametrize(("name", "depth"), [("facebook/dinov2-small", 768), ("timm/resnet18.a1_in1k", 768)])
def test_real_backbones_see_where_things_are_across_windows(transformers, name, depth):
    from lederr.references.selftrained.backbone import extract

    pixels = np.zeros((64, 50 * TOKEN, 3), np.uint8)
    pixels[:, 35 * TOKEN :] = np.random.default_rng(0).integers(0, 256, (64, 15 * TOKEN, 3))
    features = extract(name, None, "cpu", pixels, pixels.shape[:2]).astype(np.float32)
    assert features.shape == (4, 50, depth)
    dark, also_dark, noisy = features[1, 10], features[1, 28], features[1, 42]
    assert dark @ also_dark > dark @ noisy


@pytest.mark.parametrize(
    ("size", "object_side", "shape"),
    [
        ((640, 480), 96, (240, 320)),
        ((256, 256), 10, (400, 400)),
        ((32, 32), 20, (192, 192)),
        ((20000, 20000), 30, (2000, 2000)),
        ((480, 352), None, (352, 480)),
    ],
)
def test_the_working_size_follows_the_labels(size, object_side, shape):
    image, sides = ImageInfo("a.png", *size), np.array([object_side] if object_side else [])
    assert Scale.choose([image], sides, 48, 1.5, 4_000_000).shape(image) == pytest.approx(shape, abs=TOKEN / 2)


@pytest.mark.parametrize("link", [".self.json.partial", ".self.json.kept/features-mine"])
def test_nothing_is_removed_through_a_link(tmp_path, regions_of, link):
    files = [tmp_path / "mine" / name for name in ("photos/a.jpg", "scan.npy", "0123456789abcdef/a.jpg")]
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    (tmp_path / "saved" / link).parent.mkdir(parents=True)
    (tmp_path / "saved" / link).symlink_to(tmp_path / "mine")
    assert all(regions_of())
    assert all(file.exists() for file in files)


def test_features_that_were_cut_short_are_made_again(tmp_path, regions_of):
    whole = regions_of()
    (tmp_path / "saved/self.json").unlink()
    for size, file in zip((0, 200), (tmp_path / "saved").rglob("*.features.npy"), strict=False):
        file.write_bytes(file.read_bytes()[:size])
    assert regions_of() == whole


def test_a_head_is_not_joined_by_one_of_other_folds(tmp_path, few, read, regions_of, monkeypatch):
    """In a large dataset, an image can leave without the plan's knowledge."""
    from lederr.references.selftrained import plan

    monkeypatch.setattr(plan, "_WITNESSES", 1)
    regions_of()
    (tmp_path / "saved/self.json").unlink()
    min((tmp_path / "saved").rglob("heads/*.shard")).unlink()
    second = plan._by_content(read(few.labels, images=few.images), 0)[1].image.id
    edit(few.labels, lambda document: document.update(images=[x for x in document["images"] if x["id"] != second]))
    assert all(regions_of())
