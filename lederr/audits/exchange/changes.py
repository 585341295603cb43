"""What people changed in one image, and the rule for what counts as a change."""

from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec

from lederr.fixes.edits import overlap
from lederr.fixes.standing import Objects
from lederr.formats.handover.regions import furthest_apart
from lederr.structures import VOID, Finding, Region
from lederr.structures.boxes import to_xywh
from lederr.structures.masks import Shape
from lederr.structures.verdict import Edit

ROUNDING = 0.99  # pixels


class Remark(NamedTuple):
    """Something that did not simply become a verdict."""

    why: str
    detail: str
    key: str | None = None


@dataclass
class Differences:
    kept: float = 0  # how many of the labels came back as they were
    found: float = 0  # and how many came back at all
    mended: dict[str, Edit | None] = field(default_factory=dict)  # the findings that a change answers
    overtaken: set[str] = field(default_factory=set)  # those whose place was changed in a way that is no edit of theirs
    unclear: set[str] = field(default_factory=set)  # those with a shape of an unknown class at their place
    spared: set[str] = field(default_factory=set)  # the doubles whose twin was removed in their stead
    own: list[Finding] = field(default_factory=list)  # all other changes
    remarks: list[Remark] = field(default_factory=list)


def is_same_shape(sent: Region, back: Region, shape: Shape) -> bool:
    """But for rounding. A mask has none, and a tool that holds only a label's box has not changed its outline."""
    first, second = sent.outline, back.outline
    if isinstance(first, list) and isinstance(second, list):
        return first == second or furthest_apart(first, second) <= ROUNDING
    if isinstance(first, dict) and isinstance(second, dict):
        return first == second or overlap(sent, back, shape) == 1
    return bool(first or not second) and Objects(shape).is_same(
        sent.replace(category=VOID), back.replace(category=VOID)
    )


def edit_of(category: str | None, place: Region | None) -> Edit | None:
    fields: dict[str, object] = {} if category is None else {"class": category}
    if place:
        fields |= {"segmentation": place.outline} if place.outline else {"bbox": to_xywh(place.box)}
    return msgspec.convert(fields, Edit) if fields else None


def described(region: Region) -> str:
    return "at " + ", ".join(f"{value:.0f}" for value in to_xywh(region.box))
