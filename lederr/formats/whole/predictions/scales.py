"""Tells probabilities from percentages and logits, and turns each into scores from 0 to 1."""

from collections.abc import Callable

import numpy as np

from lederr.formats.predictions.agreement import Matching
from lederr.structures.boxes import Floats

Scale = Callable[[Floats], Floats]  # of (N, K) scores
SLACK = 0.01


def sigmoid(logits: Floats) -> Floats:
    return 1 / (1 + np.exp(-np.clip(logits, -50, 50)))


def softmax(logits: Floats) -> Floats:
    powers = np.exp(logits - np.maximum(logits.max(1, keepdims=True), -1e300))
    return powers / np.maximum(powers.sum(1, keepdims=True), 1e-300)


def scale_of(matching: Matching, sample: Floats, is_exclusive: bool, is_bytes: bool = False) -> Scale:
    """`sample` has some sound rows, with −∞ for a class that a row does not list."""
    given = np.where(sample == -np.inf, 0, sample)
    low, high, sums = given.min(1), given.max(1), given.sum(1)
    if np.mean((low < -SLACK) | (high > 1 + SLACK)) <= 0.1 and high.max() > 0:
        return lambda scores: np.where(scores == -np.inf, 0, scores)
    if low.min() >= 0:
        fitting = (full for full in (100, 255) if np.abs(sums - full).max() <= 0.05 * full)
        if full := next(fitting, 255 if is_bytes else 100 if 20 < high.max() <= 100 else None):
            matching.tell(f"its scores are read as {'percentages' if full == 100 else 'shares of 255'}.")
            return lambda scores: np.maximum(scores, 0) / full
        if high.max() == 0:
            return lambda scores: np.where(scores == -np.inf, 0, scores)
    if high.max() <= 0 and np.abs(np.exp(sample).sum(1) - 1).max() <= 0.05:
        matching.tell("its scores are read as the logarithms of probabilities.")
        return softmax
    if is_exclusive and np.median(np.isfinite(sample).sum(1)) > 1:
        matching.tell("its scores lie outside 0 to 1, so they are read as logits, with a softmax over the classes.")
        return softmax
    matching.tell("its scores lie outside 0 to 1, so they are read as logits, with a sigmoid for each class.")
    return sigmoid
