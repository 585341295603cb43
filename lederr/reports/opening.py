"""What a report says in plain words: what is wrong, and what each kind of error is."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from lederr.formats.faults import counted
from lederr.reports.overview import Overview
from lederr.reports.reviewed import Reviewed
from lederr.structures import Kind, Task
from lederr.structures.verdict import Verdict


class KindWords(NamedTuple):
    title: str
    one: str  # follows a count of 1
    many: str
    meaning: str


_OF_OBJECTS = {
    Kind.MISSING: KindWords(
        "Missing",
        "object without a label",
        "objects without a label",
        "An object is in the image, and has no label. The fix adds one.",
    ),
    Kind.WRONG_CLASS: KindWords(
        "Wrong class",
        "label of the wrong class",
        "labels of the wrong class",
        "The label is on an object, but names another class. The fix changes the class.",
    ),
    Kind.SPURIOUS: KindWords(
        "Spurious",
        "label that should not be there",
        "labels that should not be there",
        "The label has no object of its own: nothing is there, or another label has it already. The fix removes it.",
    ),
    Kind.MISPLACED: KindWords(
        "Misplaced",
        "badly drawn label",
        "badly drawn labels",
        "The class is right, but the shape is too loose, too tight, off the object, or around several. "
        "The fix redraws it.",
    ),
}
_MEANINGS_IN_MAPS = {
    Kind.MISSING: "An object's pixels are labelled as background, such as road or sky. The fix paints the object in.",
    Kind.WRONG_CLASS: "A region's pixels have another class than they should. The fix paints the right one.",
    Kind.SPURIOUS: "Background is labelled as an object. The fix paints it over with what is really there.",
    Kind.MISPLACED: "A region lies beside its object. The fix paints it where it belongs.",
}
_OF_WHOLE_IMAGES = {
    Kind.MISSING: KindWords(
        "Missing", "missing class", "missing classes", "The image shows a class that its labels lack. The fix adds it."
    ),
    Kind.WRONG_CLASS: _OF_OBJECTS[Kind.WRONG_CLASS]._replace(
        meaning="The image shows another class than its label names. The fix changes the class."
    ),
    Kind.SPURIOUS: _OF_OBJECTS[Kind.SPURIOUS]._replace(
        meaning="The image does not show the label's class, or has that label twice. The fix removes it."
    ),
}


def kind_words(kind: Kind, task: str) -> KindWords:
    words = (_OF_OBJECTS | _OF_WHOLE_IMAGES if task == Task.CLASSES else _OF_OBJECTS)[kind]
    return words._replace(meaning=_MEANINGS_IN_MAPS[kind]) if task == Task.SEMANTIC else words


def opening(summary: Mapping[str, Any], overview: Overview) -> list[str]:
    """A headline, and the sentences under it."""
    counts, everything = summary["counts"], overview.all
    images, worth = counted(counts["images"], "image"), everything.worth_a_look
    where, kinds = f"in {overview.images:,} of {images}", _kinds(overview, summary["task"])
    if summary["command"] == "inject":
        told = [f"{counted(everything.findings, 'error')} {_were(everything.findings)} put into these labels, {where}."]
        return told + [f"lederr made them on purpose, to test a detector with: {kinds}."] * bool(worth)
    if worth:
        told = [f"{counted(worth, 'finding')} {'is' if worth == 1 else 'are'} worth a look, {where}."]
        told.append(f"lederr suspects {kinds}.")
        pattern, group = overview.patterns[0]
        if group.worth_a_look > 1:
            told.append(f"The commonest pattern is “{pattern.title}”, with {group.worth_a_look:,}.")
        told.append("A finding is a suspicion until someone has checked it.")
        if summary.get("scores_are_chances") and worth - counts["likely"] > 1:
            told.append(f"Expect many false alarms among the {worth - counts['likely']:,} with a score under 0.5.")
    elif everything.findings:
        told = [f"Nothing stands out in {images}."]
        told.append(f"lederr has {counted(everything.findings, 'weak finding')}, and those are mostly right labels.")
    else:
        told = [f"Nothing was found in {images}.", "That does not prove the labels right."]
    if not summary["references"]:
        told.append("No model was used, so most missing labels and wrong classes could not be seen.")
    if unseen := counts["images"] - counts["audited_images"]:
        told.append(f"{counted(unseen, 'image')} had no predictions to compare with.")
    return told


def _kinds(overview: Overview, task: str) -> str:
    found = [(kind_words(kind, task), group.worth_a_look) for kind, group in overview.kinds if group.worth_a_look]
    *first, last = [f"{count:,} {words.one if count == 1 else words.many}" for words, count in found] or [""]
    return f"{', '.join(first)} and {last}" if first else last


def so_far(overview: Overview, reviewed: Reviewed) -> list[str]:
    """What has been done about the findings."""
    told, tally = [], overview.all.tally
    if tally.judged:
        judged = f"{counted(tally.judged, 'finding')} {'has' if tally.judged == 1 else 'have'} been judged"
        told.append(f"So far {judged}, and {tally.verdicts[Verdict.ACCEPT]:,} accepted.")
    if written := reviewed.written:
        told.append(f"{counted(written.applied, 'fix')} {_were(written.applied)} written to a copy of the labels.")
    return told


def _were(count: int) -> str:
    return "was" if count == 1 else "were"
