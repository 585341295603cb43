"""`--detector cascade`: `regions`, with the word of Cascades that train on the audited dataset as more evidence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path

import numpy as np

from lederr.detectors.candidates import Candidates
from lederr.detectors.candidates.base import Ints
from lederr.detectors.evidence.table import Columns, Raises
from lederr.detectors.rcnn.detector import CascadeDetector
from lederr.detectors.rcnn.findings import WEIGHT_OF_OWN_SHAPES, masks_of, own_region, snapped_scores
from lederr.detectors.rcnn.frames import with_coarse_probabilities
from lederr.detectors.rcnn.halves import HALVES, Plan, train_halves
from lederr.detectors.rcnn.inference import CascadeOutput
from lederr.detectors.rcnn.probes import candidate_crops
from lederr.detectors.rcnn.unseen import unseen_object, unseen_thing
from lederr.detectors.regions.detector import Regions
from lederr.detectors.regions.lessons import Lessons
from lederr.detectors.regions.proposer import Proposer
from lederr.formats.images import readable_image
from lederr.structures import Dataset, Entry, Finding, Task
from lederr.structures.boxes import Floats
from lederr.structures.overlap import box_iou
from lederr.support.workers import Workers

REGION, DETECTION = Raises("cascade_region"), Raises("cascade_detection")


@dataclass
class CascadeEvidence:
    cascades: Sequence[CascadeDetector]  # for each half of the images, the one that never saw it
    # Of the last batch, by sample: the detections, and the scores of those that match no candidate.
    unmatched: dict[int, tuple[CascadeOutput, np.ndarray]] = field(default_factory=dict)

    def __call__(self, candidates: Candidates, seeds: Sequence[int]) -> Columns:
        """NaN where the image cannot be read."""
        columns: Columns = {name: np.full(len(candidates), np.nan) for name in (REGION, DETECTION)}
        self.unmatched = {}
        for number, rows, found in self._look(candidates, seeds):
            if found.region_scores is not None:
                columns[REGION][rows] = found.region_scores
            iou = box_iou(found.boxes.astype(float), candidates.boxes[rows])
            columns[DETECTION][rows], own_scores = snapped_scores(found, iou)
            self.unmatched[number] = found, own_scores
        return columns

    def _look(self, candidates: Candidates, seeds: Sequence[int]) -> Iterator[tuple[int, Ints, CascadeOutput]]:
        for image, versions in groupby(enumerate(candidates.samples), lambda numbered: numbered[1].image):
            if (pixels := readable_image(image)) is None:
                continue
            for number, sample in versions:
                rows, cascade = np.flatnonzero(candidates.sample == number), self.cascades[seeds[number] % HALVES]
                crops = candidate_crops(candidates, rows)
                found = cascade.detect(with_coarse_probabilities(sample), pixels, candidates, rows, crops)
                yield number, rows, found.above(cascade.inference.min_score)


@dataclass(kw_only=True)
class RegionsWithCascade(Regions):
    plan: Plan
    folder: Path  # for the training runs
    evidence: CascadeEvidence | None = None
    in_process = True

    def lessons(self, dataset: Dataset, entries: list[Entry], workers: Workers) -> Lessons:
        entries = self.sharpened(dataset, entries, workers)
        sample = replace(dataset, entries=entries)
        if cascades := train_halves(sample, self.scope, self.plan, self.seed, self.settings.min_labels, self.folder):
            self.evidence = CascadeEvidence(cascades)
        else:
            self.notices.append("There is too little data to train the Cascade on, so the audit went on without it.")
        return super().lessons(dataset, entries, Workers(1) if cascades else workers)

    def new_proposer(self) -> Proposer:
        return replace(super().new_proposer(), more_evidence=self.evidence)

    def findings(self, candidates: Candidates, log_odds: Floats, evidence: np.ndarray) -> list[list[Finding]]:
        findings = super().findings(candidates, log_odds, evidence)
        unknown = np.full(len(self.columns), np.nan, np.float32).tobytes()
        for number, (found, scores) in self.evidence.unmatched.items() if self.evidence else ():
            sample, known = candidates.samples[number], findings[number]
            drawn, scores = masks_of(found, sample.image.shape), scores * WEIGHT_OF_OWN_SHAPES
            for index in np.flatnonzero(scores >= max(self.min_score, 1e-6)).tolist():
                if drawn and self.scope.task is Task.SEMANTIC:
                    own = unseen_thing(drawn[index], scores[index], sample, self.scope, known)
                else:
                    region = own_region(found, drawn, index, sample.image.shape)
                    own = unseen_object(region, scores[index], sample, self.scope, known)
                known += [one.replace(evidence=unknown) for one in own]
        return findings
