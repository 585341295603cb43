"""LabelMe saves each mask twice, as a picture and as an array. The pictures are read, and a fix reaches both."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from lederr.formats.editing import Output, TreeWriter
from lederr.formats.rasters import read_raster, write_raster
from lederr.formats.reading import Changes, Writer
from lederr.structures import Dataset
from lederr.support.errors import InputError


def with_twins(tree: TreeWriter, masks: Sequence[Path]) -> Writer:
    pairs = [
        (mask, twin) for mask in masks for twin in _places(mask) if twin.is_relative_to(tree.root) and twin.is_file()
    ]
    return _TwinWriter(replace(tree, copied=[*tree.copied, *(twin for _, twin in pairs)]), pairs) if pairs else tree


def _places(mask: Path) -> list[Path]:
    """Beside it; and SegmentationClassNpy beside SegmentationClass, or that beside the older SegmentationClassPNG."""
    folder = mask.parent
    if mask.suffix.lower() == ".npy":
        return [folder.with_name(f"{folder.name}PNG") / f"{mask.stem}.png"] if folder.name else []
    return [place / f"{mask.stem}.npy" for place in (folder, folder.parent / f"{folder.name}Npy")]


@dataclass(frozen=True)
class _TwinWriter:
    tree: TreeWriter
    pairs: Sequence[tuple[Path, Path]]

    def __call__(self, dataset: Dataset, changes: Changes, out: Path, disguise: bool) -> Path:
        entrance = self.tree(dataset, changes, out, disguise)
        output = Output(self.tree.root, out, dataset.classes, disguise)
        for mask, twin in self.pairs:
            try:
                old, new, other = (read_raster(f).values for f in (mask, out / mask.relative_to(self.tree.root), twin))
            except InputError:
                continue  # it stays as it was copied
            # Void is 255 in a picture, and −1 in an array.
            old, new, plain = (np.where(values == 255, -1, values.astype(np.int64)) for values in (old, new, other))
            if np.array_equal(old, plain) and (old != new).any():
                void = -1 if other.dtype.kind == "i" else 255
                write_raster(np.where(old == new, other, np.where(new < 0, void, new)), output.target(twin), like=twin)
        return entrance
