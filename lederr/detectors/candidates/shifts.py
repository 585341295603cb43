"""Candidates in label maps where a labelled thing may also lie beside its object."""

from collections.abc import Sequence

import numpy as np

from lederr.detectors.candidates.base import MISPLACED, SPURIOUS, Ints, Scope
from lederr.detectors.candidates.maps import MapCandidates, probabilities_of, some_pixels
from lederr.structures import Finding, Kind, Sample
from lederr.structures.boxes import Floats
from lederr.structures.maps import components, paint_of
from lederr.structures.masks import Crop

_FITS = 0.05, 0.5  # the IoU of a misplaced label with its object
# Each has this share outside the other. Else the label is too large or too small, and only that part is reported.
_LEAST_OUTSIDE = 0.25
_MOST_GROWTH = 2.5
_SURE = 0.6


class ShiftedCandidates(MapCandidates):
    def __init__(
        self, samples: Sequence[Sample], scope: Scope, drawn: Sequence[tuple[int, Crop]] = (), thresholds: bool = True
    ) -> None:
        super().__init__(samples, scope, drawn, thresholds)
        self.moved: dict[int, Crop] = {}  # candidate -> where the reference sees it
        # The IoU with that place, the log of its area over the label's, and the class's probability in what it adds.
        self.shift: Floats = np.zeros((len(self), 3))
        for index in np.flatnonzero(self.is_label & self.allowed[:, SPURIOUS]).tolist():
            self._seek(index)
        self.allowed[list(self.moved), MISPLACED] = True

    def _seek(self, index: int) -> None:
        (labels, prediction), crop, given = self.layers(index), self.crops[index], self.given[index]
        assert prediction.class_map is not None
        held = np.count_nonzero(prediction.class_map[crop.window][crop.mask] == given)
        if not _FITS[0] <= held / crop.area <= 1 - _LEAST_OUTSIDE:
            return
        around = crop.padded(max(crop.mask.shape), self._shape(index))
        is_open = around.mask | self.scope.is_open().take(labels[around.window])
        parts = components(is_open & (prediction.class_map[around.window] == given), int(crop.area / _MOST_GROWTH))
        for part in parts:
            added = part.where(~around.mask[part.window])
            fit = (part.area - added.area) / (crop.area + added.area)
            is_moved = added.area >= _LEAST_OUTSIDE * part.area and part.area <= _MOST_GROWTH * crop.area
            if is_moved and max(_FITS[0], self.shift[index, 0]) < fit < _FITS[1]:
                ys, xs = some_pixels(Crop(around.left + added.left, around.top + added.top, added.mask))
                support = probabilities_of(prediction, ys, xs, given)[0].mean()
                self.shift[index] = fit, np.log(part.area / crop.area), support
                self.moved[index] = Crop(around.left + part.left, around.top + part.top, part.mask)

    def plain_kinds(self) -> Ints:
        """For a detector that names no kind: a label moves where the reference is sure of its other place."""
        return np.where((self.kinds == SPURIOUS) & (self.shift[:, 2] > _SURE), MISPLACED, self.kinds)

    def finding(self, index: int, score: float, kind: int) -> Finding:
        if kind != MISPLACED:
            return super().finding(index, score, kind)
        crop, moved, given, shape = self.crops[index], self.moved[index], int(self.given[index]), self._shape(index)
        both = self.claimed(index, kind)
        values = np.full(both.mask.shape, given, np.int16)
        values[crop.over(both)] = self.without_label(index)
        values[moved.over(both)] = given
        reason = f"The reference sees this {self.scope.classes.names[given]} beside the label, "
        reason += f"at IoU {self.shift[index, 0]:.2f} only."
        paint = paint_of(both, values[both.mask], shape)
        return Finding(Kind.MISPLACED, self.label(index), given, moved.region(given, shape), paint, score, reason)

    def claimed(self, index: int, kind: int) -> Crop:
        return self.crops[index].joined(self.moved[index]) if kind == MISPLACED else self.crops[index]

    def priority(self, scores: Floats, kinds: Ints) -> Floats:
        """One move beats an addition and a removal that only make it together."""
        return np.where(kinds == MISPLACED, 2 * scores, scores)
