"""The tables for labels of whole images."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from lederr.audits.settings import AuditSettings
from lederr.benchmarks.cases import CropsCase, JudgedCase, LargestCase
from lederr.benchmarks.class_folders import detections_of, write_crops, write_largest
from lederr.detectors.candidates import Scope
from lederr.detectors.choice import DEFAULT, whole_image_detector
from lederr.detectors.run import detect
from lederr.evaluation.leaderboard import Figures
from lederr.formats import read_labels, read_predictions
from lederr.references.gathering import gather_predictions
from lederr.references.run import EMBEDDINGS, SELF, SIGLIP
from lederr.reports.overview import least_worth_a_look
from lederr.structures import Dataset, Finding, Kind, Predictions, Task
from lederr.structures.boxes import Floats
from lederr.structures.studied import image_key
from lederr.structures.whole import class_scores, whole_prediction
from lederr.support.files import read_json_as
from lederr.support.workers import Workers

Rows = Iterator[tuple[str, Figures]]

_DETECTORS = DEFAULT, "difference", "confident"
_CLEANLABS_SCORES = "self_confidence", "normalized_margin"
_STRENGTHS = 1, 10, 100  # of its logistic regression. cleanlab gets whichever turns out best, and its better score
_CROWD_AGREES = 3
_WORTH_A_LOOK = least_worth_a_look(scores_are_chances=True)


@dataclass(frozen=True)
class WholeRun:
    root: Path
    out: Path  # keeps the embeddings
    settings: AuditSettings
    workers: Workers
    seed: int

    def judged(self, case: JudgedCase) -> Rows:
        """How many of the confirmed errors lie within as many findings as the crowd saw."""
        from cleanlab.filter import find_label_issues

        dataset = self._read(self.root / case.labels)
        given = read_predictions(self.root / case.predictions, dataset, self.settings.data)
        votes = read_json_as(self.root / case.votes, list, "a list of votes")
        errors = {one["id"] for one in votes if one["votes"]["given"] < _CROWD_AGREES}
        rankings = {}
        for name in _DETECTORS:
            found = self._findings(dataset.with_predictions(given), name)
            rankings[name] = [at for _, at in sorted((-one.score, at) for at, own in enumerate(found) for one in own)]
        arrays = (np.load(self.root / path) for path in (case.labels, case.predictions))
        rankings["cleanlab"] = find_label_issues(*arrays, return_indices_ranked_by="normalized_margin", n_jobs=1)
        for name, ranking in rankings.items():
            yield name, {f"in top {len(votes)}": len(errors.intersection(ranking[: len(votes)])), "of": len(errors)}

    def crops(self, case: CropsCase) -> Rows:
        wrong = write_crops(case, self.root, folder := self.out / "crops", self.seed)
        dataset = self._read(folder)
        is_wrong = np.array([entry.image.name in wrong for entry in dataset.entries])
        default, alone = self._predicted(dataset), self._predicted(dataset, [SELF])
        for name, (predicted, detector) in {
            DEFAULT: (default, DEFAULT),
            "difference": (default, "difference"),
            f"{DEFAULT}, without SigLIP": (alone, DEFAULT),
        }.items():
            found = self._findings(predicted, detector)
            yield name, _ranked(is_wrong, np.array([max((one.score for one in own), default=0) for own in found]))
        vectors = self._embeddings(dataset)
        for name, own in (("cleanlab", vectors), ("cleanlab, without SigLIP", vectors[:1])):
            rows = (_ranked(is_wrong, scores) for scores in self._cleanlab(dataset, np.hstack(own) / len(own) ** 0.5))
            yield name, max(rows, key=lambda row: row["AP"]) | {"claimed": None, "real": None}

    def largest(self, case: LargestCase) -> Rows:
        """The `missing` findings against the other classes that the images have in COCO."""
        others = write_largest(case, self.root, folder := self.out / "largest")
        dataset, seen = self._read(folder), detections_of(case, self.root)
        names = dataset.classes.names
        layers = [
            whole_prediction(image, np.array([seen[Path(image.name).name].get(name, 0) for name in names]))
            for image in (entry.image for entry in dataset.entries)
        ]
        detector = [Predictions("detector", layers, frozenset(range(len(names))), False)]
        panels = {
            "self": ([SELF], [], False),
            "self + siglip": ([SELF, SIGLIP], [], False),
            "detector": ([], detector, False),
            "self + detector": ([SELF], detector, False),
            "self + siglip + detector": ([SELF, SIGLIP], detector, False),
        }
        if self.settings.voting.chat.enabled:
            panels["self + siglip + chat"] = [SELF, SIGLIP], [], True
        for name, (references, given, with_chat) in panels.items():
            found = self._findings(self._predicted(dataset, references, given, with_chat), DEFAULT)
            claims = sorted(
                (-one.score, names[one.region.category] in others[entry.image.name])
                for entry, own in zip(dataset.entries, found, strict=True)
                for one in own
                if one.kind is Kind.MISSING
            )
            hits, total = [is_right for _, is_right in claims], sum(map(len, others.values()))
            worth = hits[: sum(-score >= _WORTH_A_LOOK for score, _ in claims)]
            doubted = sum(one.label is not None and one.score >= _WORTH_A_LOOK for own in found for one in own)
            figures = _found(hits, total, "") | _found(worth, total, " from 0.2")
            yield name, figures | {"of": total, "labels doubted from 0.2": doubted}

    def _read(self, labels: Path) -> Dataset:
        return read_labels(labels, replace(self.settings.data, task=Task.CLASSES))

    def _predicted(
        self, dataset: Dataset, references: Sequence[str] = (), given: Sequence[Predictions] = (), chat: bool = False
    ) -> Dataset:
        own = self.settings
        voting = own.voting if chat else replace(own.voting, chat=replace(own.voting.chat, url=None, model=None))
        joint = gather_predictions(
            dataset, given, (), references, self.out, own.reference, voting, own.data, self.workers, self.seed
        )
        return dataset.with_predictions(joint.predictions)

    def _findings(self, dataset: Dataset, name: str) -> list[list[Finding]]:
        least = self.settings.report.min_score
        detector = whole_image_detector(name, self.settings, least)(Scope.of(dataset, 0))
        return detect(dataset, detector, least, self.seed, self.workers)

    def _embeddings(self, dataset: Dataset) -> list[Floats]:
        """Of each model, as the probes take them."""
        from lederr.references.whole.embeddings import embedded

        reference, keys = self.settings.reference, [image_key(entry.image) for entry in dataset.entries]
        vectors = []
        for name in (reference.self.backbone, self.settings.voting.siglip.model):
            with embedded(name, {}, reference.self.cache or self.out / EMBEDDINGS, "cpu", self.workers) as store:
                offsets: Floats = store[keys].astype(np.float64)
            offsets -= offsets.mean(0)
            vectors.append(offsets / np.linalg.norm(offsets, axis=1, keepdims=True))
        return vectors

    def _cleanlab(self, dataset: Dataset, vectors: Floats) -> Iterator[Floats]:
        from cleanlab.rank import get_label_quality_scores

        given = class_scores([entry.labels.load() for entry in dataset.entries], len(dataset.classes)).argmax(1)
        model, folds = LogisticRegression(max_iter=200), StratifiedKFold(5, shuffle=True, random_state=self.seed)
        for strength in _STRENGTHS:
            scaled = (vectors * strength**0.5).astype(np.float32)  # as a weaker penalty, whose keyword has changed
            chances = cross_val_predict(model, scaled, given, cv=folds, method="predict_proba")
            for method in _CLEANLABS_SCORES:
                yield 1 - get_label_quality_scores(given, chances, method=method)


def _ranked(is_wrong: NDArray[np.bool_], scores: Floats) -> Figures:
    likely, top = scores >= 0.5, np.argsort(-scores, kind="stable")[: is_wrong.sum()]
    return {
        "AP": 100 * average_precision_score(is_wrong, scores),
        f"in top {len(top)}": int(is_wrong[top].sum()),
        "claimed": 100 * float(scores[likely].mean()) if likely.any() else None,
        "real": 100 * float(is_wrong[likely].mean()) if likely.any() else None,
    }


def _found(hits: Sequence[bool], total: int, suffix: str) -> Figures:
    precision = 100 * sum(hits) / len(hits) if hits else None
    return {f"found{suffix}": len(hits), f"precision{suffix}": precision, f"recall{suffix}": 100 * sum(hits) / total}
