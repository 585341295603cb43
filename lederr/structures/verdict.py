"""What a reviewer says of a finding, and what several of them settle."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, Any

import msgspec

Side = Annotated[float, msgspec.Meta(gt=0, le=1e9)]
Corner = Annotated[float, msgspec.Meta(ge=-1e9, le=1e9)]


class Verdict(StrEnum):
    ACCEPT = "accept"  # the fix is right; on an unflagged label, the label is wrong
    REJECT = "reject"  # the label is right
    BOTH = "both"
    NEITHER = "neither"
    UNSURE = "unsure"


class Cause(StrEnum):
    """Why a label is in doubt, after arXiv 2406.04127."""

    UNCLEAR_IMAGE = "unclear_image"
    UNCLEAR_GUIDELINE = "unclear_guideline"
    WRONG_LABEL = "wrong_label"
    SEVERAL_ANSWERS = "several_answers"


class Runs(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """COCO's compressed mask, in a form that can be hashed."""

    size: tuple[int, int]
    counts: str


class Edit(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A reviewer's change to the suggested fix: another class, by name, and a box or an outline as COCO spells it."""

    category: str | None = msgspec.field(default=None, name="class")
    bbox: tuple[Corner, Corner, Side, Side] | None = None
    segmentation: tuple[tuple[Corner, ...], ...] | Runs | None = None

    def __post_init__(self) -> None:
        if self.bbox is not None and self.segmentation is not None:
            raise ValueError("An edit has a `bbox` or a `segmentation`, not both")


class Judgement(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """One line. A `verdict` of None withdraws the reviewer's earlier one."""

    finding: str
    reviewer: str
    verdict: Verdict | None
    time: str | float | None = None
    edit: Edit | None = None
    cause: str | None = None
    format_version: int | None = None
    seen: Any = None  # what was judged, as the audit spelled it
    bulk: bool = False  # given to a whole group, without a look at this finding
    via: str | None = None  # the image of a labelling tool's export that it was read from


@dataclass(frozen=True)
class Outcome:
    """What the reviewers of one finding agree on."""

    verdict: Verdict | None  # None where they do not agree
    edit: Edit | None = None
    edits_differ: bool = False  # they accept it, but not with one and the same edit


Votes = dict[str, Judgement]  # reviewer -> the line that counts


def with_a_look(votes: Mapping[str, Votes]) -> dict[str, Votes]:
    """Without the verdicts given in bulk, which are no evidence about any one finding."""
    looked = ((key, {name: line for name, line in said.items() if not line.bulk}) for key, said in votes.items())
    return {key: said for key, said in looked if said}


def settle(judgements: Iterable[Judgement], agree: int | None = None) -> Outcome:
    """The commonest verdict, if no other ties with it and `agree` reviewers give it: by default, a majority.

    One given in bulk counts only where nobody who looked at the finding says otherwise.
    """
    judgements = list(judgements)
    looked = [one for one in judgements if not one.bulk]
    judgements = [one for one in judgements if not one.bulk or all(one.verdict is two.verdict for two in looked)]
    (verdict, votes), *others = Counter(one.verdict for one in judgements).most_common()
    if votes < (agree or len(judgements) // 2 + 1) or (others and others[0][1] == votes):
        return Outcome(None)
    if verdict is not Verdict.ACCEPT:
        return Outcome(verdict)
    edits = {one.edit or Edit() for one in looked or judgements if one.verdict is verdict}
    if len(edits) > 1:
        return Outcome(verdict, edits_differ=True)
    return Outcome(verdict, None if edits == {Edit()} else edits.pop())
