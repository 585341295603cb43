"""The sparse and the quick functions give what the plain ones do."""

import msgspec
import numpy as np
import pytest

from lederr.structures import Finding, Kind, Layer, Region
from lederr.structures.boxes import box_array, to_xywh
from lederr.structures.content import InOrder
from lederr.structures.masks import crop_of
from lederr.structures.nearby import findings_near, regions_near
from lederr.structures.overlap import box_iou, box_pairs, crop_pairs, region_iou, region_pairs

SHAPE = 400, 500
COUNTS = [(0, 5), (5, 0), (9, 14), (450, 400), (2, 4200)]  # the last two go through the tree


def scattered(count, seed):
    """On whole pixels, so that some only touch and some have no area; and one over all the others."""
    rng = np.random.default_rng(seed)
    corners = rng.integers(0, 380, (count, 2)) // (4 if count < 20 else 1)
    boxes = np.hstack([corners, corners + rng.integers(0, 20, (count, 2))]).astype(float)
    boxes[:1] = 0, 0, 450, 390
    return [Region(int(rng.integers(3)), tuple(box)) for box in boxes.tolist()]


def assert_cells_of(matrix, pairs):
    assert np.column_stack(pairs[:2]).tolist() == np.argwhere(matrix).tolist()
    assert pairs.iou.tolist() == matrix[matrix > 0].tolist()


@pytest.mark.parametrize("counts", COUNTS)
def test_pairs_of_boxes_are_the_cells_of_the_matrix(counts):
    first, second = (box_array(scattered(count, seed)) for seed, count in enumerate(counts))
    assert_cells_of(box_iou(first, second), box_pairs(first, second))


@pytest.mark.parametrize("counts", COUNTS[:-1])
def test_pairs_of_masks_are_the_cells_of_the_matrix_whatever_their_boxes_say(counts):
    def triangle(region):
        left, top, right, bottom = region.box
        return region.replace(box=(0, 0, 1, 1), outline=[[left, top, right, top, left, bottom]])

    first, second = ([*map(triangle, scattered(count, seed))] for seed, count in enumerate(counts))
    matrix = region_iou(first, second, SHAPE, by_mask=True)
    assert_cells_of(matrix, region_pairs(first, second, SHAPE, by_mask=True))
    crops = [[crop_of(region, SHAPE) for region in side] for side in (first, second)]
    assert_cells_of(matrix, crop_pairs(*crops))
    assert_cells_of(np.triu(region_iou(first, first, SHAPE, by_mask=True), 1), crop_pairs(crops[0]))


def test_all_that_a_finding_takes_adds_or_paints_counts_as_its_place():
    own, moved, part, painted, beside, far = (Region(0, (x, 0, x + 10, 10)) for x in (0, 100, 200, 300, 11.5, 400))
    findings = [
        Finding(Kind.SPURIOUS, own),
        Finding(Kind.MISPLACED, own, 0, moved),
        Finding(Kind.MISPLACED, moved, 0, moved, added=(part,)),
        Finding(Kind.MISSING, part, 0, paint=(painted,)),
    ]
    assert regions_near(findings, [own, moved, part, painted, far]) == [[0], [0, 1], [1, 2], [2, 3]]
    assert findings_near(findings, findings) == [[0, 1], [0, 1, 2], [1, 2, 3], [2, 3]]
    assert [regions_near(findings[:1], [beside], margin) for margin in (0.5, 2)] == [[[]], [[0]]]


def test_a_box_is_rounded_as_python_rounds():
    rng = np.random.default_rng(0)
    values = np.concatenate([rng.normal(0, 10.0 ** rng.integers(-9, 10, 3000)), (np.arange(3000) + 0.5) / 1e8 + 17])
    for value in [*values.tolist(), *(np.arange(2000) / 512).tolist(), -1e-12]:
        assert repr(to_xywh((value, 0, value, 0))[0]) == repr(round(value, 8))


@pytest.mark.parametrize("seed", range(5))
def test_regions_load_by_score_then_whole_corners_then_class_then_shape(seed):
    rng, names = np.random.default_rng(seed), ["b", "a"]
    regions = [
        Region(int(category), (left + fraction / 10, 0, 9, 9), [[0, 0, 9, 9, int(corner), 5]], score / 2, place=place)
        for place, (category, left, fraction, corner, score) in enumerate(rng.integers(2, size=(40, 5)).tolist())
    ]

    def plain(one):
        return -one.score, int(one.box[0]), names[one.category], one.box, msgspec.json.encode(one.outline)

    assert list(InOrder(Layer(tuple(regions)), names).load().regions) == sorted(regions, key=plain)
