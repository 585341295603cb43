"""Names, ids and the order of images, labels and predictions change no finding."""

import json
import shutil
from collections import Counter

import numpy as np
import pytest

import lederr
from lederr.commands.options import data_options
from lederr.config import load_config
from lederr.detectors.candidates import Scope
from lederr.detectors.choice import NAMES
from lederr.formats import read_labels, read_predictions
from lederr.scenes import write_scenes
from lederr.structures import Classes, Dataset, Entry, ImageInfo, Layer, Region, Sample, Task
from lederr.structures.content import identity, shuffled
from lederr.support.workers import Workers
from tests.detectors.renaming import findings_of, renamed
from tests.tasks import WITH_PLACES

# The samples are smaller than the dataset, so that it matters which images they take.
QUICK = ["regions.max_copies=4", "regions.folds=2", "regions.trees=12", "regions.images=24", "voting.images=20"]
QUICK += ["regions.min_labels=20", "regions.min_errors=20", "run.processes=1"]


@pytest.fixture(scope="module", params=WITH_PLACES)
def twins(request, tmp_path_factory):
    """One dataset under two sets of names. It has ties of every sort."""
    folder = tmp_path_factory.mktemp(request.param)
    scenes = write_scenes(folder / "first", request.param, 30, seed=3)
    if request.param is Task.SEMANTIC:
        for number in range(2, 8):
            shutil.copy(scenes.labels / "scene_0001.png", scenes.labels / f"scene_000{number}.png")
    else:
        coco, results = json.loads(scenes.labels.read_text()), json.loads(scenes.predictions.read_text())
        labels = [one for one in coco["annotations"] if one["image_id"] > 4]
        labels += [one | {"id": 1000 + one["id"], "category_id": 1 + one["id"] % 4} for one in labels[::9]]
        results = [one | {"score": max(round(one["score"], 1), 0.1)} for one in results if one["image_id"] % 7]
        results += [one | {"category_id": 1 + one["category_id"] % 4} for one in results[::5]]
        scenes.labels.write_text(json.dumps(coco | {"annotations": labels}))
        scenes.predictions.write_text(json.dumps(results))
    return (scenes, {}), renamed(scenes, folder / "second", seed=0)


@pytest.mark.parametrize("detector", NAMES)
def test_each_detector_finds_the_same(twins, detector):
    first, second = (findings_of(*twin, detector=detector, overrides=QUICK) for twin in twins)
    assert first == second


def test_regions_finds_the_same_without_images_and_the_seed_matters(twins):
    first, second = (findings_of(*twin, images=None, overrides=QUICK) for twin in twins)
    assert first == second != findings_of(*twins[0], images=None, overrides=QUICK, seed=1)


def test_a_vote_finds_the_same(twins, tmp_path):
    def voted(scenes, names):
        other = tmp_path / scenes.predictions.parent.name / scenes.predictions.name
        other.parent.mkdir()
        if scenes.predictions.is_dir():
            other.mkdir()
            for file in scenes.predictions.iterdir():
                np.savez(other / file.name, probabilities=np.roll(np.load(file)["probabilities"], 2, 2))
        else:
            results = json.loads(scenes.predictions.read_text())
            other.write_text(json.dumps([one for one in results if one["bbox"][0] % 3]))
        predictions = [scenes.predictions, other]
        return findings_of(scenes, names, predictions=predictions, detector="difference", overrides=QUICK)

    assert voted(*twins[0]) == voted(*twins[1])


def test_with_images_a_models_last_digits_hardly_move_a_score(tmp_path):
    scenes = write_scenes(tmp_path, Task.BOXES, 30, seed=3)
    results = json.loads(scenes.predictions.read_text())

    def scores(nudge, images=scenes.images):
        nudged = [one | {"score": one["score"] - nudge} for one in results]
        findings = lederr.audit(scenes.labels, images=images, predictions=nudged, overrides=QUICK).findings
        return [(one["file_name"], one["kind"], round(one["score"], 2)) for one in findings[:10]]

    assert scores(0) == scores(1e-6)

    # One picture for all would put them into one fold, and leave its trees nothing to learn from.
    (blank := tmp_path / "blank").mkdir()
    for image in scenes.images.iterdir():
        shutil.copy(min(scenes.images.iterdir()), blank / image.name)
    dataset = read_labels(scenes.labels, options := data_options(load_config(), None, None, None, None), blank)
    dataset = dataset.with_predictions(read_predictions(scenes.predictions, dataset, options))
    assert len({Scope.of(dataset, 1).identity(entry.load()) for entry in dataset.entries}) == 30


def test_images_that_are_alike_scatter_over_the_order():
    entries = [
        Entry(ImageInfo(f"{number}.jpg", 99, 99), Layer(() if number < 300 else (Region(0, (0, 0, 9, number)),)))
        for number in range(600)
    ]
    order = shuffled(Dataset(Task.BOXES, Classes.of_objects(["cat"]), entries), [], 0, Workers(1))
    assert 30 < Counter(index < 300 for index in order[:100])[True] < 70


def test_an_identity_outlasts_edits_formats_and_the_numbering_of_classes():
    image, cat = ImageInfo("a.jpg", 99, 99), Region(0, (10.5, 10, 20, 20))
    as_yolo, names = Region(1, (10.49999, 9.99999, 20.00001, 20)), ("cat", "dog")
    assert identity(Sample(image, Layer((cat,)), Layer((cat,))), names) == identity(
        Sample(image, Layer(), Layer((cat,))), names
    )
    unseen = identity(Sample(image, Layer((cat,)), Layer()), names)
    assert unseen == identity(Sample(image, Layer((as_yolo,)), Layer()), names[::-1])
    assert unseen != identity(Sample(image, Layer((as_yolo,)), Layer()), names)
