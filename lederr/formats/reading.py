"""What every label reader starts from and ends with."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol, TypeVar, cast

from lederr.formats.classes import ClassList, read_class_list
from lederr.formats.faults import FaultCause, Notes, counted, some
from lederr.formats.images import Header, ImageFolder, leads_outside, read_header
from lederr.formats.names import NameIndex, child, relative_name
from lederr.formats.options import DataOptions
from lederr.formats.text import read_start, to_number
from lederr.structures import Classes, Dataset, Entry, ImageInfo, Layer, Task
from lederr.structures.dataset import IMAGE_SUFFIXES, image_stem
from lederr.support.errors import InputError
from lederr.support.files import visible_files

T = TypeVar("T")
Changes = Iterable[tuple[Entry, Layer]]  # an entry as it was read, and its new labels
Size = tuple[int, int]  # width, height

NOMINAL_SIZE = (640, 640)  # of images that are absent, where the labels are shares of their size
CLASS_LISTS = ("classes.txt", "obj.names", "classes.names", "labelmap.txt", "class_names.txt", "objectInfo150.txt",
                "class_dict.csv", "label_colors.txt", "label_names.txt")  # fmt: skip


class NoLabels(InputError):
    """Nothing here can be read as labels. They may be in a form that `lookalikes` knows."""


def several_datasets(path: Path, found: Iterable[Path]) -> InputError:
    return InputError(path, f"holds several datasets ({some(relative_name(one, path) for one in found)}); name one")


class Writer(Protocol):
    def __call__(self, dataset: Dataset, changes: Changes, out: Path, disguise: bool) -> Path:
        """Write the dataset at `out`, which does not exist yet. Returns what to read, relative to `out`."""


@dataclass(frozen=True)
class ReadDataset(Dataset):
    """A dataset that knows how to write itself back."""

    writer: Writer | None = None
    unaudited: Sequence[str] = ()  # the names of images that have no entry, but may have predictions
    nominal: bool = False  # whether the images' sizes are made up


class Sign(Enum):
    """What a format is known by. A folder's signs are tried from the strongest down."""

    FILE = auto()  # a single file's name or content
    LAYOUT = auto()  # folders or files that no other format has
    CONTENT = auto()  # what a sample of the files holds
    MASKS = auto()  # masks that are named as such, beside their images
    RECORDS = auto()  # a labelling tool's own files, which often stay beside what was converted from them
    SUFFIXES = auto()  # most files are of its kind
    UNCLAIMED = auto()  # tried only once the other signs have led to no labels, and no task was named


Signs = Mapping[Sign, Callable[["Reading"], bool | list[Path]]]  # a test gives True, or datasets that lie further in


@dataclass(frozen=True)
class Format:
    name: str  # as `check` and the reports print it
    title: str
    signs: Signs
    read: Callable[["Reading"], Dataset]  # ends in `Reading.dataset`, which takes the writer for these very files
    single_file: bool = False  # a file that was named is written as one file, not as a folder
    exclusive: bool = False  # a pixel holds one object only
    numbers_classes: bool = True  # False where only a class list gives the classes an order
    splits: Callable[[Path], Mapping[str, str]] | None = None  # image stem -> split, where files list that
    names_are_rows: bool = False  # an image is named by its position, so another order gives it another name
    names_are_labels: bool = False  # the files are images, and their paths are all that labels them


@dataclass
class Reading(Notes):
    """One reading of one dataset."""

    path: Path = field(kw_only=True)
    options: DataOptions = field(kw_only=True)
    given_images: Path | None = field(kw_only=True, default=None)
    known: Sequence[ImageInfo] = field(kw_only=True, default=())
    former: str | None = field(kw_only=True, default=None)  # the format that an earlier audit read them in
    unaudited: list[str] = field(init=False, default_factory=list)
    nominal: bool = field(init=False, default=False)
    folder: ImageFolder | None = field(init=False, default=None)
    class_file: Path | None = field(init=False, default=None)
    _untold_turns: int = field(init=False, default=0)
    _turned: bool = field(init=False, default=True)
    _results: dict[object, Any] = field(init=False, default_factory=dict)

    @cached_property
    def files(self) -> list[Path]:
        """The one that was named, or all under the folder."""
        return visible_files(self.path) if self.path.is_dir() else [self.path]

    @property
    def home(self) -> Path:
        return self.path if self.path.is_dir() else self.path.parent

    def files_ending(self, *suffixes: str) -> list[Path]:
        return [file for file in self.files if file.suffix.lower() in suffixes]

    def outnumber_images(self, files: list[Path]) -> bool:
        return len(files) >= max(1, len(self.files_ending(*IMAGE_SUFFIXES)))

    def once(self, work: Callable[["Reading"], T]) -> T:
        """For what is costly, and needed both to recognise a format and to read it."""
        if work not in self._results:
            self._results[work] = work(self)
        return self._results[work]

    def task(self, format_name: str, *possible: Task) -> Task:
        """The task that was asked for; by default the first that the format allows."""
        task = self.options.task or possible[0]
        if task not in possible:
            raise InputError(self.path, f"{format_name} labels serve --task {' or '.join(possible)}, not {task}")
        return task

    def class_list(self, *folders: Path, names: Sequence[str] = CLASS_LISTS) -> ClassList | None:
        """--classes, or else a class list that lies in one of `folders`."""
        found = (child(folder, *names) or _labelme_list(folder) for folder in folders)
        self.class_file = self.options.classes or next(filter(None, found), None)
        return read_class_list(self.class_file) if self.class_file else None

    def look_for_images(self, usual: Path | None, turned: bool = True, files: list[Path] | None = None) -> None:
        """In --images, or else where the layout has them. `turned`: whether the format's trainers obey EXIF."""
        self._turned = turned if self.options.exif_rotation is None else self.options.exif_rotation
        if self.given_images and (self.given_images != usual or files is None):
            self.folder = ImageFolder(self.given_images)
        elif usual and usual.is_dir():
            found = ImageFolder(usual, files)
            self.folder = found if found.files else None

    @property
    def image_files(self) -> list[Path]:
        return self.folder.files if self.folder else []

    def find_image(self, name: str, *other_names: str) -> Path | None:
        if self.folder is None:
            return None
        found = next(filter(None, map(self.folder.find, (name, *other_names))), [])
        if len(found) == 1:
            return found[0]
        if found:
            self.fault(FaultCause.AMBIGUOUS_IMAGE, name, f"{found[0]} and {found[1]}")
        else:
            cause = FaultCause.OUTSIDE_NAME if leads_outside(name) else FaultCause.MISSING_IMAGE
            self.fault(cause, name, f"not under {self.folder.root}")
        return None

    @cached_property
    def _known_sizes(self) -> dict[str, Size]:
        return {image.name: (image.width, image.height) for image in self.known}

    @cached_property
    def _known_names(self) -> NameIndex:
        return NameIndex([image.name for image in self.known])

    def known_name(self, name: str) -> str | None:
        """What an earlier audit called the image, whose own suffix the labels do not tell."""
        found = [self.known[at] for at in self._known_names.find(name)]
        return found[0].name if len(found) == 1 and found[0].stem == image_stem(name) else None

    def image(self, name: str, file: Path | None, size: Size, image_id: int | str | None = None) -> ImageInfo:
        """Hold the declared `size` against the image `file`."""
        return cast(ImageInfo, self.measured(name, file, size, image_id))

    def measured(
        self, name: str, file: Path | None, size: Size | None = None, image_id: int | str | None = None
    ) -> ImageInfo | None:
        """None where neither the labels, the `file` nor an earlier audit give a size."""
        try:
            header = read_header(file) if file else None
        except InputError as error:
            self.fault(FaultCause.BAD_IMAGE, error.source, error.cause)
            header = None
        if not file or not header:
            size = size or self._known_sizes.get(name)
            return ImageInfo(name, *size, image_id, None, self._turned) if size else None
        tells = size is not None and header.orientation >= 5 and header.width != header.height
        self._untold_turns += header.orientation > 1 and not tells
        size = size or header.size(self._turned)
        return ImageInfo(name, *size, image_id, file if self._usable(file, header, size) else None, self._turned)

    def _usable(self, file: Path, header: Header, size: Size) -> bool:
        if size in (header.size(False), header.size(True)):
            return True
        cause = FaultCause.SWAPPED_SIZE if size == (header.height, header.width) else FaultCause.WRONG_SIZE
        self.fault(cause, file, f"has {header.width} × {header.height} pixels, its labels {size[0]} × {size[1]}")
        return header.fits(*size, turned=False) or header.fits(*size, turned=True)

    def nothing_usable(self, cause: str = "holds no labelled image") -> InputError:
        if not self.faults:
            return NoLabels(self.path, cause)
        first = next((fault for fault in self.faults if fault.cause != FaultCause.MISSING_IMAGE.text), self.faults[0])
        return NoLabels(first.file, f"{first.detail or first.cause}; nothing else in {self.path} can be used")

    def dataset(
        self, task: Task, classes: Classes, entries: Sequence[Entry], files: Iterable[Path], writer: Writer
    ) -> Dataset:
        if not entries:
            raise self.nothing_usable()
        if self._untold_turns:
            self.notice(
                f"The size cannot tell whether the labels follow the EXIF rotation of "
                f"{counted(self._untold_turns, 'image')}. It is {'applied' if self._turned else 'ignored'}; "
                f"data.exif_rotation={str(not self._turned).lower()} does the opposite."
            )
        if self.folder and not any(entry.image.path for entry in entries):
            self.notice(f"None of the images was found in a usable state under {self.folder.root}; check --images.")
        dataset = ReadDataset(task, classes, entries, files=list(files), faults=self.faults, notices=self.notices)
        return replace(dataset, path=self.path, writer=writer, unaudited=self.unaudited, nominal=self.nominal)


def _labelme_list(folder: Path) -> Path | None:
    """Too many other things are called labels.txt to go by the name alone."""
    file = child(folder, "labels.txt")
    return file if file and read_start(file).lstrip().startswith(("__ignore__", "_background_")) else None


def declared_size(width: Any, height: Any) -> Size | None:
    if type(width) is not int or type(height) is not int:
        try:
            width, height = round(to_number(width)), round(to_number(height))
        except ValueError:
            return None
    return (width, height) if width > 0 and height > 0 else None
