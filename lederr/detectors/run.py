"""Run a detector over a dataset."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from lederr.detectors.base import Detector, batch_size
from lederr.detectors.rules.detector import FittedRules, Rules
from lederr.detectors.whole.rules import WholeRules
from lederr.structures import Dataset, Entry, Finding, Layer, Sample
from lederr.structures.content import in_order, shuffled
from lederr.support.errors import Fault, InputError
from lederr.support.lazy import Lazy
from lederr.support.workers import Workers

Placed = tuple[int, Entry]  # with its position in the dataset


@dataclass(frozen=True)
class Found:
    """What became of one image. With a `fault`, its labels or its prediction could not be read."""

    labels: Layer
    prediction: Layer | None
    findings: list[Finding]
    fault: Fault | None = None


@dataclass(frozen=True)
class Finder:
    """A fitted detector with its rules. It reads each image's labels and prediction once."""

    learned: Detector | None
    rules: FittedRules | WholeRules | None
    names: Sequence[str]
    min_score: float

    @classmethod
    def fit(
        cls, dataset: Dataset, detector: Detector | Rules, min_score: float, order: Sequence[int], workers: Workers
    ) -> "Finder":
        """`order` is that of `sampling_order`."""
        learned, names = detector.learned if isinstance(detector, Rules) else detector, dataset.classes.names
        if learned and not order:
            raise InputError(dataset.path or "labels", "none of its images has a prediction")
        if learned:
            entries = Lazy(len(order), lambda at: in_order(dataset.entries[order[at]], names))
            learned.fit(replace(dataset, entries=entries), workers)
        return cls(learned, detector.fit(dataset, workers) if isinstance(detector, Rules) else None, names, min_score)

    def workers(self, workers: Workers) -> Workers:
        return replace(workers, processes=1) if getattr(self.learned, "in_process", False) else workers

    def __call__(self, batch: Sequence[Placed]) -> list[Found]:
        read = [_read(entry) for _, entry in batch]
        seen = {
            at: in_order(Entry(batch[at][1].image, one.labels, one.prediction), self.names).load()
            for at, one in enumerate(read)
            if self.learned and one.prediction is not None
        }
        for at, result in zip(seen, self._find(list(seen.values())) if seen else (), strict=True):
            read[at] = (
                replace(read[at], fault=result) if isinstance(result, Fault) else replace(read[at], findings=result)
            )
        return [self._with_rules(*placed, one) for placed, one in zip(batch, read, strict=True)]

    def _find(self, samples: Sequence[Sample]) -> list[list[Finding] | Fault]:
        """A detector that needs the pixels raises where it cannot read them."""
        assert self.learned is not None
        try:
            batch = self.learned.find(samples)
        except InputError as error:
            if len(samples) == 1:
                return [Fault.unreadable(error)]
            return [*self._find(samples[: len(samples) // 2]), *self._find(samples[len(samples) // 2 :])]
        return [self._kept(findings) for findings in batch]

    def _with_rules(self, position: int, entry: Entry, found: Found) -> Found:
        read = Entry(entry.image, found.labels, found.prediction)
        joined = self.rules.joined(position, read, found.findings) if self.rules else found.findings
        return found if joined is found.findings else replace(found, findings=self._kept(joined))

    def _kept(self, findings: Sequence[Finding]) -> list[Finding]:
        return [one.replace(score=round(one.score, 6)) for one in findings if one.score >= self.min_score]


def _read(entry: Entry) -> Found:
    labels = Layer()
    try:
        labels = entry.labels.load()
        return Found(labels, None if entry.prediction is None else entry.prediction.load(), [])
    except InputError as error:
        return Found(labels, None, [], Fault.unreadable(error))


def sampling_order(dataset: Dataset, seed: int, workers: Workers) -> list[int]:
    """The positions of the entries that have a prediction, in a random order that follows from what they hold."""
    predicted = [at for at, entry in enumerate(dataset.entries) if entry.prediction is not None]
    entries = [dataset.entries[at] for at in predicted]
    order = shuffled(replace(dataset, entries=entries), [[entry.prediction for entry in entries]], seed, workers)
    return [predicted[at] for at in order]


def refuse_if_unaudited(dataset: Dataset, order: Sequence[int], faults: dict[int, Fault]) -> None:
    """`faults` are by position. Without an `order`, only the rules ran, on every image."""
    if faults and all(at in faults for at in order or range(len(dataset.entries))):
        fault = faults[min(order or faults)]
        raise InputError(fault.file, f"{fault.detail} (no image could be audited)")


def detect(
    dataset: Dataset, detector: Detector | Rules, min_score: float, seed: int, workers: Workers
) -> list[list[Finding]]:
    """Fit `detector`, and give the findings of each entry, all in memory."""
    finder = Finder.fit(dataset, detector, min_score, sampling_order(dataset, seed, workers), workers)

    def findings(batch: Sequence[Placed]) -> list[list[Finding]]:
        return [one.findings for one in finder(batch)]

    batches = finder.workers(workers).map(findings, list(enumerate(dataset.entries)), "Auditing", batch_size(dataset))
    return [found for batch in batches for found in batch]
