"""The findings that a report pictures: which they are, their pictures, and their captions."""

import base64
import io
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, zip_longest

from PIL import Image

from lederr.formats.faults import some
from lederr.reports.overview import Overview
from lederr.reports.pictures import Picture, pixels_or_grey, side_by_side, whole_picture
from lederr.structures import Dataset, Finding, Kind, Ranked, Task
from lederr.structures.dataset import load_readable
from lederr.structures.finding import class_name

_NAMES_LISTED, _LABELS_LISTED = 3, 8

# Users' text is escaped in the page, so it cannot pass for any of these.
_KEY = re.compile(r' data-key="([^"]*)"')
_RANK = re.compile(r">#(\d+)<")
_PICTURE = re.compile(r'<img src="(data:image/jpeg;base64,[A-Za-z0-9+/=]+)"')
_WHOLE = '<div class="whole">'
_WITHOUT_PIXELS = "Pass <code>--images</code>"


@dataclass(frozen=True)
class Example:
    position: int  # in the ranking
    item: Ranked
    pictures: Sequence[str]  # data URLs of the labels and of the prediction; or of the whole image, if it has pixels


@dataclass(frozen=True)
class Gallery:
    examples: Sequence[Example] = field(default_factory=list)
    has_pixels: bool = True


def leading(overview: Overview) -> list[int]:
    """The positions of the findings to show first: the best of each kind and main pattern, then more of each kind."""
    of_patterns = [group.first[0] for _, group in overview.main_patterns]
    of_kinds = [group.first for _, group in overview.kinds]
    in_turn = [at for row in zip_longest(*of_kinds) for at in row if at is not None]
    return list(dict.fromkeys([*in_turn[: len(of_kinds)], *of_patterns, *in_turn]))


def draw_gallery(dataset: Dataset, ranked: Sequence[Ranked], first: Sequence[int], count: int) -> Gallery:
    """`count` findings: those at the `first` positions, and then the top of the ranking."""
    chosen = dict.fromkeys(chain(first, range(min(count, len(ranked)))))
    by_image, examples = defaultdict(list), []
    for position in islice(chosen, max(count, 0)):
        by_image[ranked[position].index].append(position)
    for index, positions in by_image.items():
        for sample in load_readable([dataset.entries[index]]):
            pixels = pixels_or_grey(sample.image)
            for position in positions:
                if dataset.task.has_places:
                    pictures = [*side_by_side(sample, pixels, ranked[position].finding, len(dataset.classes))]
                else:
                    pictures = [whole_picture(pixels)] if sample.image.path else []
                examples.append(Example(position, ranked[position], list(map(_data_url, pictures))))
    return Gallery(examples, any(entry.image.path for entry in dataset.entries))


def gallery_in(page: str, find: Callable[[str | int], tuple[int, Ranked]]) -> Gallery:
    """That of an earlier page, so that a new one needs neither images nor predictions.

    `find` gives a finding's position and the finding, by its key or, as the first pages had no keys, by its position.
    """
    examples = []
    for article in page.split("<article")[1:]:
        key, rank, pictures = _KEY.search(article), _RANK.search(article), _PICTURE.findall(article)
        if rank is None or (len(pictures) != 2 and _WHOLE not in article):
            raise ValueError("its pictures cannot be read")
        examples.append(Example(*find(key[1] if key else int(rank[1]) - 1), pictures))
    return Gallery(examples, _WITHOUT_PIXELS not in page)


def captions(finding: Finding, names: Sequence[str], task: Task) -> tuple[str, str]:
    """What the labels say at the finding's place, and what its fix does."""
    given, suggested = class_name(finding.given, names), class_name(finding.suggested, names)
    if task is Task.SEMANTIC:  # every pixel has a class, so something is there before and after
        beneath = _commonest(finding.context.beneath, names) if finding.context else None
        painted = dict.fromkeys([finding.suggested, *(area.category for area in finding.paint)])
        after = some((class_name(one, names) or "void" for one in painted if one is not None), _NAMES_LISTED)
        is_moved = finding.kind is Kind.MISPLACED
        return f"Label: {given or beneath or 'background'}", f"Fix: {'redraw it' if is_moved else f'paint {after}'}"
    fixes = {
        Kind.MISSING: f"add {suggested}",
        Kind.WRONG_CLASS: f"change it to {suggested}",
        Kind.SPURIOUS: "remove the label",
        Kind.MISPLACED: f"split it into {len(finding.results)} labels" if finding.added else "redraw it",
    }
    if not task.has_places:
        others = [class_name(one.category, names) for one in (finding.context.neighbours if finding.context else ())]
        labels = list(filter(None, [given, *others]))
        fixes |= {Kind.WRONG_CLASS: f"change {given} to {suggested}", Kind.SPURIOUS: f"remove {given}"}
        told = f"Label{'s' * (len(labels) > 1)}: {some(labels, _LABELS_LISTED)}" if labels else "Not labelled"
        return told, f"Fix: {fixes[finding.kind]}"
    return f"Label: {given}" if finding.label else "Not labelled", f"Fix: {fixes[finding.kind]}"


def _commonest(pixels: Mapping[int, int], names: Sequence[str]) -> str:
    ordered = sorted(pixels, key=pixels.__getitem__, reverse=True)
    return some((class_name(category, names) or "void" for category in ordered), _NAMES_LISTED)


def _data_url(picture: Picture) -> str:
    stream = io.BytesIO()
    Image.fromarray(picture).save(stream, "JPEG", quality=85, subsampling=0)
    return f"data:image/jpeg;base64,{base64.b64encode(stream.getvalue()).decode()}"
