import pytest

import lederr
from lederr.scenes import write_scenes
from tests.tasks import WITH_PLACES

QUICK = ["regions.max_copies=5", "regions.folds=2", "regions.trees=40", "report.top=0", "run.processes=1"]
QUICK += ["regions.opinions.sam.enabled=false", "reference.sam.enabled=false"]


@pytest.fixture(scope="module", params=WITH_PLACES)
def case(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    scenes = write_scenes(folder, request.param, 60, seed=1)
    shared = {"images": scenes.images, "classes": scenes.classes, "overrides": QUICK}
    noisy = lederr.inject(scenes.labels, out=folder / "truth", **shared)

    def audit(detector):
        report = lederr.audit(
            noisy.labels, predictions=scenes.predictions, detector=detector, out=folder / detector, **shared
        )
        return report, lederr.evaluate(noisy.folder, report.folder)

    return audit


def test_regions_learns_and_finds_most_errors_with_their_kinds(case):
    report, scores = case("regions")
    assert not any("too little" in notice for notice in report.summary["notices"])
    assert scores["AP50"] > 80
    assert scores["kind_accuracy"] > 0.8


@pytest.mark.parametrize(("detector", "least"), [("difference", 65), ("confident", 55), ("uncertainty", 25)])
def test_the_baselines_find_errors(case, detector, least):
    assert case(detector)[1]["AP50"] > least


def scores_on_coco(shared_data, folder, predictions, *noise):
    """The AP50 of `regions` and of the plain rule."""
    coco, scores = shared_data / "coco", []
    options = {"task": "boxes", "overrides": [*QUICK, *noise]}
    noisy = lederr.inject(coco / "instances.json", out=folder / "truth", rate=0.1, **options)
    for detector in ("regions", "difference"):
        given = coco / "predictions" / predictions
        lederr.audit(noisy.labels, predictions=given, detector=detector, out=folder / detector, **options)
        scores.append(lederr.evaluate(noisy.folder, folder / detector)["AP50"])
    return scores


def test_on_real_data_regions_is_far_ahead_of_the_plain_rule(shared_data, tmp_path):
    regions, rule = scores_on_coco(shared_data, tmp_path, "detr-resnet-50.json")
    assert regions > 1.4 * rule > 28


def test_with_a_weak_reference_regions_is_not_behind_the_plain_rule(shared_data, tmp_path):
    regions, rule = scores_on_coco(shared_data, tmp_path, "yolov8n-500-images.json", "noise=realistic")
    assert regions > rule > 15
