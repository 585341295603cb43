"""Datasets of whole images, made from a COCO file as a folder for each class."""

import shutil
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from lederr.benchmarks.cases import CropsCase, LargestCase
from lederr.support.files import atomic, read_json_as, read_json_object
from lederr.support.seeds import generator


def write_crops(case: CropsCase, root: Path, out: Path, seed: int) -> set[str]:
    """Returns the names of those in a wrong folder."""
    coco = read_json_object(root / case.labels)
    counts = Counter(one["category_id"] for one in coco["annotations"] if not one["iscrowd"])
    common = {own for own, _ in counts.most_common(case.commonest)}
    categories = {one["id"]: one for one in coco["categories"] if one["id"] in common}
    images = [
        (image, [one for one in objects if one["category_id"] in common and not one["iscrowd"]])
        for image, objects in _images(coco, case.id_parity)
    ]
    ids, random = [one["id"] for _, objects in images for one in objects], generator("crops", seed)
    flipped, wrong = set(random.choice(ids, round(case.rate * len(ids)), replace=False).tolist()), set()
    with atomic(out) as draft:
        for image, objects in images:
            with Image.open(root / case.images / image["file_name"]) as picture:
                for one in objects:
                    own = one["category_id"]
                    given = _flipped(own, categories, case.flips, random) if one["id"] in flipped else own
                    name, (x, y, width, height) = f"{categories[given]['name']}/{one['id']}.png", one["bbox"]
                    (draft / name).parent.mkdir(parents=True, exist_ok=True)
                    crop = picture.crop((int(x), int(y), ceil(x + width), ceil(y + height)))
                    crop.save(draft / name, compress_level=1)
                    wrong |= {name} if given != own else set()
    return wrong


def _flipped(own: int, categories: Mapping[int, Any], flips: str, random: np.random.Generator) -> int:
    """A class without kin is related to all."""
    others = [other for other in categories if other != own]
    kin = [other for other in others if categories[other]["supercategory"] == categories[own]["supercategory"]]
    related = others if flips == "any" else kin or others
    return min(related, key=lambda other: (other < own, other)) if flips == "paired" else int(random.choice(related))


def write_largest(case: LargestCase, root: Path, out: Path) -> dict[str, set[str]]:
    """Returns each image's other classes by its name, as far as they have a folder."""
    coco, others = read_json_object(root / case.labels), {}
    names = {one["id"]: one["name"] for one in coco["categories"]}
    with atomic(out) as draft:
        for image, objects in _images(coco, case.id_parity):
            given = names[max(objects, key=lambda one: (not one["iscrowd"], one["area"]))["category_id"]]
            (draft / given).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(root / case.images / image["file_name"], draft / given / image["file_name"])
            others[f"{given}/{image['file_name']}"] = {names[one["category_id"]] for one in objects} - {given}
    folders = {name.partition("/")[0] for name in others}
    return {name: own & folders for name, own in others.items()}


def detections_of(case: LargestCase, root: Path) -> dict[str, dict[str, float]]:
    """By file name, the highest score of each class."""
    coco, best = read_json_object(root / case.labels), defaultdict[str, dict[str, float]](dict)
    names = {one["id"]: one["name"] for one in coco["categories"]}
    files = {one["id"]: one["file_name"] for one in coco["images"]}
    for one in sorted(read_json_as(root / case.detections, list, "a list"), key=lambda one: one["score"]):
        best[files[one["image_id"]]][names.get(one["category_id"], "")] = one["score"]
    return best


def _images(coco: Mapping[str, Any], parity: int | None) -> Iterator[tuple[Any, list[Any]]]:
    objects = defaultdict(list)
    for one in coco["annotations"]:
        objects[one["image_id"]].append(one)
    return (
        (one, objects[one["id"]]) for one in coco["images"] if objects[one["id"]] and parity in (None, one["id"] % 2)
    )
