import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from pycocotools import mask as coco_mask
from scipy import ndimage

from lederr.structures import VOID, Classes, Region
from lederr.structures.maps import components, difference, fill_from_around
from lederr.structures.masks import Crop, as_text, crop_of, rle_of
from lederr.structures.overlap import box_iou, crop_iou, region_iou, shared_area

masks = arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=12), fill=st.nothing())


def whole(crop, shape):
    mask = np.zeros(shape, bool)
    mask[crop.window] = crop.mask
    return mask


@settings(max_examples=150)
@given(masks)
def test_a_crop_encodes_as_pycocotools_encodes_the_frame(mask):
    region = Crop.tight(mask).region(0, mask.shape)
    assert region.outline["counts"].encode() == coco_mask.encode(np.asfortranarray(mask, np.uint8))["counts"]
    assert (whole(crop_of(region, mask.shape), mask.shape) == mask).all()


@pytest.mark.parametrize("seed", range(20))
def test_a_mask_decodes_inside_its_box_as_pycocotools_decodes_the_frame(seed):
    rng, shape = np.random.default_rng(seed), (300, 170)
    rings = [(rng.normal(rng.random(2) * shape[::-1], 40, (7, 2))).ravel().tolist() for _ in range(1 + seed % 3)]
    edges = np.sort(rng.integers(np.prod(shape), size=5).repeat(rng.integers(1, 3, 5)))  # with runs of no length
    runs = {"size": shape, "counts": np.diff(edges, prepend=0, append=np.prod(shape)).tolist()}
    for outline in (rings, as_text(coco_mask.frPyObjects(runs, *shape))):
        region = Region(0, (0, 0, 1, 1), outline)
        assert (whole(crop_of(region, shape), shape) == coco_mask.decode(rle_of(region, shape))).all()


@given(masks, masks, st.integers(0, 14), st.integers(0, 14))
def test_crops_are_laid_over_each_other_as_in_the_frame(mask, other, left, top):
    first, second, shape = Crop(7, 7, mask), Crop(left, top, other), (30, 30)
    assert (first.over(second) == whole(first, shape)[second.window]).all()
    assert (whole(first.joined(second), shape) == whole(first, shape) | whole(second, shape)).all()


@settings(max_examples=150)
@given(masks, st.integers(1, 5))
def test_components_are_those_of_scipy(mask, min_area):
    parts, count = ndimage.label(mask, np.ones((3, 3)))
    expected = [(parts == part).tobytes() for part in range(1, count + 1) if (parts == part).sum() >= min_area]
    assert sorted(whole(crop, mask.shape).tobytes() for crop in components(mask, min_area)) == sorted(expected)


@pytest.mark.parametrize("share", [0.05, 0.35, 0.6])
def test_the_components_of_a_large_speckled_mask_are_those_of_scipy(share):
    mask = np.random.default_rng(0).random((130, 140)) < share
    mask[5, 10:40] = True
    parts = ndimage.label(mask, np.ones((3, 3)))[0]
    expected = [(parts == part).tobytes() for part in np.flatnonzero(np.bincount(parts.ravel()) >= 30) if part]
    assert sorted(whole(crop, mask.shape).tobytes() for crop in components(mask, 30)) == sorted(expected)


def test_an_island_in_a_hole_is_a_component_of_its_own():
    mask = np.ones((7, 7), bool)
    mask[1:6, 1:6], mask[3, 3] = False, True
    assert sorted(crop.area for crop in components(mask, 1)) == [1, 24]


@given(masks, st.integers(0, 99))
def test_crops_and_encoded_masks_overlap_as_their_pixels_do(mask, seed):
    other = np.random.default_rng(seed).random(mask.shape) < 0.2
    first, second = Crop.tight(mask), Crop.tight(other)
    iou = crop_iou([first], [second])
    assert iou.item() == (mask & other).sum() / max((mask | other).sum(), 1)
    assert region_iou([first.region(0, mask.shape)], [second.region(0, mask.shape)], mask.shape, True) == iou
    assert shared_area(iou, first.area, second.area).item() == pytest.approx((mask & other).sum())


def test_boxes_overlap_by_their_areas():
    boxes = np.array([[0, 0, 4, 4], [2, 0, 6, 4], [4, 4, 4, 4]])
    assert box_iou(boxes, boxes[:2]).tolist() == [[1, 1 / 3], [1 / 3, 1], [0, 0]]
    assert box_iou(boxes, boxes[:0]).shape == (3, 0)


def test_the_box_stands_in_for_a_degenerate_polygon():
    assert crop_of(Region(0, (1, 2, 4, 6), [[1, 2, 4, 6]]), (8, 8)).box == (1, 2, 4, 6)


def test_void_never_disagrees():
    labels, prediction = np.array([[[0, 1, VOID, 1]], [[0, 0, 1, VOID]]], np.int16)
    assert difference(labels, prediction).tolist() == [[False, True, False, False]]


def test_a_fill_takes_the_nearest_stuff_and_no_thing_or_void():
    class_map = np.array([[0, VOID, 2, 2, 2, 2, 3, 1]], np.int16)
    classes = Classes(("sky", "road", "car", "pole"), frozenset({2, 3}))
    assert fill_from_around(class_map, Crop.tight(class_map == 2), classes).tolist() == [0, 0, 1, 1]
