"""Turns results in COCO's fields into a table's rows. The loop is hot: a plain result takes the shortest way."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import repeat
from pathlib import Path
from typing import Any

from pycocotools import mask as coco_mask

from lederr.formats.classes import class_finder
from lederr.formats.coco.document import CocoLabel, CocoResult, loose_id
from lederr.formats.coco.outlines import OutlineDecoder, longest_side
from lederr.formats.coco.turned import TurnedBoxes, angle_unit, has_five
from lederr.formats.faults import FaultCause, LabelError, counted
from lederr.formats.geometry import box_around, four_numbers
from lederr.formats.marks.box_forms import BoxCoding
from lederr.formats.options import BoxForm
from lederr.formats.predictions.agreement import Matching
from lederr.formats.predictions.objects import Outline, ResultTable
from lederr.formats.text import parse_json, shown, to_number
from lederr.structures import Box, ImageInfo, Task
from lederr.structures.boxes import bounds, to_xywh
from lederr.structures.masks import as_text

_NO_BOX = [0, 0, 0, 0]  # as models that predict only masks write


class _NoObject(Exception):
    """A result with an empty mask and no box."""


class ResultCollector:
    def __init__(
        self, matching: Matching, form: BoxForm, sample: Sequence[tuple[CocoLabel, int]], outlined: bool, scored: bool
    ) -> None:
        """`form` is xywh or xyxy. `sample` has some results and their entries. `scored`: whether most have a score."""
        self.matching, self.table = matching, ResultTable(form)
        self._images = [entry.image for entry in matching.dataset.entries]
        self._masks, self._scored = matching.dataset.task.has_outlines, scored
        self._find_class = class_finder(matching.dataset.classes.names)
        self._foreign = self._unscored = self._empty = self._blank = 0
        others = [result for result, _ in sample if isinstance(result, CocoResult)]
        self._has_other_fields = any(_name(one) or one.category_id is None or one.score is None for one in others)
        self.outlined = self._masks and (outlined or any(result.poly for result in others))
        self.decoder = OutlineDecoder(longest_side(self._images), matching.source)
        if self.outlined and not matching.trusted:
            self.decoder.watch_for_strays([(result, self._images[at]) for result, at in sample])
        self._ends_in_score, self._turned = _fifth_number(matching, [result for result, _ in sample])

    def add(self, results: Sequence[CocoLabel], entries: Iterable[int | None], source: Path, first: int = 0) -> None:
        """`entries` has each result's image, or None. `first` is the place in `source` where the results start."""
        found, images, decoder, outlined = self.table, self._images, self.decoder, self.outlined
        keeps_outlines = self._masks and found.in_file is None
        if self._has_other_fields or self._ends_in_score:
            for result in results:
                self._into_coco_fields(result)
        outlines = decoder.ordinary(results) if outlined else repeat(None)
        for place, (result, at, outline) in enumerate(zip(results, entries, outlines, strict=False), first):
            if at is None and (result.image_id is not None or result.file_name is not None):
                self._foreign += 1
                continue
            try:
                category, box, score, problem = result.category_id, result.bbox, result.score, None
                if at is None or (type(category) is not int and (category := loose_id(category)) is None):
                    raise ValueError(f"image_id {shown(result.image_id)}, category_id {shown(result.category_id)}")
                if outlined:
                    outline, problem = decoder.checked(result, images[at], outline)
                if not _has_plain_box(box):
                    box = self._unusual_box(result, images[at], outline)
                if type(score) is not float:
                    score = self._unusual_score(result)
                if problem and (isinstance(problem, LabelError) or not _is_empty(result, images[at])):
                    self.matching.bad_label(problem, source, f"result {place}", FaultCause.BAD_PREDICTED_MASK)
                elif problem and not outline:
                    self._empty += 1
            except _NoObject:
                self._blank += 1
                continue
            except ValueError as error:
                self.matching.bad_label(error, source, f"result {place}", FaultCause.BAD_PREDICTION)
                continue
            if found.in_file is not None:
                found.in_file.add(place, bool(outline))
            found.add(at, category, box, score, outline if keeps_outlines else None)

    def finished(self) -> ResultTable:
        tell = self.matching.tell
        if self._foreign:
            tell(f"left out {counted(self._foreign, 'prediction')} for images that the labels lack.")
        if self._unscored and self.matching.dataset.task is not Task.SEMANTIC:
            tell(f"no score in {counted(self._unscored, 'prediction')}; each counts as certain.")
        if self._empty:
            tell(f"the box stands in for the empty mask of {counted(self._empty, 'prediction')}.")
        if self._blank:
            tell(f"left out {counted(self._blank, 'prediction')} with an empty mask and no box.")
        return self.table

    def _into_coco_fields(self, result: CocoLabel) -> None:
        if self._ends_in_score and has_five(result.bbox):
            result.bbox, result.score = result.bbox[:4], result.bbox[4] if result.score is None else result.score
        if not isinstance(result, CocoResult):
            return
        if result.score is None:
            result.score = result.confidence
        name, names = _name(result), self.table.class_names
        if result.category_id is None:
            result.category_id = name or (result.category if result.label is None else result.label)
        if not name or (own := loose_id(result.category_id)) is None or (known := names.setdefault(own, name)) == name:
            return
        if self._find_class(name) is not None or self._find_class(known) is not None:  # one id for several classes
            result.category_id = names[name] = name

    def _unusual_box(self, result: CocoLabel, image: ImageInfo, outline: Outline) -> Sequence[float]:
        box: Any = result.bbox or (result.rbox if isinstance(result, CocoResult) else None)
        if not box or box == _NO_BOX or has_five(box):
            outline, problem = (outline, None) if outline else self.decoder.checked(result, image, None)
            if outline:
                return self._in_form(box_around(outline))
            if problem and not box:
                raise _NoObject if _is_empty(result, image) else problem
        if has_five(box) and self._turned:
            self.matching.tell(f"a box of five numbers is read as {self._turned}; data.fifth_number says otherwise.")
            return self._in_form(self._turned.extent(box, image))
        if type(box) is list and len(box) == 8:  # four corners
            return self._in_form(bounds([[*map(to_number, box)]]))
        return four_numbers(box[0] if type(box) is list and len(box) == 1 else box)

    def _in_form(self, box: Box) -> Sequence[float]:
        return to_xywh(box) if self.table.form == "xywh" else box

    def _unusual_score(self, result: CocoLabel) -> float:
        attributes = result.attributes if isinstance(result.attributes, dict) else {}
        score = attributes.get("score") if result.score is None else result.score
        if score is None and self._scored:
            raise ValueError("its score is absent or NaN")
        self._unscored += score is None
        return 1.0 if score is None else to_number(score)


def _has_plain_box(box: Any) -> bool:
    try:
        x, y, width, height = box
        return bool(0 < abs(x) + abs(y) + abs(width) + abs(height) < 1e18)
    except (TypeError, ValueError, OverflowError):
        return False


def _name(result: CocoResult) -> str | None:
    names = (result.category_name, result.class_name, result.category, result.label, result.name)
    return next((name for name in names if isinstance(name, str) and name), None)


def _is_empty(result: CocoLabel, image: ImageInfo) -> bool:
    """Whether an unusable mask only lacks an area: a model's usual output for a faint object, and no fault."""
    value = parse_json(bytes(result.segmentation), "segmentation")
    if not isinstance(value, dict):
        rings = value if isinstance(value, list) else [None]
        return all(
            isinstance(ring, list) and not len(ring) % 2 and {*map(type, ring)} <= {int, float} for ring in rings
        )
    runs = [image.height * image.width]
    encoded = as_text(coco_mask.frPyObjects({"size": list(image.shape), "counts": runs}, *image.shape))
    return value.get("counts") in (None, "", [], runs, [*runs, 0], encoded["counts"])


def _fifth_number(matching: Matching, sample: Sequence[CocoLabel]) -> tuple[bool, TurnedBoxes | None]:
    """Whether a box of five numbers ends in the score, as in MMDetection's arrays; or else how it is turned."""
    lasts: list[tuple[float, Any]] = []
    for result in sample:
        others = result if isinstance(result, CocoResult) else CocoResult()
        with suppress(ValueError):
            if has_five(box := result.bbox or others.rbox):
                lasts.append((to_number(box[4]), others.confidence if result.score is None else result.score))
    fifth = matching.options.fifth_number
    is_score = all(last == score or (score is None and 0 < last <= 1) for last, score in lasts)
    if not lasts or (is_score and fifth in (None, "unused")):
        return bool(lasts), None
    fifth = fifth or angle_unit([last for last, _ in lasts])
    return False, TurnedBoxes(BoxCoding("xywh" if fifth == "unused" else "cxcywh", in_shares=False), fifth)
