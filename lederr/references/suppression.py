"""Of a detector's many boxes on one object, keep the surest."""

import cv2
import numpy as np
from numpy.typing import NDArray

from lederr.structures.boxes import Floats

MOST_OVERLAP = 0.7  # Ultralytics' default, so that its own saved predictions agree
MOST_OBJECTS = 1000  # in an image
_MOST_TURNED = 3000  # that are compared with each other

Rows = NDArray[np.intp]


def surest_boxes(boxes: Floats, scores: Floats, classes: Rows) -> Rows:
    """The rows that stay of (N, 4) corners, surest first."""
    sized = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])
    return np.array(cv2.dnn.NMSBoxesBatched(sized, scores, classes, 0, MOST_OVERLAP), np.intp)[:MOST_OBJECTS]


def surest_turned(boxes: Floats, scores: Floats, classes: Rows) -> Rows:
    """The same for (N, 5) centres, sides and angles. As in Ultralytics, a box that goes still removes weaker ones."""
    order = np.argsort(-scores, kind="stable")[:_MOST_TURNED]
    is_same = (_gaussian_overlap(boxes[order]) >= MOST_OVERLAP) & (classes[order] == classes[order, None])
    return order[~np.triu(is_same, 1).any(0)][:MOST_OBJECTS]


def _gaussian_overlap(boxes: Floats) -> Floats:
    """(N, N) ProbIoU: one less the Hellinger distance between normal distributions with the boxes' moments."""
    x, y, width, height, angle = boxes.astype(np.float32).T
    along, across, cos, sin = width**2 / 12 + 1e-6, height**2 / 12 + 1e-6, np.cos(angle), np.sin(angle)
    moments = along * cos**2 + across * sin**2, along * sin**2 + across * cos**2, (along - across) * cos * sin
    xx, yy, xy = ((one + one[:, None]) / 2 for one in moments)
    dx, dy, joint, own = x - x[:, None], y - y[:, None], (xx * yy - xy**2).clip(1e-12), np.sqrt(along * across)
    apart = (yy * dx**2 - 2 * xy * dx * dy + xx * dy**2) / joint / 8
    shared = np.exp(-apart) * np.sqrt(own * own[:, None] / joint)
    return 1 - np.sqrt((1 - shared).clip(0))
