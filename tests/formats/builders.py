"""One small generated dataset, written by hand in each format, without lederr's writers."""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from pycocotools import mask as coco_mask

from lederr.config import load_config
from lederr.formats import read_labels, read_predictions
from lederr.formats.checks import inspect_entries
from lederr.formats.options import DataOptions
from lederr.structures import Task
from lederr.structures.masks import rle_of

WIDTH, HEIGHT = 100, 80
NAMES = ["bus", "car", "person"]
CITYSCAPES_IDS = [28, 26, 24]


@cache
def _defaults():
    return load_config().section("data", DataOptions)


def options(**changes):
    if changes.get("task"):
        changes["task"] = Task(changes["task"])
    return replace(_defaults(), **changes)


def read(path, images=None, **changes):
    return read_labels(Path(path), options(**changes), images)


def predict(path, dataset, **changes):
    return read_predictions(path, dataset, options(**changes))


def objects_of(layer):
    return sorted((region.category, tuple(round(v, 2) for v in region.box)) for region in layer.load().regions)


def objects(dataset):
    return {entry.image.stem: objects_of(entry.labels) for entry in dataset.entries}


def found(predictions):
    return [layer and objects_of(layer) for layer in predictions.layers]


def described(dataset, layer):
    """Each object's or each class's pixels, by class name."""
    names = dataset.classes.names
    if layer.class_map is not None:
        return sorted((names[at], rle(layer.class_map == at)["counts"]) for at in set(layer.class_map.flat) - {-1})
    return sorted((names[r.category], rle_of(r, (HEIGHT, WIDTH))["counts"]) for r in layer.regions)


def causes(dataset):
    """What `check` would list."""
    return sorted({fault.cause for fault in (*dataset.faults, *inspect_entries(dataset.entries).faults)})


def says(source, words):
    return any(words in notice for notice in source.notices)


def scene(seed=0, count=3):
    """Stem -> [(class, box)]. The boxes keep apart, and out of the bottom 20 rows."""
    rng = np.random.default_rng(seed)
    images = {}
    for number in range(count):
        corners = [
            (33 * column + rng.integers(2, 12), 30 * row + rng.integers(2, 10))
            for row in (0, 1)
            for column in (0, 1, 2)
        ]
        boxes = [tuple(map(int, (x, y, x + rng.integers(8, 20), y + rng.integers(8, 18)))) for x, y in corners]
        order = rng.permutation(6)[: rng.integers(3, 6)]
        images[f"img{number}"] = sorted((at % 3, boxes[place]) for at, place in enumerate(order))
    return images


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, np.ndarray):
        content = Image.fromarray(content)
    if isinstance(content, Image.Image):
        content.save(path)
    elif isinstance(content, bytes):
        path.write_bytes(content)
    else:
        path.write_bytes((content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)).encode())
    return path


def photo(path, size=(WIDTH, HEIGHT)):
    return put(path, Image.new("RGB", size, (90, 120, 150)))


def painted(labels, value, background=0, dtype=np.uint8):
    """A raster with `value(class, serial from 1)` in each box."""
    canvas = np.full((HEIGHT, WIDTH), background, dtype)
    for serial, (category, (left, top, right, bottom)) in enumerate(labels, 1):
        canvas[top:bottom, left:right] = value(category, serial)
    return canvas


def paletted(values):
    image = Image.fromarray(values)
    image.putpalette([(index * step) % 256 for index in range(256) for step in (37, 91, 151)])
    return image


def ring(box):
    left, top, right, bottom = box
    return [left, top, right, top, right, bottom, left, bottom]


def rle(mask):
    encoded = coco_mask.encode(np.asfortranarray(mask, np.uint8))
    return {"size": encoded["size"], "counts": encoded["counts"].decode()}


def xywh(box):
    return [box[0], box[1], box[2] - box[0], box[3] - box[1]]


def coco_document(images, masks=None):
    annotations = []
    for image_id, labels in enumerate(images.values(), 1):
        for category, box in labels:
            bbox = xywh(box)
            record = {"id": len(annotations) + 1, "image_id": image_id, "category_id": category + 1, "bbox": bbox}
            record |= {"area": bbox[2] * bbox[3], "iscrowd": 0}
            if masks:
                record["segmentation"] = [ring(box)] if masks == "polygons" else rle(painted([(0, box)], lambda *_: 1))
            annotations.append(record)
    return {
        "info": {"description": "café"},
        "images": [
            {"id": at, "file_name": f"{stem}.jpg", "width": WIDTH, "height": HEIGHT}
            for at, stem in enumerate(images, 1)
        ],
        "annotations": annotations,
        "categories": [{"id": at, "name": name} for at, name in enumerate(NAMES, 1)],
    }


def results(images):
    records = coco_document(images)["annotations"]
    return [{key: record[key] for key in ("image_id", "category_id", "bbox")} | {"score": 0.9} for record in records]


def coco(root, images, masks=None):
    for stem in images:
        photo(root / "images" / f"{stem}.jpg")
    return put(root / "labels.json", coco_document(images, masks))


def voc_xml(stem, labels):
    parts = [f"<annotation>\n\t<filename>{stem}.jpg</filename>"]
    parts.append(f"\t<size><width>{WIDTH}</width><height>{HEIGHT}</height></size>")
    for category, (left, top, right, bottom) in labels:
        corners = f"<xmin>{left + 1}</xmin><ymin>{top + 1}</ymin><xmax>{right}</xmax><ymax>{bottom}</ymax>"
        parts.append(
            f"\t<object><name>{NAMES[category]}</name><difficult>0</difficult><bndbox>{corners}</bndbox></object>"
        )
    return "\n".join([*parts, "</annotation>\n"])


def voc(root, images):
    for stem, labels in images.items():
        photo(root / "JPEGImages" / f"{stem}.jpg")
        put(root / "Annotations" / f"{stem}.xml", voc_xml(stem, labels))
    put(root / "ImageSets" / "Main" / "train.txt", "\n".join(images))
    return root


def voc_masks(root, images):
    put(root / "classes.txt", "\n".join(["background", *NAMES]))
    for stem, labels in images.items():
        put(root / "SegmentationClass" / f"{stem}.png", paletted(painted(labels, lambda category, _: category + 1)))
        put(root / "SegmentationObject" / f"{stem}.png", paletted(painted(labels, lambda _, serial: serial)))
    return voc(root, images)


def yolo_rows(labels, polygons=False, ending=""):
    rows = []
    for category, (left, top, right, bottom) in labels:
        numbers = [(left + right) / 2, (top + bottom) / 2, right - left, bottom - top]
        if polygons:
            numbers = [*ring((left, top, right, bottom)), left, top + 1]
        shares = (f"{value / (HEIGHT if at % 2 else WIDTH):.6f}" for at, value in enumerate(numbers))
        rows.append(f"{category} {' '.join(shares)}{ending}\n")
    return "".join(rows)


def yolo(root, images, polygons=False):
    for stem, labels in images.items():
        photo(root / "images" / "train" / f"{stem}.jpg")
        put(root / "labels" / "train" / f"{stem}.txt", yolo_rows(labels, polygons))
    put(root / "data.yaml", f"train: images/train\nnames: [{', '.join(NAMES)}]\n")
    return root


def label_maps(root, images):
    put(root / "classes.txt", "\n".join(["background", *NAMES]))
    for stem, labels in images.items():
        photo(root / "images" / f"{stem}.jpg")
        put(root / "labels" / f"{stem}.png", painted(labels, lambda category, _: category + 1))
    return root / "labels"


def instance_maps(root, images):
    put(root / "classes.txt", "\n".join(NAMES))
    for stem, labels in images.items():
        put(root / f"{stem}.png", painted(labels, lambda category, n: 1000 * (category + 1) + n, dtype=np.uint16))
    return root


def ade_instances(root, images):
    put(root / "classes.txt", "\n".join(NAMES))
    for stem, labels in images.items():
        red, green = painted(labels, lambda category, _: category + 1), painted(labels, lambda _, serial: serial)
        put(root / f"{stem}.png", np.dstack([red, green, 0 * red]))
    return root


def panoptic(root, images):
    document = coco_document(images)
    document["categories"] = [{**c, "isthing": 1} for c in document["categories"]] + [
        {"id": 9, "name": "sky", "isthing": 0}
    ]
    document["annotations"] = []
    for image_id, (stem, labels) in enumerate(images.items(), 1):
        ids = painted(labels, lambda _, serial: 70000 + 300 * serial, dtype=np.int32)
        ids[-2:] = 5
        put(root / "panoptic_val" / f"{stem}.png", np.dstack([ids, ids >> 8, ids >> 16]).astype(np.uint8))
        listed = [(70000 + 300 * n, category + 1, xywh(box)) for n, (category, box) in enumerate(labels, 1)]
        infos = [
            {"id": own, "category_id": category, "iscrowd": 0, "bbox": bbox, "area": bbox[2] * bbox[3]}
            for own, category, bbox in [*listed, (5, 9, [0, HEIGHT - 2, WIDTH, 2])]
        ]
        document["annotations"].append({"image_id": image_id, "file_name": f"{stem}.png", "segments_info": infos})
    return put(root / "panoptic_val.json", document)


def corner_points(left, top, right, bottom):
    """Cityscapes' polygons run through the centres of their outermost pixels."""
    return [[left, top], [right - 1, top], [right - 1, bottom - 1], [left, bottom - 1]]


def cityscapes(root, images, split="val", kinds=("labelIds", "labelTrainIds", "instanceIds", "polygons")):
    for stem, labels in images.items():
        frame = f"{split}/ulm/ulm_{stem}_000019"
        photo(root / "leftImg8bit" / f"{frame}_leftImg8bit.png")
        records = [{"label": "road", "polygon": corner_points(0, 0, WIDTH, HEIGHT)}]
        instances = Image.new("I", (WIDTH, HEIGHT), 7)
        for place, (category, box) in enumerate(labels):
            records.append({"label": NAMES[category], "polygon": corner_points(*box)})
            serial = sum(other == category for other, _ in labels[:place])
            ImageDraw.Draw(instances).rectangle(
                (*box[:2], box[2] - 1, box[3] - 1), 1000 * CITYSCAPES_IDS[category] + serial
            )
        contents = {
            "labelIds": painted(labels, lambda category, _: CITYSCAPES_IDS[category], 7),
            "labelTrainIds": painted(labels, lambda category, _: [15, 13, 11][category]),
            "instanceIds": np.array(instances, np.uint16),
            "polygons": {"imgWidth": WIDTH, "imgHeight": HEIGHT, "objects": records},
        }
        for kind in kinds:
            put(root / "gtFine" / f"{frame}_gtFine_{kind}.{'json' if kind == 'polygons' else 'png'}", contents[kind])
    return root


# name -> (builder, task)
FORMS = {
    "coco boxes": (coco, "boxes"),
    "coco polygons": (lambda root, images: coco(root, images, "polygons"), "instances"),
    "coco rle": (lambda root, images: coco(root, images, "rle"), "instances"),
    "panoptic instances": (panoptic, "instances"),
    "panoptic semantic": (panoptic, "semantic"),
    "voc boxes": (voc, "boxes"),
    "voc objects": (voc_masks, "instances"),
    "voc classes": (voc_masks, "semantic"),
    "yolo boxes": (yolo, "boxes"),
    "yolo polygons": (lambda root, images: yolo(root, images, polygons=True), "instances"),
    "label maps": (label_maps, "semantic"),
    "instance ids": (instance_maps, "instances"),
    "ade instances": (ade_instances, "instances"),
    "cityscapes instances": (cityscapes, "instances"),
    "cityscapes semantic": (cityscapes, "semantic"),
    "cityscapes polygon instances": (lambda root, images: cityscapes(root, images, kinds=["polygons"]), "instances"),
    "cityscapes polygon semantic": (lambda root, images: cityscapes(root, images, kinds=["polygons"]), "semantic"),
}


def contents(root):
    """Relative name -> what the file says, however it spells it."""

    def parsed(file):
        if file.suffix == ".json" or file == root:
            return json.loads(file.read_bytes())
        if file.suffix == ".png":
            with Image.open(file) as image:
                return image.mode, image.getpalette(), image.tobytes()
        return file.read_bytes()

    files = [root] if root.is_file() else [file for file in root.rglob("*") if file.is_file()]
    return {file.relative_to(root).as_posix(): parsed(file) for file in files}
