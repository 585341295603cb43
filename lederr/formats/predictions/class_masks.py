"""Class maps given as one mask for each class, as Detectron2 and COCO's stuff results hold them."""

from collections.abc import Iterable

import msgspec
import numpy as np
from numpy.typing import NDArray

from lederr.formats.coco.document import Id
from lederr.formats.names import spread
from lederr.formats.predictions.agreement import Matching
from lederr.formats.predictions.maps import SAMPLE_IMAGES, Survey, as_predictions
from lederr.formats.predictions.objects import Outline, ResultTable
from lederr.formats.rasters import look_up
from lederr.structures import VOID, Layer, Predictions, Region, Stored
from lederr.structures.masks import Shape, crop_of
from lederr.support.errors import InputError

_LEAST_SCORE = 0.5


class _Masks(msgspec.Struct, frozen=True, gc=False, eq=False):
    values: list[int]
    scores: list[float]
    outlines: Iterable[Outline]
    shape: Shape

    def painted(self) -> NDArray[np.int32]:
        """The surest on top. Where there is no mask, the model makes no claim."""
        canvas = np.full(self.shape, VOID, np.int32)
        for value, score, outline in sorted(
            zip(self.values, self.scores, self.outlines, strict=True), key=lambda m: m[1]
        ):
            if outline and score >= _LEAST_SCORE:
                crop = crop_of(Region(value, (0, 0, 0, 0), outline), self.shape)
                canvas[crop.window][crop.mask] = value
        return canvas


class _PaintedMap(msgspec.Struct, frozen=True, gc=False, eq=False):
    masks: _Masks
    codes: tuple[int | None, ...]

    def load(self) -> Layer:
        return Layer(class_map=look_up(self.masks.painted(), self.codes))


def place_class_masks(matching: Matching, found: ResultTable) -> Predictions:
    if not found.images:
        raise matching.nothing_usable()
    if not found.has_outlines:
        raise InputError(matching.source, "holds boxes without masks; label maps need a mask for each class")
    if min(found.scores) < _LEAST_SCORE:
        matching.tell(f"masks that score under {_LEAST_SCORE} are not used.")
    used = dict.fromkeys(found.classes)
    are_values = all(isinstance(own, int) and abs(own) < 1 << 16 for own in used)
    values = {own: int(own) if are_values else at for at, own in enumerate(used)}
    named: dict[Id, str] = {values[own]: found.class_names.get(own, str(own)) for own in used}
    if are_values and not found.class_names:
        named = {}

    entries = matching.dataset.entries
    order, starts = found.by_image(len(entries))
    masks = {}
    for at in np.flatnonzero(np.diff(starts)).tolist():
        rows, image = order[starts[at] : starts[at + 1]], entries[at].image
        own = [values[found.classes[row]] for row in rows]
        masks[at] = _Masks(own, [found.scores[row] for row in rows], found.outlines_of(rows, image), image.shape)
    sample = ((at, masks[at].painted(), entries[at].image.name) for at in spread(list(masks), SAMPLE_IMAGES))
    survey = Survey(matching, sample)
    survey.values.update(values.values())
    _, codes, covered = survey.decide(named)
    layers: list[Stored | None] = [_PaintedMap(masks[at], codes) if at in masks else None for at in range(len(entries))]
    return as_predictions(matching, layers, covered)
