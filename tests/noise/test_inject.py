from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from lederr.config import load_config
from lederr.fixes.apply import apply_findings
from lederr.noise import NoiseSettings, Priors, inject
from lederr.structures import VOID, Classes, ImageInfo, Kind, Layer, Region, Sample, Task
from lederr.structures.maps import map_regions
from lederr.structures.masks import Crop, crop_of
from tests.tasks import WITH_PLACES

SHAPE = (96, 128)
CLASSES = Classes(("sky", "road", "car", "sign", "pole"), frozenset({2, 3, 4}))
PAPER = load_config(["data.min_area=20"]).section("noise", NoiseSettings)
REALISTIC = load_config(["data.min_area=20", "noise=realistic"]).section("noise", NoiseSettings)
HUMAN = load_config(["data.min_area=20", "noise=human"]).section("noise", NoiseSettings)
every_task = pytest.mark.parametrize("task", WITH_PLACES)
seeds = st.integers(0, 10**6)


def scene(task, seed):
    rng = np.random.default_rng(seed)
    class_map = np.zeros(SHAPE, np.int16)
    class_map[48:], class_map[:, :3] = 1, VOID
    regions = []
    for place in range(rng.integers(0, 12)):
        (left, top), (width, height) = rng.integers(0, (105, 73)).tolist(), rng.integers(5, 24, 2).tolist()
        category, right, bottom = int(rng.integers(2, 5)), left + width, top + height
        class_map[top:bottom, left:right] = category
        outlines = [[left, top, right, top, right, bottom]], Crop(left, top, np.ones((height, width), bool)).rle(SHAPE)
        outline = outlines[place % 2] if task is Task.INSTANCES else None
        regions.append(Region(category, (left, top, right, bottom), outline, crowd=place == 10, place=place))
    labels = Layer(class_map=class_map) if task is Task.SEMANTIC else Layer(tuple(regions))
    return Sample(ImageInfo(f"{seed}.jpg", SHAPE[1], SHAPE[0]), labels)


def content(labels):
    if labels.class_map is not None:
        return labels.class_map.tobytes()
    return sorted(repr((one.category, one.box, one.outline, one.crowd)) for one in labels.regions)


@every_task
@given(seed=seeds, rate=st.floats(0, 1), settings=st.sampled_from([PAPER, REALISTIC, HUMAN]))
def test_applying_the_findings_restores_the_labels(task, seed, rate, settings):
    clean = scene(task, seed)
    noisy, findings = inject(clean, task, CLASSES, replace(settings, rate=rate), seed)
    assert (content(noisy.labels) != content(clean.labels)) == bool(findings)
    for order in (findings, findings[::-1]):
        assert content(apply_findings(noisy.labels, order, SHAPE)) == content(scene(task, seed).labels)


@every_task
@given(seed=seeds, settings=st.sampled_from([PAPER, REALISTIC]))
def test_a_rate_of_zero_changes_nothing(task, seed, settings):
    noisy, findings = inject(scene(task, seed), task, CLASSES, replace(settings, rate=0), seed)
    assert findings == []
    assert content(noisy.labels) == content(scene(task, seed).labels)


@every_task
@pytest.mark.parametrize(("settings", "rate"), [(PAPER, 0.05), (PAPER, 0.2), (REALISTIC, 0.2), (REALISTIC, 0.9)])
def test_the_share_of_errors_matches_the_rate(task, settings, rate):
    labels, errors = 0, Counter()
    for seed in range(250):
        clean = scene(task, seed)
        if task is Task.SEMANTIC:
            labels += len(list(map_regions(clean.labels.class_map, CLASSES.things, settings.min_area)))
        labels += sum(not region.crowd for region in clean.labels.regions)
        errors.update(one.reason for one in inject(clean, task, CLASSES, replace(settings, rate=rate), 0)[1])
    assert errors.total() / labels == pytest.approx(rate, abs=3 * (rate * (1 - rate) / labels) ** 0.5)
    if settings is PAPER:
        third = errors.total() / 3
        assert list(errors.values()) == pytest.approx([third] * 3, abs=3 * third**0.5)


@every_task
def test_errors_follow_the_name_seed_and_copy_alone(task):
    def errors(name="a.jpg", seed=0, copy=0):
        sample = Sample(ImageInfo(name, SHAPE[1], SHAPE[0]), scene(task, 0).labels)
        return inject(sample, task, CLASSES, replace(PAPER, rate=0.8), seed, copy)[1]

    assert errors() == errors() == errors(name="a.png")
    assert errors() not in (errors(name="b.jpg"), errors(seed=1), errors(copy=1))


@given(seed=seeds)
def test_a_drop_leaves_no_hole_and_nothing_is_painted_on_void(seed):
    clean = scene(Task.SEMANTIC, seed)
    noisy, findings = inject(clean, Task.SEMANTIC, CLASSES, replace(PAPER, rate=1), seed)
    assert ((noisy.labels.class_map == VOID) == (clean.labels.class_map == VOID)).all()
    for crop in (crop_of(one.region, SHAPE) for one in findings if one.kind is Kind.MISSING):
        assert set(noisy.labels.class_map[crop.window][crop.mask]) <= {0, 1}


@given(seed=seeds, irregularity=st.floats(0, 1), spikiness=st.floats(0, 1))
def test_spawned_polygons_lie_in_the_frame(seed, irregularity, spikiness):
    settings = replace(PAPER, rate=1, mix={"spawn": 1}, irregularity=irregularity, spikiness=spikiness)
    for finding in inject(scene(Task.INSTANCES, seed), Task.INSTANCES, CLASSES, settings, seed)[1]:
        left, top, right, bottom = finding.region.box
        assert 0 <= left < right <= SHAPE[1] and 0 <= top < bottom <= SHAPE[0]
        assert len(finding.region.outline[0]) >= 6


def test_a_single_class_is_never_flipped_and_other_classes_are_left_alone():
    cars, settings = replace(CLASSES, things=frozenset({2})), replace(PAPER, rate=1)
    findings = [one for seed in range(20) for one in inject(scene(Task.BOXES, seed), Task.BOXES, cars, settings, 0)[1]]
    assert {(one.kind, one.region.category) for one in findings} == {(Kind.MISSING, 2), (Kind.SPURIOUS, 2)}


def test_realistic_noise_drops_small_objects_and_flips_to_confusable_classes():
    labels = Layer((Region(2, (10, 10, 14, 14), place=0), Region(2, (40, 10, 120, 90), place=1)))
    confusion = np.full((5, 5), 1e-9)
    confusion[2, 4] = 1
    priors = Priors(csr_array(confusion))
    sample, settings = Sample(ImageInfo("a", 128, 96), labels), replace(REALISTIC, rate=0.5)
    found = [one for s in range(300) for one in inject(sample, Task.BOXES, CLASSES, settings, s, 0, priors)[1]]
    dropped = Counter(one.region.box[0] for one in found if one.kind is Kind.MISSING)
    assert dropped[10] > 2 * dropped[40] > 0
    assert {one.region.category for one in found if one.kind is Kind.WRONG_CLASS} == {4}
