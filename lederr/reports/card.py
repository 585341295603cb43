"""A dataset card: Markdown with Hugging Face's front matter."""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined

from lederr.estimates.duplicates import Duplicate
from lederr.reports import wording
from lederr.reports.markdown import as_table, as_text
from lederr.reports.tables import write_csv
from lederr.reports.wording import Table
from lederr.support.errors import InputError
from lederr.support.files import atomic, write_text

_SEAL = "<!-- lederr card {} -->\n"
_TASKS = {
    "boxes": ("object-detection", []),
    "instances": ("image-segmentation", ["instance-segmentation"]),
    "semantic": ("image-segmentation", ["semantic-segmentation"]),
    "classes": ("image-classification", ["multi-class-image-classification"]),
}
_NO_PIXELS = 1, 1  # the size of a whole image that was not found
_SIZES = ("n<1K", "1K<n<10K", "10K<n<100K", "100K<n<1M", "1M<n<10M", "10M<n<100M")


@dataclass(frozen=True)
class Contents:
    frames: Counter[tuple[int, int]]  # images by width and height
    empty: int  # images without a label
    classes: dict[str, tuple[int, ...]]  # its images, and its small, medium and large labels
    has_places: bool = True  # otherwise sizes say nothing
    has_several: bool = False  # whole images have several classes as a rule

    @property
    def labels(self) -> int:
        return sum(sum(counts[1:]) for counts in self.classes.values())


@dataclass(frozen=True)
class Split:
    name: str
    summary: dict[str, Any]
    contents: Contents
    figures: dict[str, Any]  # as `estimate --json` prints them
    errata: dict[str, Any] | None  # the change log of `fix`


@dataclass(frozen=True)
class Leaks:
    read: dict[str, tuple[int, int]]  # each split's images that could be read, and all
    distance: int
    pairs: list[Duplicate]


def refuse_edited_card(path: Path) -> None:
    """Owners fill in a card's gaps, so only one that is still as we wrote it is replaced."""
    if path.exists():
        body, mark, seal = path.read_text("utf-8", "replace").rpartition(_SEAL.partition("{")[0])
        if _sealed(body) != body + mark + seal:
            raise InputError(path, "was edited, or is not lederr's card. Move it away, or choose another --out.")


def write_card(path: Path, title: str, splits: Sequence[Split], leaks: Leaks | None, rows: int) -> None:
    environment = Environment(
        loader=PackageLoader("lederr.reports"), undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"text": as_text, "table": as_table, "count": "{:,}".format}
    card = environment.get_template("card.md").render(
        front_matter=_front_matter(title, splits),
        title=title,
        splits=splits,
        leaks=leaks,
        rows=rows,
        list_name=_list_path(path).name,
        wording=wording,
        overview=_overview,
        classes=_classes,
        errata=_errata,
        duplicates=_duplicates,
    )
    if leaks and leaks.pairs:
        with atomic(_list_path(path)) as draft:
            write_csv(draft, Duplicate._fields, leaks.pairs)
    write_text(path, _sealed(re.sub(r"\n{3,}", "\n\n", card).rstrip() + "\n\n"))


def _list_path(card: Path) -> Path:
    return card.with_name(f"{card.stem}.duplicates.csv")


def _sealed(body: str) -> str:
    body = body.encode(errors="backslashreplace").decode()
    return body + _SEAL.format(hashlib.sha256(body.encode()).hexdigest()[:16])


def _front_matter(title: str, splits: Sequence[Split]) -> str:
    images = sum(split.contents.frames.total() for split in splits)
    tasks = [_TASKS[split.summary["task"]] for split in splits]
    if any(split.contents.has_several for split in splits):
        tasks = [(category, [one.replace("multi-class", "multi-label") for one in ids]) for category, ids in tasks]
    fields = {
        "pretty_name": title,
        "license": "unknown",
        "task_categories": sorted({category for category, _ in tasks}),
        "task_ids": sorted({one for _, ids in tasks for one in ids}),
        "size_categories": [_SIZES[min(max(len(str(images)) - 3, 0), len(_SIZES) - 1)]],
        "tags": ["image", "lederr"],
    }
    return yaml.safe_dump({name: value for name, value in fields.items() if value}, sort_keys=False)


def _overview(splits: Sequence[Split]) -> Table:
    def frames(counts: Counter[tuple[int, int]]) -> str:
        ordered = sorted(counts.keys() - {_NO_PIXELS}, key=lambda frame: frame[0] * frame[1])
        sizes = dict.fromkeys("{} × {}".format(*frame) for frame in ordered[:1] + ordered[-1:])
        return " to ".join(sizes) or wording.NONE

    return [["Split", "Task", "Format", "Images", "Without labels", "Image size", "Labels", "Wrong labels"]] + [
        [
            split.name,
            split.summary["task"],
            split.summary["format"],
            f"{split.contents.frames.total():,}",
            f"{split.contents.empty:,}",
            frames(split.contents.frames),
            f"{split.contents.labels:,}",
            wording.rate_text(split.figures["wrong_labels"]["rate"]),
        ]
        for split in splits
    ]


def _classes(contents: Contents) -> Table:
    rows = sorted(contents.classes.items(), key=lambda row: -sum(row[1][1:]))
    if not contents.has_places:
        return [["Class", "Images"]] + [[name, f"{counts[0]:,}"] for name, counts in rows]
    return [["Class", "Labels", "Images", "Small", "Medium", "Large"]] + [
        [name, *(f"{count:,}" for count in (sum(counts[1:]), *counts))] for name, counts in rows
    ]


def _errata(changes: Sequence[dict[str, Any]], has_places: bool) -> Table:
    def box(bbox: Sequence[float]) -> str:
        return ", ".join(f"{value:.0f}" for value in bbox)

    table = [["Image", "Error", "Box (x, y, w, h)", "Was", "Is", "Accepted by"]] + [
        [
            change["file_name"],
            change["kind"],
            box(change["bbox"]),
            change["given"] or "no label",
            (change["corrected"] or "removed")
            + (f" at {box(moved)}" if (moved := change.get("corrected_bbox")) else "")
            + "".join(f", {part['class']} at {box(part['bbox'])}" for part in change.get("added", ())),
            str(len(change["reviewers"]) or "its score alone") + ", in bulk" * change.get("bulk", False),
        ]
        for change in changes
    ]
    return table if has_places else [row[:2] + row[3:] for row in table]


def _duplicates(pairs: Sequence[Duplicate]) -> Table:
    return [["Split", "Image", "Split", "Image", "Difference"]] + [
        [*pair[:4], "identical" if pair.identical else f"{pair.distance} bits"] for pair in pairs
    ]
