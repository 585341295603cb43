"""What goes to a labelling tool and what comes back, whichever tool it is."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from lederr.formats.faults import printable
from lederr.formats.marks.mark import Mark
from lederr.formats.reading import Size
from lederr.structures import ImageInfo, Kind, Task
from lederr.structures.verdict import Verdict

IMAGES = "images"  # the folder beside the tool's own files
CHOICES = (Verdict.ACCEPT.value, Verdict.REJECT.value, Verdict.UNSURE.value)
CROWD = "lederr: crowd"
FLAG_LABELS = {kind: f"lederr: {kind.words}" for kind in Kind}
OWN_COLOURS = dict(
    zip((*FLAG_LABELS.values(), CROWD), ("#ff00ff", "#ff8000", "#ff0000", "#ffd400", "#909090"), strict=True)
)
_LONGEST_NAME = 64  # CVAT cuts a label's name here


class Flag(NamedTuple):
    """What a shape that stands for a finding says. Only the first two are read back."""

    key: str
    verdict: str = ""
    kind: str = ""
    suggestion: str = ""
    reason: str = ""
    score: str = ""


class ToolShape(NamedTuple):
    mark: Mark
    flag: Flag | None = None


class Outgoing(NamedTuple):
    file_name: str  # in `IMAGES`
    image: ImageInfo
    shapes: Sequence[ToolShape]


class Incoming(NamedTuple):
    names: Sequence[str]  # what its image may be called, the likeliest first
    size: Size | None
    shapes: Callable[[ImageInfo], list[ToolShape]]
    is_submitted: bool = False  # the tool says that somebody has finished it
    rivals: int = 0  # other people's annotations of it


class Setup(NamedTuple):
    """What the tool's project is made with."""

    task: Task
    classes: Sequence[str]
    image_url: str | None  # of the folder `IMAGES`


class Tool(NamedTuple):
    name: str
    write: Callable[[Path, Setup, Iterable[Outgoing]], None]  # into a folder
    recognises: Callable[[Path], bool]
    read: Callable[[Path, Callable[[Incoming], None]], None]  # hands over one image at a time
    steps: str  # how to get the folder into the tool, and the work out again


def label_names(classes: Sequence[str]) -> list[str]:
    """Distinct names that both tools keep as they are. To Label Studio, a dollar sign begins a variable."""
    names = dict.fromkeys(OWN_COLOURS)
    for number, own in enumerate(classes):
        name = printable(own).replace("$", "\N{FULLWIDTH DOLLAR SIGN}")[:_LONGEST_NAME].strip()
        while not name or name in names:
            name, number = f"{name[: _LONGEST_NAME - 10]} ({number})".strip(), number + 1
        names[name] = None
    return list(names)[len(OWN_COLOURS) :]
