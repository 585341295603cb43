"""What lies near each of an image's findings, so that none has to be compared with everything."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lederr.structures.boxes import Floats, box_array, grown
from lederr.structures.finding import Finding
from lederr.structures.overlap import box_pairs
from lederr.structures.region import Region


def regions_near(findings: Sequence[Finding], regions: Sequence[Region], margin: float = 1) -> list[list[int]]:
    """For each finding, the positions of all the `regions` within `margin` pixels of it, and perhaps of a few more."""
    return box_pairs(_extents(findings, margin), grown(box_array(regions), 0.5)).by_row(len(findings))


def findings_near(findings: Sequence[Finding], others: Sequence[Finding]) -> list[list[int]]:
    """The same for the `others` that it may touch."""
    return box_pairs(_extents(findings, 1), _extents(others, 1)).by_row(len(findings))


@dataclass(frozen=True, eq=False)
class Places:
    """For findings that are asked about one at a time."""

    sides: Floats  # (4, N)

    @classmethod
    def of_regions(cls, regions: Sequence[Region]) -> "Places":
        return cls(box_array(regions).T.copy())

    @classmethod
    def of_findings(cls, findings: Sequence[Finding]) -> "Places":
        return cls(_extents(findings, 1).T.copy())

    def near(self, finding: Finding) -> list[int]:
        """The positions of those within a pixel of it."""
        (left, top, right, bottom), [own] = self.sides, _extents([finding], 1)
        return np.flatnonzero((left <= own[2]) & (top <= own[3]) & (right >= own[0]) & (bottom >= own[1])).tolist()


def _extents(findings: Sequence[Finding], margin: float) -> Floats:
    """(N, 4) the box around all that each takes away, adds or paints."""
    if not findings:
        return np.zeros((0, 4))
    areas = [(one.region, one.replacement or one.region, *one.added, *one.paint) for one in findings]
    boxes, starts = box_array([area for own in areas for area in own]), np.cumsum([0, *map(len, areas[:-1])])
    around = np.minimum.reduceat(boxes[:, :2], starts), np.maximum.reduceat(boxes[:, 2:], starts)
    return grown(np.hstack(around), margin)
