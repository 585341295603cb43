"""Apply findings to one image's labels."""

from collections import defaultdict
from collections.abc import Iterable

from lederr.structures import Finding, Layer, Region
from lederr.structures.masks import Shape, crop_of


def apply_findings(labels: Layer, findings: Iterable[Finding], shape: Shape) -> Layer:
    """The labels with every fix made. Raises LookupError for a finding whose label is not there."""
    if labels.class_map is not None:
        class_map = labels.class_map.copy()
        for area in (area for finding in findings for area in finding.paint):
            crop = crop_of(area, shape)
            class_map[crop.window][crop.mask] = area.category
        return Layer(class_map=class_map)
    objects = _Objects(labels.regions)
    for finding in findings:
        if finding.label is not None:
            index = objects.index_of(finding.label)
            if result := finding.replace(region=objects.take(index)).result:
                objects.put(index, result)
        for region in finding.new_labels:
            objects.append(region.replace(score=1.0, id=None, place=None))
    return Layer(tuple(objects.regions[index] for index in sorted(objects.regions)))


class _Objects:
    """Labels that keep their index while others come and go."""

    def __init__(self, labels: Iterable[Region]) -> None:
        self.regions: dict[int, Region] = {}
        self._indices: dict[object, set[int]] = defaultdict(set)
        self._count = 0
        for label in labels:
            self.append(label)

    def append(self, label: Region) -> None:
        self.put(self._count, label)
        self._count += 1

    def put(self, index: int, label: Region) -> None:
        self.regions[index] = label
        self._indices[address(label)].add(index)

    def take(self, index: int) -> Region:
        self._indices[address(self.regions[index])].remove(index)
        return self.regions.pop(index)

    def index_of(self, label: Region) -> int:
        for index in sorted(self._indices[address(label)]):
            if label.place is not None or self.regions[index] == label:
                return index
        raise LookupError(f"no label at place {label.place} with the box {label.box}")


def address(label: Region) -> object:
    """A label is found again by its place, as ids repeat or are absent."""
    return label.box if label.place is None else label.place
