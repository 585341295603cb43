"""Which images of two lists are the same."""

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import TypeVar

from lederr.structures import ImageInfo
from lederr.support.files import content_hash

T = TypeVar("T")


def for_each(images: Sequence[ImageInfo], others: Iterable[tuple[ImageInfo, T]]) -> list[T | None]:
    """What `others` holds for each image. They pair one to one: by name, and the rest by stem."""
    left = dict(enumerate(others))
    paired: dict[int, T] = {}
    for key in attrgetter("name"), attrgetter("stem"):
        free: dict[str, deque[int]] = defaultdict(deque)
        for number, (image, _) in left.items():
            free[key(image)].append(number)
        for index, image in enumerate(images):
            if index not in paired and free[key(image)]:
                paired[index] = left.pop(free[key(image)].popleft())[1]
    return [paired.get(index) for index in range(len(images))]


def pixels_hash(image: ImageInfo) -> str | None:
    return content_hash(image.path)[:24] if image.path else None


def by_content(
    images: Sequence[ImageInfo], others: Sequence[tuple[ImageInfo, T]], hashes: Sequence[str | None] = ()
) -> list[T | None]:
    """The same where a name tells a class, and so changes with it: by name and bytes, and the rest by bytes.

    `hashes` stand in for the files of `others`.
    """

    def hash_of(number: int) -> str | None:
        return hashes[number] if hashes else pixels_hash(others[number][0])

    def has_bytes_of(number: int, image: ImageInfo) -> bool:
        path = others[number][0].path
        return (
            not image.path or bool(path and path.samefile(image.path)) or hash_of(number) in (None, pixels_hash(image))
        )

    namesakes = {image.name: number for number, (image, _) in enumerate(others)}
    paired = {
        index: number
        for index, image in enumerate(images)
        if (number := namesakes.get(image.name)) is not None and has_bytes_of(number, image)
    }
    free = defaultdict(list)
    for number in sorted(set(range(len(others))) - set(paired.values())):
        free[hash_of(number)].append(number)
    for index, image in enumerate(images):
        if index not in paired and image.path and (copies := free[pixels_hash(image)]):
            paired[index] = max(copies, key=lambda number: _parts_shared(image, others[number][0]))
            copies.remove(paired[index])
    return [others[paired[index]][1] if index in paired else None for index in range(len(images))]


def _parts_shared(first: ImageInfo, second: ImageInfo) -> int:
    return len({*first.name.split("/")} & {*second.name.split("/")})
