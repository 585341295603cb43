"""The same small dataset as each labelling tool writes it, without lederr's writers."""

import io
import json
from base64 import b64encode

import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

from lederr.formats import write_labels
from lederr.structures import Layer
from tests.formats.builders import HEIGHT, NAMES, WIDTH, photo, put, ring, xywh

CODES = ["/m/01bjv", "/m/0k4j", "/m/01g317"]


def photos(folder, images, suffix=".jpg"):
    for stem in images:
        photo(folder / f"{stem}{suffix}")


def pairs(numbers):
    return [[float(x), float(y)] for x, y in zip(numbers[::2], numbers[1::2], strict=True)]


def labelme_shape(label, kind, points, **more):
    return {
        "label": label,
        "points": points,
        "group_id": None,
        "description": "",
        "shape_type": kind,
        "flags": {},
    } | more


def labelme_file(path, shapes, **more):
    document = {"version": "5.5.0", "flags": {"night": True}, "shapes": shapes, "imagePath": f"{path.stem}.jpg"}
    document |= {"imageData": None, "imageHeight": HEIGHT, "imageWidth": WIDTH} | more
    return put(path, json.dumps(document, indent=2, ensure_ascii=False))


def labelme(root, images, kind="rectangle"):
    photos(root, images)
    for stem, labels in images.items():
        shapes = [
            labelme_shape(NAMES[category], kind, pairs(box if kind == "rectangle" else ring(box)), description="café")
            for category, box in labels
        ]
        labelme_file(root / f"{stem}.json", shapes)
    return root


def cvat_file(root, frames, labels=NAMES):
    """`frames`: an image's attributes -> its shapes' sources."""
    declared = "".join(f"\n        <label><name>{name}</name><type>any</type></label>" for name in labels)
    lines = ['<?xml version="1.0" encoding="utf-8"?>', "<annotations>", "  <version>1.1</version>"]
    lines.append(f"  <meta>\n    <job>\n      <labels>{declared}\n      </labels>\n    </job>\n  </meta>")
    for number, (attributes, shapes) in enumerate(frames.items()):
        opening = f'  <image id="{number}" {attributes} width="{WIDTH}" height="{HEIGHT}">'
        lines += [opening, *(f"    {shape}" for shape in shapes), "  </image>"]
    return put(root / "annotations.xml", "\n".join([*lines, "</annotations>\n"]))


def cvat(root, images, tag="box"):
    def shape(category, box):
        place = " ".join(f'{name}="{value:.2f}"' for name, value in zip(("xtl", "ytl", "xbr", "ybr"), box, strict=True))
        if tag == "polygon":
            place = f'points="{";".join(f"{x:.2f},{y:.2f}" for x, y in pairs(ring(box)))}"'
        note = '\n      <attribute name="note">café &amp; bar</attribute>\n    '
        return f'<{tag} label="{NAMES[category]}" source="file" occluded="1" {place} z_order="2">{note}</{tag}>'

    photos(root / "images", images)
    return cvat_file(root, {f'name="{stem}.jpg"': [shape(*one) for one in labels] for stem, labels in images.items()})


def studio_result(own, kind, value, control="label"):
    size = {"original_width": WIDTH, "original_height": HEIGHT, "image_rotation": 0}
    return size | {
        "value": value,
        "id": own,
        "from_name": control,
        "to_name": "image",
        "type": kind,
        "origin": "manual",
    }


def studio_task(number, address, results, **more):
    annotation = {"id": number, "completed_by": 1, "result": results, "was_cancelled": False, "lead_time": 4.5}
    return {"id": number, "annotations": [annotation], "predictions": [], "data": {"image": address}} | more


def label_studio(root, images, kind="rectanglelabels"):
    def value(category, box):
        (x, y), (width, height) = ([x, y * 100 / HEIGHT] for x, y in pairs(xywh(box)))
        place = {"x": x, "y": y, "width": width, "height": height, "rotation": 0}
        if kind == "polygonlabels":
            place = {"points": [[x, y * 100 / HEIGHT] for x, y in pairs(ring(box))], "closed": True}
        return place | {kind: [NAMES[category]]}

    photos(root / "images", images)
    tasks = []
    for number, (stem, labels) in enumerate(images.items(), 1):
        results = [studio_result(f"{stem}r{at}", kind, value(*one)) for at, one in enumerate(labels)]
        tasks.append(studio_task(number, f"/data/upload/3/0a1b2c3{number % 10}-{stem}.jpg", results, meta="café"))
    return put(root / "project-3.json", json.dumps(tasks, separators=(",", ":"), ensure_ascii=False))


def rows(images):
    return [(stem, category, box) for stem, labels in images.items() for category, box in labels]


def table(path, lines):
    return put(path, "".join(",".join(map(str, line)) + "\n" for line in lines))


def tensorflow_csv(root, images, name="labels.csv", folder="images"):
    photos(root / folder, images)
    header = ["filename", "width", "height", "class", "xmin", "ymin", "xmax", "ymax", "note"]
    body = [
        [f"{stem}.jpg", WIDTH, HEIGHT, NAMES[category], *box, '"café, bar"'] for stem, category, box in rows(images)
    ]
    return table(root / name, [header, *body])


def roboflow_csv(root, images):
    for split, stems in (("train", list(images)[:-1]), ("valid", list(images)[-1:])):
        tensorflow_csv(root / split, {stem: images[stem] for stem in stems}, "_annotations.csv", "")
    return root


def retinanet_csv(root, images):
    photos(root, images)
    return table(root / "boxes.csv", [[f"{stem}.jpg", *box, NAMES[category]] for stem, category, box in rows(images)])


def open_images(root, images):
    photos(root / "images" / "test", images)
    table(root / "annotations" / "class-descriptions.csv", [("/m/011k07", "Tortoise"), *zip(CODES, NAMES, strict=True)])
    lines = [
        ["ImageID", "Source", "LabelName", "Confidence", "XMin", "XMax", "YMin", "YMax", "IsOccluded", "IsGroupOf"]
    ]
    for stem, category, (left, top, right, bottom) in rows(images):
        shares = (f"{share:g}" for share in (left / WIDTH, right / WIDTH, top / HEIGHT, bottom / HEIGHT))
        lines.append([stem, "xclick", CODES[category], 1, *shares, len(lines) % 2 * (stem == "img0"), 0])
    return table(root / "annotations" / "test-annotations-bbox.csv", lines)


def kitti(root, images):
    photos(root / "training" / "image_2", images, ".png")
    for stem, labels in images.items():
        put(root / "training" / "calib" / f"{stem}.txt", "P0:" + " 7.2e+02" * 12 + "\n")
        corners = [(NAMES[category], " ".join(f"{value:.2f}" for value in box)) for category, box in labels]
        lines = [f"{name} 0.00 1 -1.57 {box} 1.65 1.67 3.64 -0.65 1.71 46.70 -1.59\n" for name, box in corners]
        put(root / "training" / "label_2" / f"{stem}.txt", "".join(lines))
    return root


def dota(root, images):
    photos(root / "train" / "images", images, ".png")
    for stem, labels in images.items():
        lines = [f"{' '.join(map(str, ring(box)))} {NAMES[category]} 1\n" for category, box in labels]
        put(root / "train" / "labelTxt" / f"{stem}.txt", "".join(["imagesource:GoogleEarth\ngsd:0.146\n", *lines]))
    return root


def hub_objects(number, labels):
    boxes = [[float(value) for value in xywh(box)] for _, box in labels]
    ids, areas = [100 * number + at for at in range(len(labels))], [int(box[2] * box[3]) for box in boxes]
    return {"id": ids, "area": areas, "bbox": boxes, "category": [category for category, _ in labels]}


def json_lines(path, records):
    return put(path, "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records))


def image_folder(root, images):
    photos(root / "train", images)
    put(root / "classes.txt", "\n".join(NAMES))
    records = [
        {"file_name": f"{stem}.jpg", "text": "café", "objects": hub_objects(number, labels)}
        for number, (stem, labels) in enumerate(images.items())
    ]
    json_lines(root / "train" / "metadata.jsonl", records)
    return root


def jpeg_bytes():
    Image.new("RGB", (WIDTH, HEIGHT), (90, 120, 150)).save(stream := io.BytesIO(), "JPEG")
    return stream.getvalue()


def parquet(root, images):
    lists = {"id": pa.int64(), "area": pa.int64(), "bbox": pa.list_(pa.float32(), 4), "category": pa.int64()}
    features = {"objects": {"category": {"feature": {"names": NAMES, "_type": "ClassLabel"}, "_type": "List"}}}
    schema = pa.schema(
        {
            "image_id": pa.int64(),
            "image": pa.struct({"bytes": pa.binary(), "path": pa.string()}),
            "objects": pa.struct({key: pa.list_(kind) for key, kind in lists.items()}),
        },
        {"huggingface": json.dumps({"info": {"features": features}})},
    )
    records = [
        {"image_id": at, "image": {"bytes": jpeg_bytes(), "path": f"{stem}.jpg"}, "objects": hub_objects(at, labels)}
        for at, (stem, labels) in enumerate(images.items())
    ]
    put(root / "README.md", "A dataset card.")
    file = put(root / "data" / "train-00000-of-00001.parquet", b"")
    pq.write_table(pa.Table.from_pylist(records, schema), file, row_group_size=2)
    return root


# name -> (builder, format, task)
TOOLS = {
    "labelme rectangles": (labelme, "labelme", "boxes"),
    "labelme polygons": (lambda root, images: labelme(root, images, "polygon"), "labelme", "instances"),
    "cvat boxes": (cvat, "cvat", "boxes"),
    "cvat polygons": (lambda root, images: cvat(root, images, "polygon"), "cvat", "instances"),
    "studio rectangles": (label_studio, "label_studio", "boxes"),
    "studio polygons": (lambda root, images: label_studio(root, images, "polygonlabels"), "label_studio", "instances"),
    "tensorflow csv": (tensorflow_csv, "csv", "boxes"),
    "roboflow csv": (roboflow_csv, "csv", "boxes"),
    "retinanet csv": (retinanet_csv, "csv", "boxes"),
    "open images": (open_images, "csv", "boxes"),
    "kitti": (kitti, "kitti", "boxes"),
    "dota": (dota, "dota", "instances"),
    "image folder": (image_folder, "huggingface", "boxes"),
    "parquet": (parquet, "huggingface", "boxes"),
}


DIAMOND = [[30, 10], [50, 30], [40, 40], [20, 20]]


def labelme_shapes(root):
    Image.new("L", (6, 6), 1).save(stream := io.BytesIO(), "PNG")
    shapes = [
        labelme_shape("a", "circle", [[30, 30], [36, 38]]),
        labelme_shape("b", "rotation", DIAMOND, direction=0.785),
        labelme_shape("a", "mask", [[10, 20], [15, 25]], mask=b64encode(stream.getvalue()).decode(), group_id=1),
        labelme_shape("a", "polygon", DIAMOND, group_id=1),
        labelme_shape("b", "point", [[3, 4]]),
    ]
    return labelme_file(root / "a.json", shapes, imageData=b64encode(jpeg_bytes()).decode()).parent


def cvat_shapes(root):
    shapes = [
        '<ellipse label="car" cx="50" cy="40" rx="20" ry="10" rotation="30"/>',
        '<box label="bus" xtl="20" ytl="30" xbr="60" ybr="40" rotation="10"/>',
        '<mask label="car" rle="0, 2, 1, 1, 2" left="10" top="20" width="3" height="2" group_id="1"/>',
        '<polygon label="car" points="1,1;9,1;5,9" group_id="1"/>',
        '<polyline label="bus" points="1,1;9,1"/>',
    ]
    return cvat_file(root, {'name="a.jpg" subset="Train"': shapes}, labels=["car"])


def studio_shapes(root):
    # 32,000 bytes of 255, in one run.
    brush = {"format": "rle", "rle": [0, 0, 125, 0, 57, 27, 255, 124, 255, 255], "brushlabels": ["a"]}
    turned = {"x": 40, "y": 10, "width": 30, "height": 20, "rotation": 25}
    results = [
        studio_result("b", "brushlabels", brush),
        studio_result("r", "rectangle", turned),
        studio_result("r", "labels", turned | {"labels": ["b"]}),
        studio_result("e", "ellipselabels", {"x": 40, "y": 40, "radiusX": 9, "radiusY": 20, "ellipselabels": ["c"]}),
        studio_result("k", "keypointlabels", {"x": 5, "y": 5, "width": 1, "keypointlabels": ["d"]}) | {"parentID": "e"},
        {"from_id": "r", "to_id": "e", "type": "relation"},
    ]
    return put(root / "export.json", [studio_task(1, "a.jpg", results)])


def rotated_csv(root):
    return put(root / "a.csv", "id;file;class;cx;cy;w;h;angle\n1;a;x;40,5;35;40;10;90\n2;a;y;9;9;4;4;0\n3;b;;;;;;\n")


def outlined_rows(root):
    objects = [{"bbox": [6, 2, 8, 4], "label": "a", "area": 16.5, "segmentation": [[6, 2, 14, 2, 14, 6]], "id": 1}]
    return json_lines(root / "metadata.jsonl", [{"file_name": "a.jpg", "width": 99, "height": 80, "objects": objects}])


EVERY_SHAPE = {
    build.__name__: build for build in (labelme_shapes, cvat_shapes, studio_shapes, rotated_csv, outlined_rows)
}


def labels_in(dataset):
    """Each image's last name -> its objects by class name."""
    names = dataset.classes.names
    return {
        entry.image.stem.rpartition("/")[2]: sorted(
            (names[one.category], tuple(round(value, 2) for value in one.box)) for one in entry.labels.load().regions
        )
        for entry in dataset.entries
    }


def named(images):
    return {stem: sorted((NAMES[category], box) for category, box in labels) for stem, labels in images.items()}


def regions(dataset, at=0):
    return dataset.entries[at].labels.load().regions


def rewritten(dataset, labels, out, at=0):
    """What `fix` writes once one image has these labels."""
    return write_labels(dataset, [(dataset.entries[at], Layer(tuple(labels)))], out)


def stored(path):
    """Relative name -> its bytes; for Parquet, its schema, its row groups and its rows."""

    def content(file):
        if file.suffix != ".parquet":
            return file.read_bytes()
        opened = pq.ParquetFile(file)
        return opened.schema_arrow, opened.schema_arrow.metadata, opened.num_row_groups, opened.read().to_pylist()

    files = [path] if path.is_file() else [file for file in path.rglob("*") if file.is_file()]
    return {file.relative_to(path).as_posix(): content(file) for file in files}
