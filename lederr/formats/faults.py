"""What can be wrong with a file or a label, and what to do about it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import Any

from lederr.formats.limits import OverLimit
from lederr.support.errors import Fault, InputError

_EXAMPLES = 3
_WITHOUT_PIXELS = "Its labels are audited without pixels; YOLO's need its size, and are left out."


class FaultCause(Enum):
    MISSING_IMAGE = "missing image", f"Add the image or correct --images. {_WITHOUT_PIXELS}"
    OUTSIDE_NAME = "image name leads out of the images folder", "Correct the name; the file is never opened."
    AMBIGUOUS_IMAGE = "image name fits several files", "Put the subfolder in the name, or narrow --images."
    BAD_IMAGE = "unreadable or truncated image", f"Replace the image. {_WITHOUT_PIXELS}"
    SWAPPED_SIZE = "width and height swapped", "Correct the size, or restore the photo's EXIF rotation."
    WRONG_SIZE = "image size differs from the labels'", "Correct the declared size, or resize the image or the mask."
    UNKNOWN_SIZE = "image size unknown", "Declare the size or pass --images; the labels' extent stands in."
    REPEATED_NAME = "repeated image name", "Merge the entries; each sees only its own labels."
    REPEATED_ID = "repeated annotation id", "Renumber them: pycocotools keeps only the last of each id."
    UNKNOWN_IMAGE = "annotation of an unknown image", "Add the image or remove the annotation; it was left out."
    UNKNOWN_CLASS = "unknown class", "Add the class to the class list or correct the label; it was left out."
    MALFORMED = "malformed annotation", "Correct or remove it; it was left out."
    EMPTY_BOX = "box of zero or negative size", "Redraw or remove it; it was left out."
    OUTSIDE_BOX = "box outside the image", "Redraw or remove it; it was left out."
    OVERHANGING_BOX = "box reaches outside the image", "Clip it, or correct the image's size; it is audited clipped."
    BAD_OUTLINE = "degenerate or malformed mask", "Redraw it; its other rings or its box stand in."
    ROW_MAJOR_MASK = (
        "run lengths counted along rows",
        "Count them down the columns, as COCO does; they are read by rows.",
    )
    STRAY_MASK = "mask that does not fit its own box", "Export the masks in the image's pixels; the box stands in."
    JPEG_MASK = "mask saved as JPEG", "Export it again as PNG, since JPEG changes the values; it was left out."
    UNKNOWN_VALUE = "mask value that is no class", "Add it to --classes or name it in --ignore; it is read as void."
    UNLISTED_SEGMENT = "segment and mask disagree", "Make the segment list match the PNG; the segment was left out."
    MISSING_LABELS = "image without a label file", "Add its labels; it was left out."
    SHARED_LABELS = "two images share a label file", "Rename one of them and its labels; the second was left out."
    BAD_PREDICTION = "malformed prediction", "Correct the export; it was left out."
    BAD_PREDICTED_MASK = "malformed predicted mask", "Correct the export; its box stands in."

    def __init__(self, text: str, advice: str) -> None:
        self.text = text
        self.advice = advice


class LabelError(ValueError):
    """One label cannot be used. The reader that catches it knows its file and place."""

    def __init__(self, cause: FaultCause, detail: str) -> None:
        super().__init__(detail)
        self.cause = cause


class Refusal(InputError):
    """Stops the reading, where another InputError would leave out one file."""


@dataclass
class Notes:
    """What a reader has to say: faults in the files, and notices of what it decided."""

    faults: list[Fault] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    def fault(self, cause: FaultCause, file: Path | str, detail: str = "") -> None:
        self.faults.append(Fault(cause.text, str(file), detail, cause.advice))

    def bad_label(
        self, error: ValueError, file: Path | str, place: str, cause: FaultCause = FaultCause.MALFORMED
    ) -> None:
        if isinstance(error, OverLimit):
            raise Refusal(file, f"{place}: {error}") from error
        self.fault(error.cause if isinstance(error, LabelError) else cause, file, f"{place}: {error}")

    def unreadable(self, error: InputError) -> None:
        if isinstance(error, Refusal):
            raise error
        self.faults.append(Fault.unreadable(error))

    def notice(self, text: str) -> None:
        if text not in self.notices:
            self.notices.append(text)


def group_faults(faults: Iterable[Fault]) -> list[dict[str, Any]]:
    """One record for each cause, the commonest first: `cause`, `count`, a few `examples`, and `advice`."""
    groups: dict[str, dict[str, Any]] = {}
    for fault in dict.fromkeys(faults):
        group = groups.setdefault(fault.cause, {"cause": fault.cause, "count": 0, "examples": []})
        group["count"] += 1
        group.setdefault("advice", fault.advice)
        if len(group["examples"]) < _EXAMPLES:
            group["examples"].append(printable(f"{fault.file}: {fault.detail}" if fault.detail else fault.file))
    return sorted(groups.values(), key=lambda group: -group["count"])


def printable(text: str) -> str:
    """With escapes for control characters and for the bytes of a file name that are not UTF-8."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def some(values: Iterable[object], most: int = 5) -> str:
    """The first few values, for a message."""
    texts = [str(value) for value in values]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most} more" if len(texts) > most else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith(("s", "x")) else "s")
