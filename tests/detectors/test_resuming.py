"""A run that was stopped, and started again."""

from dataclasses import dataclass

from lederr.audits.sheets import Scribe
from lederr.commands.drafting import Auditor, make_draft
from lederr.detectors.run import Finder
from lederr.structures import Classes, Dataset, Entry, Finding, ImageInfo, Kind, Layer, Region, Task
from lederr.support.shards import Shards
from lederr.support.workers import Workers

LAYER = Layer((Region(0, (0, 0, 9, 9)),))


@dataclass
class Detector:
    columns: tuple[str, ...]

    def fit(self, dataset, workers):
        pass

    def find(self, samples):
        return [[Finding(Kind.SPURIOUS, LAYER.regions[0], evidence=bytes(4 * len(self.columns)))] for _ in samples]


def test_batches_with_other_evidence_are_not_reused(tmp_path):
    """A viewer may have been installed or downloaded in between, which no setting shows."""
    dataset = Dataset(Task.BOXES, Classes.of_objects(["cat"]), [Entry(ImageInfo("a.png", 20, 20), LAYER, LAYER)])
    for columns in (("support",), ("support", "sam_iou")):
        finder = Finder.fit(dataset, Detector(columns), 0, [0], Workers(1))
        auditor = Auditor(finder, Scribe(["cat"], Task.BOXES, 0, len(columns)), False)
        draft, _, _ = make_draft(dataset, auditor, Workers(1), Shards(tmp_path, "the same"))
        assert draft[0].finding.evidence == bytes(4 * len(columns))
