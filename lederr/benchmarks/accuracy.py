"""One case's table: a row for each detector and peer."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from lederr.audits.settings import AuditSettings
from lederr.benchmarks.cases import Case, Errors
from lederr.benchmarks.peers import UNMATCHED_SCORES, Result, cleanlab_maps, cleanlab_objects, mistakenness
from lederr.benchmarks.scoring import Scored, score_result
from lederr.detectors.candidates import Scope
from lederr.detectors.choice import CASCADE, DEFAULT, NAMES, named_detector
from lederr.detectors.run import detect
from lederr.references.outlining import with_outlines
from lederr.structures import VOID, Dataset, Entry, Finding, ImageInfo, Layer, Task
from lederr.support.workers import Workers

LABELS_ALONE = "labels alone"
CONTENDERS = (*NAMES, "cleanlab", "mistakenness", LABELS_ALONE)
SEEDED = ("regions", CASCADE, "uncertainty", LABELS_ALONE)  # the others give the same for every seed


def accuracy_rows(
    dataset: Dataset,
    errors: Errors,
    case: Case,
    contenders: Sequence[str],
    settings: AuditSettings,
    workers: Workers,
    seed: int,
) -> Iterator[tuple[str, Scored]]:
    dataset, errors = covered(dataset, errors)
    is_map, min_area = dataset.task is Task.SEMANTIC, settings.data.min_area

    def ours(name: str, dataset: Dataset) -> list[Result]:
        started = time.perf_counter()
        findings, _ = findings_of(name, dataset, settings, workers, seed)
        return [Result(findings, time.perf_counter() - started)]

    for name in contenders:
        if name in (*NAMES, CASCADE):
            results = ours(name, dataset)
        elif name == LABELS_ALONE and (case.inject is not None or case.planted) and case.giveaways:
            results = ours("regions", replace(dataset, entries=[_blind(entry, is_map) for entry in dataset.entries]))
        elif name == "cleanlab":
            samples = [entry.load() for entry in dataset.entries]
            classes = dataset.classes
            results = cleanlab_maps(samples, classes, min_area) if is_map else [cleanlab_objects(samples, classes)]
        elif name == "mistakenness" and not is_map:
            samples, known = [entry.load() for entry in dataset.entries], Scope.of(dataset, min_area).covered
            results = [mistakenness(samples, known, score) for score in UNMATCHED_SCORES]
        else:
            continue
        rows = [score_result(dataset, errors, case, result) for result in results]
        yield name, max(rows, key=lambda row: row.figures.get("AP", sum(row.hits[:200])))


def covered(dataset: Dataset, errors: Errors) -> tuple[Dataset, Errors]:
    """Only the images that the reference covers count."""
    indices = [index for index, entry in enumerate(dataset.entries) if entry.prediction is not None]
    return replace(dataset, entries=[dataset.entries[index] for index in indices]), [errors[index] for index in indices]


def findings_of(
    name: str, dataset: Dataset, settings: AuditSettings, workers: Workers, seed: int
) -> tuple[list[list[Finding]], Sequence[str]]:
    """With the names of their evidence."""
    scope, least = Scope.of(dataset, settings.data.min_area), settings.report.min_score
    with TemporaryDirectory() as runs:
        detector = named_detector(name, settings, Path(runs), least, seed)(scope)
        findings = detect(dataset, detector, least, seed, workers)
    return with_outlines(dataset, findings, settings.reference, name in (DEFAULT, CASCADE), []), detector.columns


def _blind(entry: Entry, is_map: bool) -> Entry:
    """Without pixels or a prediction, whatever `regions` still finds has given itself away."""
    image = ImageInfo(entry.image.name, entry.image.width, entry.image.height, entry.image.id)
    return Entry(image, entry.labels, Layer(class_map=np.full(image.shape, VOID, np.int16) if is_map else None))
