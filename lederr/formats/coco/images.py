"""A COCO file's images: their names, sizes and files."""

import os
import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain
from pathlib import Path

from lederr.formats.coco.document import CocoImage
from lederr.formats.faults import FaultCause
from lederr.formats.label_studio.addresses import UPLOAD_MARK, served_path
from lederr.formats.limits import check_pixels
from lederr.formats.names import child, parts_of, spread
from lederr.formats.reading import Reading, Size, declared_size
from lederr.formats.text import shown
from lederr.structures import ImageInfo

_FROM_A_SERVER = re.compile(r"[?%]|(?:^|[/\\])[0-9a-f]{8}-")
_DEEPEST = 16  # folders in a name


def coco_images(
    reading: Reading, records: list[CocoImage], ids: Sequence[int | str], extent: Callable[[int], Size]
) -> list[ImageInfo]:
    names = [_name(record) for record in records]
    reading.look_for_images(None if reading.given_images else _usual_images(reading.path, names))
    for name, count in Counter(names).items():
        if count > 1:
            reading.fault(FaultCause.REPEATED_NAME, reading.path, f"{shown(name)} is listed {count} times")

    aliases = _aliases(names) if reading.folder else {}
    images: list[ImageInfo] = []
    for at, (record, name, own) in enumerate(zip(records, names, ids, strict=True)):
        file = reading.find_image(name, *aliases[name]) if name in aliases else reading.find_image(name)
        image = reading.measured(name, file, declared_size(record.width, record.height), own)
        if image is None:
            reading.fault(FaultCause.UNKNOWN_SIZE, reading.path, f"images[{at}], {shown(name)}")
            image = reading.image(name, None, extent(at), own)
        check_pixels(f"{reading.path}, images[{at}]", image.width, image.height)
        images.append(image)
    return images


def _name(record: CocoImage) -> str:
    if record.file_name is not None and record.file_name != "":
        return str(record.file_name)
    return "/".join(parts_of(record.coco_url)[-2:]) if isinstance(record.coco_url, str) else str(record.id)


def _aliases(names: list[str]) -> dict[str, list[str]]:
    """What an image may be called here, where its name is a server's address or that of an uploaded copy."""
    served = {name: served_path(name.replace("\\", "/")) for name in names if _FROM_A_SERVER.search(name)}
    bare = {name: UPLOAD_MARK.sub("", path.rpartition("/")[2]) for name, path in served.items()}
    uses = Counter(bare.values())
    return {name: [path, bare[name]] if uses[bare[name]] == 1 else [path] for name, path in served.items()}


def _usual_images(file: Path, names: list[str]) -> Path | None:
    """Where COCO itself, CVAT, Roboflow and FiftyOne put the images, if some of them are there."""
    if not file.is_file():
        return None
    split = file.stem.rpartition("_")[2]
    homes = [file.parent, file.parent.parent] if file.parent.name.lower() == "annotations" else [file.parent]
    sample = spread(names, 8)
    paths = [parts_of(name) for name in chain(sample, *_aliases(sample).values())]
    tails = [parts[start:] for parts in paths for start in range(len(parts))[-_DEEPEST:] if ".." not in parts[start:]]
    for home in homes:
        images = child(home, "images", "JPEGImages", "data")
        for folder in filter(None, (home / split, images and images / split, images, home)):
            if any(os.path.isfile(Path(folder, *tail)) for tail in tails):  # noqa: PTH113
                return folder
    nested = (child(home, "images") for home in file.parents[:4])
    return next(filter(None, nested), None) if file.name.lower().startswith("livecell") else None
