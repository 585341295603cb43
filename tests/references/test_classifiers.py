"""Frozen models for the classes of whole images."""

import json

import numpy as np
import pytest
from PIL import Image
from scipy.special import expit

import lederr
from lederr.config import load_config
from lederr.references.run import run_reference
from lederr.references.settings import ReferenceSettings
from lederr.references.store import read_saved
from lederr.structures import Classes, Dataset, Entry, ImageInfo, Layer, Task
from lederr.structures.whole import class_scores
from lederr.support.errors import InputError
from lederr.support.workers import Workers
from tests.references import test_onnx as graphs
from tests.references import tiny

OURS, THEIRS = ("ball", "crate", "cone"), ("Crate", "yak", "box, crate", "ball")
CHANCES = np.array([0.4, 0.3, 0.2, 0.1])


@pytest.fixture
def photo(tmp_path):
    (tmp_path / "images").mkdir()
    picture = Image.new("RGB", (200, 100), (0, 0, 255))
    picture.paste((255, 0, 0), (50, 0, 150, 100))
    picture.save(file := tmp_path / "images/a.png")
    return ImageInfo(file.name, 200, 100, path=file)


@pytest.fixture
def scores(tmp_path, photo, options):
    def of(model, task=Task.CLASSES):
        dataset, out = Dataset(task, Classes.of_objects(OURS), [Entry(photo, Layer())]), tmp_path / "out.json"
        settings = load_config().section("reference", ReferenceSettings)
        receipt = run_reference(str(model), dataset, dataset, out, settings, Workers(1), 0)
        predictions = read_saved(str(model), out, receipt, dataset, options)
        layer = predictions.layers[0].load()
        assert not predictions.has_outlines and {region.box for region in layer.regions} == {(0, 0, 200, 100)}
        return class_scores([layer], len(OURS))[0].tolist()

    return of


@pytest.fixture
def classifier(transformers, tmp_path):
    def saved(**settings):
        import torch

        model = tiny.vit(transformers, THEIRS, **settings)
        model.classifier.weight.data.zero_()
        model.classifier.bias.data.copy_(torch.tensor(np.log(CHANCES)))
        return tiny.save(tmp_path / "model", model, transformers.ViTImageProcessor(size={"height": 32, "width": 32}))

    return saved


def test_a_softmax_is_summed_by_our_classes_and_the_rest_stays_unclaimed(classifier, scores):
    assert scores(classifier()) == pytest.approx([0.1, 0.6, 0], abs=1e-5)


def test_of_classes_that_do_not_exclude_each_other_the_highest_counts(classifier, scores):
    model = classifier(problem_type="multi_label_classification")
    assert scores(model) == pytest.approx([0.1 / 1.1, 0.4 / 1.4, 0], abs=1e-5)


def test_predict_gives_a_classifiers_own_classes(classifier, photo, tmp_path):
    for task in (None, "classes"):
        out = lederr.predict(photo.path.parent, reference=classifier(), task=task, out=tmp_path / f"{task}.json")
        results = [(one["category_id"], one["bbox"], one["score"]) for one in json.loads(out.read_text())]
        assert results == [(at, [0, 0, 200, 100], pytest.approx(own, abs=1e-5)) for at, own in enumerate(CHANCES)]


def test_a_detector_votes_with_its_highest_score_of_each_class(tmp_path, scores):
    rows = [[*graphs.PADDED, 0.9, 1], [20, 20, 30, 30, 0.6, 1], [20, 20, 30, 30, 0.3, 0]]
    model = graphs.save(tmp_path / "model.onnx", {"output0": [rows]}, **graphs.NAMED)
    assert scores(model) == pytest.approx([0.3, 0.9, 0])


def test_a_model_for_another_task_is_refused(transformers, tmp_path, classifier, scores):
    segmenter = tiny.save(tmp_path / "maps", tiny.segformer(transformers), transformers.SegformerImageProcessor())
    with pytest.raises(InputError, match="gives label maps, and classes of whole images need a classifier or a"):
        scores(segmenter)
    with pytest.raises(InputError, match="classifies whole images, and these labels are objects"):
        scores(model := classifier(), Task.BOXES)
    with pytest.raises(InputError, match="classifies whole images, and label maps need"):
        scores(model, Task.SEMANTIC)


@pytest.mark.parametrize(
    ("output", "config", "expected"),
    [
        (CHANCES, {}, [0.1, 0.6, 0]),
        (np.log(CHANCES) + 5, {}, [0.1, 0.6, 0]),
        ([0.9, 0.8, 0.7, 0.6], {}, [0.6, 0.9, 0]),
        ([2, 0, 1, -1], {"problem_type": "multi_label_classification"}, [expit(-1), expit(2), 0]),
        ([*CHANCES, 0, 0.001, 0], {"id2label": dict(enumerate([*THEIRS, "a", "b", "c"]))}, [0.1, 0.6, 0]),
    ],
    ids=["softmax", "logits", "sigmoids", "logits of sigmoids", "as wide as YOLOv7's rows"],
)
def test_an_onnx_classifier_gives_chances_or_logits(tmp_path, scores, output, config, expected):
    (tmp_path / "config.json").write_text(json.dumps({"id2label": dict(enumerate(THEIRS))} | config))
    assert scores(graphs.save(tmp_path / "model.onnx", {"output": [output]})) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("processor", "shape", "red"),
    [
        ({}, (224, 224), (1 - 0.485) / 0.229),
        ({"size": {"height": 32, "width": 48}, "image_mean": [0.5] * 3, "image_std": [0.5] * 3}, (32, 48), 0),
        ({"size": {"shortest_edge": 64}, "crop_size": {"height": 32, "width": 32}, "do_normalize": False}, (32, 32), 1),
    ],
    ids=["ImageNet's", "stretched", "cropped"],
)
def test_it_sees_what_its_processor_would_show_it(tmp_path, scores, monkeypatch, processor, shape, red):
    from lederr.references.onnx.session import Session

    run, seen = Session.run, []
    monkeypatch.setattr(Session, "run", lambda session, image: seen.append(image) or run(session, image))
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(processor))
    scores(graphs.save(tmp_path / "model.onnx", {"output": [CHANCES]}, (1, 3, "h", "w"), names=list(THEIRS)))
    assert (seen[-1].shape[:2], seen[-1][..., 0].mean()) == (shape, pytest.approx(red, abs=0.01))
