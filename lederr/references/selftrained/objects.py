"""The head for boxes and instances: a heat map of centres, with a box and a class at each cell.

Whether there is an object and which class it has are separate outputs, so a wrong class never teaches background.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import generalized_box_iou_loss, nms

from lederr.references.selftrained.examples import LabelledImage, TrainingWindow
from lederr.references.selftrained.features import WorkingImage
from lederr.references.selftrained.network import CELL, Head, Maps, Trunk
from lederr.references.selftrained.outlines import OutlineHead
from lederr.references.selftrained.scale import TOKEN
from lederr.references.selftrained.second_look import SecondLook, look_loss
from lederr.references.selftrained.targets import targets_of
from lederr.structures import Layer, Region
from lederr.structures.boxes import Floats, areas
from lederr.structures.masks import Shape
from lederr.structures.overlap import box_iou

_OVERLAP = 0.5  # IoU above which two detections are one object
_LABELLED = 0.3  # IoU with a label, below which a detection has none
_AS_OFTEN = 0.9  # cut objects count as labelled if they have a label this often, relative to whole ones
_DOUBT_QUANTILE = 0.1  # an unlabelled detection that outscores this share of the labelled ones may be real
_DOUBT_A_SHARE, _LOWEST_DOUBT = 3, 0.2  # that bar falls with the share of the sure detections that have no label
_LIFT = 0.75  # the power that scores are raised to: each overlooked object has taught the head too little confidence
_LOOKS_A_BATCH = 48
_JITTER = 0.1
_USUAL_BLUR, _BLUR_PENALTY = 0.06, 30  # a box whose sides are less sure than this, in sides, loses log odds


class ObjectHead(Head):
    doubts_at = (120, 300)  # early, before it has learned by heart which objects were overlooked

    def __init__(
        self, examples: Sequence[LabelledImage], features: int, width: int, classes: int, with_masks: bool
    ) -> None:
        super().__init__()
        sides = np.sqrt(areas(np.concatenate([np.zeros((0, 4)), *(example.boxes for example in examples)])))
        typical, large = np.percentile(sides, [50, 98]) if len(sides) else (TOKEN, TOKEN)
        self.typical_side = max(float(typical), CELL)
        self.sides = range(128, int(np.clip(1.5 * large, 192, 448)) + 1, 32)
        self.most_objects = max(100, 3 * max((len(example.boxes) for example in examples), default=0))
        self.edge_is_labelled = False
        self.trunk = Trunk(features, width, with_masks)
        self.dense = nn.Linear(width, 5)  # heat, the centre's offset in sides, and the log of the size
        self.classify = nn.Linear(3 * width, classes)
        self.second_look = SecondLook(width, classes)
        self.outlines = OutlineHead(width // 2) if with_masks else None
        nn.init.normal_(self.dense.weight, std=0.02)
        self.dense.bias.data = torch.tensor([-3.5, 0, 0, 0, 0])

    def get_extra_state(self) -> Tensor:
        """What it took from its examples is saved with its weights."""
        return torch.tensor([self.typical_side, self.most_objects], dtype=torch.float64)

    def set_extra_state(self, state: Tensor) -> None:
        self.typical_side, self.most_objects = float(state[0]), int(state[1])

    def loss(self, maps: Maps, windows: Sequence[TrainingWindow], random: np.random.Generator) -> Tensor:
        targets = [targets_of(window, self.typical_side, self.edge_is_labelled) for window in windows]
        dense = self._dense(maps)
        heat, weight = (
            self.tensor(np.stack(part)) for part in ([t.heat for t in targets], [t.weight for t in targets])
        )
        missed = functional.binary_cross_entropy_with_logits(dense[..., 0], heat, weight, reduction="sum")
        total = missed / (heat * weight).sum().clamp(min=50)

        cells = np.concatenate([np.insert(t.cells[:, :2], 0, index, 1) for index, t in enumerate(targets)])
        if not len(cells):
            return total
        places = self.tensor(cells, torch.long)
        shares = self.tensor(np.concatenate([t.shares for t in targets]))
        boxes = self.tensor(np.concatenate([t.boxes[t.cells[:, 2]] for t in targets]))
        classes = [w.example.categories[t.objects[t.cells[:, 2]]] for w, t in zip(windows, targets, strict=True)]
        first, categories = self._boxes(dense, places), self.tensor(np.concatenate(classes), torch.long)
        misplaced = generalized_box_iou_loss(first, boxes)
        misnamed = functional.cross_entropy(self._classes(maps, places), categories, reduction="none")
        total = total + (2 * misplaced + 0.5 * misnamed) @ shares / shares.sum()

        # Half start from the head's own boxes, and half from around the label, as the own are poor at first.
        drawn = torch.multinomial(shares, _LOOKS_A_BATCH, replacement=True)
        starts = torch.where(
            (torch.arange(len(drawn), device=self.device) % 2 == 0)[:, None], first.detach()[drawn], boxes[drawn]
        )
        starts = starts + _JITTER * torch.randn_like(starts) * (starts[:, 2:] - starts[:, :2]).repeat(1, 2)
        look = self.second_look(maps, places[drawn, 0], starts)
        total = total + look_loss(look, boxes[drawn], categories[drawn])
        return total + self.outlines.loss(maps.detail, windows, targets, random) if self.outlines else total

    @torch.inference_mode()
    def predict(self, view: WorkingImage, shape: Shape, min_score: float) -> Layer:
        maps, least = self.maps([view]), min_score ** (1 / _LIFT)
        boxes, scores, classes = self._detect(maps, least)
        stretch = np.tile(np.divide(shape, view.pixels.shape[:2])[::-1], 2)
        if self.outlines:
            drawn = self.outlines.draw(maps.detail, boxes, stretch, shape)
            regions = [
                crop.region(category, shape, round((score * sureness) ** _LIFT, 5))
                for (crop, sureness), score, category in zip(drawn, scores.tolist(), classes.tolist(), strict=True)
                if crop.area and score * sureness >= least
            ]
        else:
            corners = (boxes.cpu().numpy() * stretch).round(2).tolist()
            regions = [
                Region(category, tuple(box), score=round(score**_LIFT, 5))
                for box, score, category in zip(corners, scores.tolist(), classes.tolist(), strict=True)
            ]
        return Layer(tuple(regions))

    @torch.inference_mode()
    def doubt(self, examples: Sequence[LabelledImage]) -> Sequence[LabelledImage]:
        """A sure detection without a label may be an object that was overlooked, so it is no longer background.

        The same detections show whether objects that the frame cuts are labelled as often as the others.
        """
        found = [self._sightings(example) for example in examples]
        scores, overlaps, inset = np.concatenate([facts for _, facts in found]).T
        if not (overlaps >= _OVERLAP).any():
            return examples
        bar = np.quantile(scores[overlaps >= _OVERLAP], _DOUBT_QUANTILE)
        cut, whole = (overlaps[(scores >= bar) & side] >= _LABELLED for side in (inset < CELL, inset >= CELL))
        if len(cut) and len(whole):
            self.edge_is_labelled = bool(cut.mean() >= _AS_OFTEN * whole.mean())
        # The objects that people skip as a rule are those that the head is already learning not to see.
        bar *= max(1 - _DOUBT_A_SHARE * (overlaps[scores >= bar] < _LABELLED).mean(), _LOWEST_DOUBT)
        doubted = (boxes[(facts[:, 0] >= bar) & (facts[:, 1] < _LABELLED)] for boxes, facts in found)
        return [
            replace(example, doubted=np.concatenate([example.doubted, boxes]))
            for example, boxes in zip(examples, doubted, strict=True)
        ]

    def _sightings(self, example: LabelledImage) -> tuple[Floats, Floats]:
        """(N, 4) detections, and (N, 3) for each its score, its IoU with a label and its distance from the frame.

        Those in a crowd need no label, and are left out.
        """
        detected = self._detect(self.maps([example.view.load()]), 0.05)
        boxes, scores = (part.cpu().double().numpy() for part in detected[:2])
        centres = (boxes[:, None, :2] + boxes[:, None, 2:]) / 2
        in_crowd = ((centres > example.crowds[:, :2]) & (centres < example.crowds[:, 2:])).all(2).any(1)
        boxes, scores = boxes[~in_crowd], scores[~in_crowd]
        inset = np.minimum(boxes[:, :2], example.shape[::-1] - boxes[:, 2:]).min(1)
        return boxes, np.column_stack([scores, box_iou(boxes, example.boxes).max(1, initial=0), inset])

    def _dense(self, maps: Maps) -> Tensor:
        """(B, h, w, 5), in float32: bfloat16 would round scores into ties."""
        return self.dense(maps.fine.permute(0, 2, 3, 1).float())

    def _boxes(self, dense: Tensor, places: Tensor) -> Tensor:
        """(K, 4) boxes at (K, 3) places: image, row, column."""
        values = dense[places.unbind(1)]
        sizes = self.typical_side * values[:, 3:].clamp(max=6).exp()
        centres = (places[:, [2, 1]] + 0.5) * CELL + 0.25 * values[:, 1:3] * sizes.detach()
        return torch.cat([centres - sizes / 2, centres + sizes / 2], 1)

    def _classes(self, maps: Maps, places: Tensor) -> Tensor:
        """(K, C) logits. Only at these places, so that a thousand classes cost little."""
        images, rows, columns = places.unbind(1)
        coarse = maps.coarse[images, :, rows * CELL // TOKEN, columns * CELL // TOKEN]
        return self.classify(torch.cat([maps.fine[images, :, rows, columns], coarse], 1).float())

    def _detect(self, maps: Maps, min_score: float) -> tuple[Tensor, Tensor, Tensor]:
        """(N, 4) boxes in working pixels, (N,) scores and (N,) classes, for one image."""
        dense = self._dense(maps)
        heat = dense[..., 0].sigmoid()
        rows, columns = heat.shape[1:]
        peaks = torch.nonzero((heat == functional.max_pool2d(heat, 3, 1, 1)) & (heat >= min_score))
        peaks = peaks[heat[peaks.unbind(1)].argsort(descending=True, stable=True)[: 4 * self.most_objects]]
        # The cells around a peak vote on its box and its class, each by its heat.
        steps = torch.cartesian_prod(*(peaks.new_tensor(axis) for axis in ([0], [-1, 0, 1], [-1, 0, 1])))
        around = (peaks[:, None] + steps).clamp(min=0).minimum(peaks.new_tensor([0, rows - 1, columns - 1]))
        places = around.flatten(0, 1)
        votes = functional.normalize(heat[around.unbind(2)] ** 2, p=1, dim=1)[..., None]
        boxes = (self._boxes(dense, places).unflatten(0, (len(peaks), 9)) * votes).sum(1)
        frame = boxes.new_tensor([columns, rows] * 2) * CELL
        chances = (self._classes(maps, places).softmax(1).unflatten(0, (len(peaks), 9)) * votes).sum(1)
        scores = heat[peaks.unbind(1)]
        if len(peaks):
            look = self.second_look(maps, peaks[:, 0], boxes.clamp(min=0).minimum(frame))
            boxes, chances = look.boxes, (chances + look.classes.softmax(1)) / 2
            blur = (look.strays / (boxes[:, 2:] - boxes[:, :2]).clamp(min=CELL).repeat(1, 2)).mean(1)
            scores = (scores.logit(1e-6) - _BLUR_PENALTY * (blur - _USUAL_BLUR)).sigmoid()
        boxes = boxes.clamp(min=0).minimum(frame)
        sureness, classes = chances.max(1)
        scores = scores * sureness
        kept = nms(boxes, scores, _OVERLAP)
        kept = kept[(scores[kept] >= min_score) & (boxes[kept, 2:] - boxes[kept, :2] > 0.5).all(1)][: self.most_objects]
        return boxes[kept], scores[kept], classes[kept]
