"""Reads the tasks one at a time, and finds their images by the addresses that the server gave them."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from lederr.formats.faults import counted
from lederr.formats.json_edits import JsonText
from lederr.formats.label_studio.addresses import UPLOAD_MARK, as_uploaded, served_path
from lederr.formats.label_studio.results import Result, annotation_of, marks_of, regions_in
from lederr.formats.label_studio.writer import rewrite
from lederr.formats.marks.collector import Collector, Source
from lederr.formats.marks.locating import look_near
from lederr.formats.reading import Format, Reading, Sign, Signs, Size, declared_size
from lederr.formats.text import read_start
from lederr.structures import Dataset
from lederr.structures.dataset import image_stem
from lederr.support.errors import InputError

_ANNOTATIONS = re.compile(r'"(annotations|completions)"\s*:\s*\[\s*(\]|\{.*?"result"\s*:)', re.DOTALL)


def is_export(file: Path) -> bool:
    start = read_start(file).lstrip()
    # A long brush mask may come before the other two.
    is_task = bool(_ANNOTATIONS.search(start)) and any(f'"{key}"' in start for key in ("from_name", "data", "rle"))
    return is_task and (start.startswith("[") or (start.startswith("{") and not re.search(r'"images"\s*:', start)))


def address_of(task: dict[str, Any], results: list[Any]) -> str:
    """The image's path, without the server. Raises ValueError unless the task has one image."""
    data = task["data"] if isinstance(task.get("data"), dict) else {}
    shapes = [members[place] for place, members in regions_in(results).items()]
    tags = {str(shape.get("to_name")) for shape in shapes}
    if len(tags) > 1 or any(shape.get("item_index") is not None for shape in shapes):
        raise ValueError("it has several images, and only tasks with one are read")
    paths = {key: served_path(value) for key, value in data.items() if isinstance(value, str) and value[:5] != "data:"}
    images = {key: path for key, path in paths.items() if image_stem(path) != path} or paths
    key = next(iter(images)) if len(images) == 1 else next((key for key in (*tags, "image") if key in images), None)
    if key is None or not images[key]:
        raise ValueError(f"its `data` name {'several images' if images else 'no image file'}")
    return images[key]


def size_among(shapes: Iterable[Result]) -> Size | None:
    sizes = (declared_size(shape.get("original_width"), shape.get("original_height")) for shape in shapes)
    return next(filter(None, sizes), None)


class _Uploads:
    """The server puts eight digits before an uploaded file's name, and takes its spaces and signs away."""

    def __init__(self, reading: Reading, paths: list[str]) -> None:
        self._reading, self._uses = reading, Counter(UPLOAD_MARK.sub("", path) for path in set(paths))

    @cached_property
    def _originals(self) -> dict[str, str]:
        folder = self._reading.folder
        names = folder.names if folder else [image.name for image in self._reading.known]
        return {as_uploaded(name): name for name in names}

    def name(self, path: str) -> str:
        """As the file is called that is at hand, since predictions go by that. Failing one, as it was uploaded."""
        bare = UPLOAD_MARK.sub("", path)
        if bare == path or path in self._originals or self._uses[bare] > 1:
            return path
        return self._originals.get(bare, bare).rpartition("/")[2]


def read_label_studio(reading: Reading) -> Dataset:
    file, text, collector = reading.path, JsonText(reading.path), Collector(reading, "Label Studio")
    paths, unannotated, disputed = {}, [], 0
    for key, member in enumerate(text.records()):
        task = member.value if isinstance(member.value, dict) else {}
        annotation = annotation_of(task)
        try:
            path = address_of(task, annotation.results if annotation else [])
        except ValueError as error:
            reading.unreadable(InputError(file, f"task {task.get('id', key + 1)}: {error}"))
            continue
        if annotation:
            paths[key], disputed = (path, member.at), disputed + bool(annotation.rivals)
        else:
            unannotated.append(path)
    addresses = [*(path for path, _ in paths.values()), *unannotated]
    look_near(reading, file.parent, [name for path in addresses for name in {path, UPLOAD_MARK.sub("", path)}])
    uploads = _Uploads(reading, addresses)
    for key, (path, at) in paths.items():
        task, name = text.member_at(at).value, uploads.name(path)
        annotation = annotation_of(task)
        assert annotation
        shapes = [members[place] for place, members in regions_in(annotation.results).items()]
        image = collector.image(name, reading.find_image(name), size_among(shapes))
        if sized := collector.for_shares(image) if shapes else image:
            source = Source(file, key, f"task {task.get('id', key + 1)}, result")
            collector.add(source, sized, marks_of(annotation.results, sized))
    if unannotated:
        reading.unaudited += map(uploads.name, unannotated)
        reading.notice(f"Left out {counted(len(unannotated), 'task')} that nobody annotated.")
    if disputed:
        reading.notice(
            f"Of several annotations, as in {counted(disputed, 'task')}, the ground truth or else the latest is "
            "audited and corrected. The others stay as they are."
        )
    return collector.dataset(reading.class_list, rewrite, as_folder=False)


_SIGNS: Signs = {
    Sign.FILE: lambda reading: is_export(reading.path),
    Sign.RECORDS: lambda reading: list(filter(is_export, reading.files_ending(".json")[:50])),
}
LABEL_STUDIO = Format(
    "label_studio", "Label Studio", _SIGNS, read_label_studio, single_file=True, numbers_classes=False
)
