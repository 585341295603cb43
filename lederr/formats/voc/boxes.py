"""A folder of Pascal VOC XML files."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from lederr.formats.classes import ClassList, class_finder, distinct_names, is_background, tidied
from lederr.formats.faults import FaultCause, LabelError, counted
from lederr.formats.geometry import framed
from lederr.formats.left_out import LeftOut
from lederr.formats.limits import check_pixels
from lederr.formats.markup import text_of
from lederr.formats.names import parts_of, relative_name
from lederr.formats.packing import packed
from lederr.formats.reading import Reading, Size, declared_size
from lederr.formats.text import shown
from lederr.formats.voc.xml import XmlFile, box_of, corners_of, objects, read_xml
from lederr.structures import Box, Entry, ImageInfo, Region
from lederr.structures.dataset import IMAGE_SUFFIXES, image_stem
from lederr.support.errors import InputError
from lederr.support.progress import track

VOC_CLASSES = (
    "aeroplane", "bicycle", "bird", "boat", "bottle", "bus", "car", "cat", "chair", "cow", "diningtable", "dog",
    "horse", "motorbike", "person", "pottedplant", "sheep", "sofa", "train", "tvmonitor",
)  # fmt: skip


@dataclass
class _Page:
    """What one XML file says."""

    file: Path
    filename: str
    size: Size | None
    objects: list[tuple[int, str, Box]] = field(default_factory=list)  # place, class name, corners
    broken: list[tuple[str, Box | None]] = field(default_factory=list)  # what could be read of the others


def _read_page(reading: Reading, file: Path) -> _Page:
    root = read_xml(file).root
    size = declared_size(text_of(root, "size", "width"), text_of(root, "size", "height"))
    page = _Page(file, text_of(root, "filename"), size)
    for place, element in enumerate(objects(root)):
        name, corners = tidied(text_of(element, "name")), None
        try:
            if "".join(element.itertext()).strip():
                corners = corners_of(element)
                if not name:
                    raise ValueError("it has no <name>")
                page.objects.append((place, name, corners))
        except ValueError as error:
            reading.bad_label(error, file, f"object {place + 1}")
            page.broken.append((name, corners))
    return page


def read_boxes(
    reading: Reading, files: Sequence[Path], folder: Path, listed: ClassList | None
) -> tuple[list[str], list[Entry]]:
    """The class names, and an entry for each readable file under `folder`."""
    pages = []
    for file in track(files, "Reading XML files", len(files)):
        try:
            pages.append(_read_page(reading, file))
        except InputError as error:
            reading.unreadable(error)
    used = Counter(name for page in pages for _, name, _ in page.objects)
    if listed:
        names = [name for name in listed.names if name in used or not is_background(name)]
    else:
        names = _names(reading, used)
    find = class_finder(names)
    categories = {name: find(name) for name in used}
    whole = all(value.is_integer() for page in pages for _, _, corners in page.objects for value in corners)

    declared = {page.file: page.filename for page in pages}
    entries, specks = [], []
    for page in pages:
        image = _image(reading, page, folder, declared)
        regions = []
        for place, name, corners in page.objects:
            try:
                if (category := categories[name]) is None:
                    raise LabelError(FaultCause.UNKNOWN_CLASS, shown(name))
                box, overhang = framed(box_of(corners), image)
            except LabelError as error:
                reading.bad_label(error, page.file, f"object {place + 1}")
                page.broken.append((name, corners))
                continue
            if overhang:
                reading.bad_label(overhang, page.file, f"object {place + 1}")
            if corners[:2] == corners[2:]:
                specks.append(page.file.name)
            regions.append(Region(category, box, place=place))
        left_out = tuple(LeftOut(find(name), _readings(corners)) for name, corners in page.broken)
        entries.append(Entry(image, XmlFile(*packed(regions), left_out, page.file, 0 if whole else 4)))
    if specks:
        reading.notice(f"{counted(len(specks), 'box')} of a single pixel, perhaps stray clicks; one is in {specks[0]}.")
    return names, entries


def _readings(corners: Box | None) -> tuple[Box, ...]:
    """Where `xmax` is the smaller, the corners are swapped, or it holds the width."""
    if corners is None:
        return ()
    left, top, right, bottom = corners
    if right >= left and bottom >= top:
        return (box_of(corners),)
    return corners, (left, top, left + right, top + bottom)


def _names(reading: Reading, used: Counter[str]) -> list[str]:
    names = distinct_names(used, reading)
    return list(VOC_CLASSES) if len(names) >= 10 and set(names) <= set(VOC_CLASSES) else names


def _image(reading: Reading, page: _Page, folder: Path, declared: dict[Path, str]) -> ImageInfo:
    """By the XML's own stem, as trainers find it: <filename> is often left over from before a renaming."""
    own = relative_name(page.file, folder)[: -len(".xml")]
    stem, filename = image_stem(own), "".join(parts_of(page.filename)[-1:])
    name = stem + (_suffix(own) or _suffix(filename) or ".jpg")
    # <filename> serves where the stem finds nothing, unless the image that it names has an XML file of its own.
    rival = declared.get(page.file.parent / f"{image_stem(filename)}{page.file.suffix}")
    free = filename and (rival is None or _suffix(rival) not in ("", _suffix(filename)))
    others = reading.folder.find(filename) if free and reading.folder and not reading.folder.find(name) else []
    file = others[0] if len(others) == 1 else reading.find_image(name)
    if file:
        name = "/".join([*parts_of(stem)[:-1], file.name]) if len(others) == 1 else stem + file.suffix
    else:
        other = reading.known_name("/".join([*parts_of(stem)[:-1], filename])) if free else None
        name = reading.known_name(name) or other or name
    if (image := reading.measured(name, file, page.size)) is None:
        reading.fault(FaultCause.UNKNOWN_SIZE, page.file)
        width, height = (max([1, *(math.ceil(corners[at]) for _, _, corners in page.objects)]) for at in (2, 3))
        image = reading.image(name, None, (width, height))
    check_pixels(page.file, image.width, image.height)
    return image


def _suffix(name: str) -> str:
    return PurePosixPath(name).suffix if PurePosixPath(name).suffix.lower() in IMAGE_SUFFIXES else ""
