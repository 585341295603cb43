"""A YOLO dataset: boxes, polygons, oriented boxes, or boxes with keypoints."""

from dataclasses import dataclass
from pathlib import Path

from lederr.formats.classes import make_classes
from lederr.formats.editing import TreeWriter
from lederr.formats.faults import FaultCause, LabelError, counted
from lederr.formats.geometry import checked_ring, clipped, framed
from lederr.formats.left_out import LeftOut
from lederr.formats.limits import MAX_CLASSES
from lederr.formats.named_rows.signs import holds_named_rows
from lederr.formats.names import spread
from lederr.formats.packing import packed
from lederr.formats.reading import NOMINAL_SIZE, Format, Reading, Sign, Signs
from lederr.formats.yolo.keypoints import are_keypoints
from lederr.formats.yolo.layout import Layout, class_homes, find_settings, label_files, read_layout
from lederr.formats.yolo.pairs import pair
from lederr.formats.yolo.rows import (
    RowForm,
    TextFile,
    TextRow,
    box_of,
    in_pixels,
    looks_like_rows,
    read_rows,
    refuse_pixels,
)
from lederr.formats.yolo.settings import SETTINGS_SUFFIXES
from lederr.formats.yolo.writer import YoloWriter
from lederr.structures import Dataset, Entry, ImageInfo, Region, Task
from lederr.structures.boxes import bounds
from lederr.support.errors import InputError
from lederr.support.progress import track

_A_LITTLE = 0.1  # of the image; a value further out is a fault


def read_yolo(reading: Reading) -> Dataset:
    layout = read_layout(reading)
    pairs = pair(reading, layout)
    images = [reading.measured(name, pixels) for name, _, pixels in track(pairs, "Measuring images", len(pairs))]
    if not any(images):
        reading.nominal = True
        reading.notice("No images were found, so each counts as 640 × 640 pixels; --images gives their sizes.")
        images = [reading.image(name, None, NOMINAL_SIZE) for name, _, _ in pairs]
    pages = []
    for (name, file, _), image in track(zip(pairs, images, strict=True), "Reading label files", len(pairs)):
        if image is None:
            reading.unaudited.append(name)
            continue
        try:
            pages.append((image, file, *(read_rows(file, reading) if file.exists() else ([], []))))
        except InputError as error:
            reading.unreadable(error)
            reading.unaudited.append(name)
    rows = [row for _, _, own, _ in pages for row in own]
    if not rows and any(fault.cause == FaultCause.MALFORMED.text for fault in reading.faults):
        raise reading.nothing_usable()
    shape = _shape(reading, layout, rows)
    outlined = shape in (RowForm.POLYGONS, RowForm.ORIENTED) and 2 * sum(row.long for row in rows) >= len(rows)
    task = reading.task("YOLO", *([Task.INSTANCES, Task.BOXES] if outlined else [Task.BOXES, Task.INSTANCES]))
    names = _names(reading, layout, rows)
    keypoints = max((len(row.numbers) - 4 for row in rows), default=0) if shape is RowForm.POSE else 0

    converter = _Converter(reading, shape, task, len(names), keypoints)
    entries = [Entry(image, converter.layer(own, broken, image, file)) for image, file, own, broken in pages]
    if converter.clipped:
        reading.notice(f"Clipped {counted(converter.clipped, 'row')} with values a little outside 0 to 1.")
    if converter.longer:
        reading.notice(
            f"A last number, such as a confidence, is kept but not used in {counted(converter.longer, 'row')}."
        )

    homes = [home for home in class_homes(layout, reading.home) if home.is_dir()]
    beside = (f for home in homes for f in home.iterdir() if reading.path.is_dir() or layout.splits)
    sidecars = [f for f in beside if f.suffix.lower() in (".txt", ".names") and not f.name.startswith(".")]
    tree = TreeWriter(layout.root, reading.path, [*layout.labels, *sidecars, reading.class_file], layout.images)
    classes = make_classes(names, range(len(names)), reading.options)
    files = [*layout.labels, *([layout.settings.file] if layout.settings else [])]
    return reading.dataset(task, classes, entries, files, YoloWriter(tree, layout, reading.class_file, len(names)))


def _shape(reading: Reading, layout: Layout, rows: list[TextRow]) -> RowForm | None:
    long = [row.numbers for row in rows if row.long]
    if reading.options.yolo_rows:
        return RowForm[reading.options.yolo_rows.upper()]
    if layout.settings and layout.settings.keypoint_numbers:
        return RowForm.POSE
    if not long:
        return None
    if len({len(numbers) for numbers in long}) == 1 and len(long[0]) % 3 == 1:
        flags = {flag for numbers in long for flag in numbers[6::3]}
        if flags <= {0, 1, 2}:
            reading.notice(
                "Every third number after the box is 0, 1 or 2, so the rows are read as boxes with keypoints."
            )
            return RowForm.POSE
    if all(len(numbers) == 6 for numbers in long) and any(
        numbers[5] > 1.5 and numbers[5].is_integer() for numbers in long
    ):
        return None  # a confidence and a track id
    if len({len(numbers) for numbers in long}) == 1 and are_keypoints(long):
        reading.notice(
            "Each row's points lie in the box of its first four numbers, so the rows are read as boxes with "
            "keypoints; data.yolo_rows=polygons reads outlines."
        )
        return RowForm.POSE
    return RowForm.ORIENTED if all(len(numbers) in (8, 9) for numbers in long) else RowForm.POLYGONS


def _names(reading: Reading, layout: Layout, rows: list[TextRow]) -> list[str]:
    settings = layout.settings
    if settings and settings.names and not reading.options.classes:
        return [settings.names.get(at) or str(at) for at in range(max(settings.names) + 1)]
    if listed := reading.class_list(*class_homes(layout, reading.home)):
        return list(listed.names)
    reading.notice("There is no list of names, so the classes are named by their ids; --classes names them.")
    used = max((row.class_id + 1 for row in rows if row.class_id < MAX_CLASSES), default=1)
    return [str(at) for at in range((settings and settings.count) or max(used, 1))]


@dataclass
class _Converter:
    reading: Reading
    shape: RowForm | None
    task: Task
    class_count: int
    keypoint_numbers: int
    clipped: int = 0
    longer: int = 0

    def layer(self, rows: list[TextRow], broken: list[TextRow], image: ImageInfo, file: Path) -> TextFile:
        regions = []
        for row in rows:
            try:
                regions.append(self._region(row, image, file))
            except ValueError as error:
                self.reading.bad_label(error, file, f"line {row.line + 1}")
                broken.append(row)
        left_out = tuple(self._left_out(row, image) for row in broken)
        return TextFile(*packed(regions), left_out, file, self.shape, self.task, self.keypoint_numbers)

    def _is_polygon(self, row: TextRow) -> bool:
        return row.long and self.shape in (RowForm.POLYGONS, RowForm.ORIENTED)

    def _left_out(self, row: TextRow, image: ImageInfo) -> LeftOut:
        category = row.class_id if 0 <= row.class_id < self.class_count else None
        if self._is_polygon(row):
            return LeftOut(category, (bounds([in_pixels(row.numbers[: len(row.numbers) // 2 * 2], image)]),))
        return LeftOut(category, (box_of(row.numbers, image),) if row.numbers else ())

    def _region(self, row: TextRow, image: ImageInfo, file: Path) -> Region:
        polygon = self._is_polygon(row)
        shares = row.numbers[: len(row.numbers) // 2 * 2 if polygon else 4]
        refuse_pixels(shares)
        if not 0 <= row.class_id < self.class_count:
            raise LabelError(FaultCause.UNKNOWN_CLASS, f"class {row.class_id}; the list has {self.class_count} names")
        rings = [checked_ring(in_pixels(shares, image), image)] if polygon else None
        given = bounds(rings) if rings else box_of(shares, image)
        box, overhang = framed(given, image)
        box = clipped(box, image)
        beyond = max(abs(a - b) / side for a, b, side in zip(given, box, (image.width, image.height) * 2, strict=True))
        if overhang and beyond > _A_LITTLE and self.shape is not RowForm.ORIENTED:
            self.reading.bad_label(overhang, file, f"line {row.line + 1}")
        else:
            self.clipped += beyond > 1e-4
        self.longer += len(shares) < len(row.numbers) and self.shape is not RowForm.POSE
        return Region(row.class_id, box, rings if self.task is Task.INSTANCES else None, place=row.line)


def _texts(reading: Reading) -> list[Path]:
    """None where the rows name their class, as DOTA's do, which Roboflow also puts beside a data.yaml."""
    texts = label_files(reading.files)
    for file in (sample := spread(texts, 200)):
        if looks_like_rows(file) and not holds_named_rows(file):
            return texts
    return [] if any(map(holds_named_rows, sample)) else texts


_SIGNS: Signs = {
    Sign.FILE: lambda reading: reading.path.suffix.lower() in (".txt", *SETTINGS_SUFFIXES),
    Sign.LAYOUT: lambda reading: bool(reading.once(_texts) and find_settings(reading.path)),
    Sign.CONTENT: lambda reading: any(map(looks_like_rows, spread(reading.once(_texts), 200))),
    Sign.SUFFIXES: lambda reading: reading.outnumber_images(reading.once(_texts)),
}
YOLO = Format("yolo", "YOLO", _SIGNS, read_yolo)
