"""What people can do to an export in CVAT and in Label Studio, done to the tools' own files."""

import copy
import json
import zipfile
from dataclasses import dataclass
from xml.etree import ElementTree

import numpy as np

import lederr
from lederr.formats.label_studio.brush import encode_brush


@dataclass
class Drawn:
    label: str
    bbox: list | None  # None for a mask
    key: str | None
    raw: object


class Project:
    """Images are named by their stems in the dataset."""

    def __init__(self, audit, out, **options):
        self.audit, self.folder = audit, out
        self.done = lederr.export(audit, to=self.tool, out=out, **{"top": len(real_findings(audit))} | options)
        self.images = {name.split("_", 2)[2].partition(".")[0]: one for name, one in self.load()}

    def labels(self, image):
        return [one for one in self.shapes(image) if not one.label.startswith("lederr: ")]

    def label(self, image, bbox):
        return next(one for one in self.labels(image) if np.allclose(one.bbox, bbox, atol=0.02))

    def flag(self, finding):
        return next(one for one in self.shapes(stem(finding)) if one.key == finding["key"])

    def mend(self, finding):
        """By hand, just as suggested."""
        image, kind = stem(finding), finding["kind"]
        if kind == "missing":
            self.rename(self.flag(finding), finding["suggested"])
        elif kind == "wrong_class":
            self.rename(self.label(image, finding["bbox"]), finding["suggested"])
        else:
            self.delete(image, self.label(image, finding["bbox"]))
            if kind == "misplaced":
                self.rename(self.flag(finding), finding["suggested"])

    def hand_in(self, only=None, **options):
        return lederr.import_(self.audit, self.save(only or list(self.images)), **options)


class Cvat(Project):
    tool = "cvat"

    def load(self):
        self.root = ElementTree.parse(self.folder / "annotations.xml").getroot()
        return [(frame.get("name"), frame) for frame in self.root.iter("image")]

    def shapes(self, image):
        return [
            Drawn(one.get("label"), self._bbox(one), one.findtext("attribute[@name='key']"), one)
            for one in self.images[image]
        ]

    def _bbox(self, shape):
        if shape.tag == "mask":
            return None
        corners = shape.get("points") or "{xtl},{ytl};{xbr},{ybr}".format(**shape.attrib)
        return bbox_of([point.split(",") for point in corners.split(";")])

    def rename(self, shape, label):
        shape.raw.set("label", label)
        shape.raw[:] = []

    def judge(self, flag, verdict):
        flag.raw.find("attribute[@name='verdict']").text = verdict

    def delete(self, image, shape):
        self.images[image].remove(shape.raw)

    def move(self, image, shape, bbox):
        x, y, width, height = bbox
        shape.raw.tag, corners = "box", {"xtl": x, "ytl": y, "xbr": x + width, "ybr": y + height}
        shape.raw.attrib = {"label": shape.label} | {name: f"{value:.2f}" for name, value in corners.items()}

    def draw(self, image, label, bbox):
        self.move(image, Drawn(label, None, None, ElementTree.SubElement(self.images[image], "box")), bbox)

    def paint(self, image, label, mask):
        """In place of the label's masks. It may be empty, as after the eraser."""
        for shape in [one for one in self.labels(image) if one.label == label]:
            self.delete(image, shape)
        runs = np.diff(np.flatnonzero(np.diff([0, *mask.ravel().astype(int)])), prepend=0, append=mask.size)
        window = {"left": "0", "top": "0", "width": str(mask.shape[1]), "height": str(mask.shape[0])}
        ElementTree.SubElement(self.images[image], "mask", window, label=label, rle=", ".join(map(str, runs)))

    def save(self, images):
        """As CVAT does: in an archive, with the shapes in another order."""
        root = copy.copy(self.root)
        root[2:] = [copy.copy(self.images[image]) for image in images]
        for frame in root[2:]:
            frame[:] = frame[::-1]
        with zipfile.ZipFile(path := self.folder.with_suffix(".zip"), "w") as archive:
            archive.writestr("annotations.xml", ElementTree.tostring(root, "utf-8"))
        return path


class Studio(Project):
    tool = "label-studio"

    def load(self):
        return [(task["data"]["image"], task) for task in json.loads((self.folder / "tasks.json").read_text())]

    def _results(self, image):
        return self.images[image]["predictions"][0]["result"]

    def shapes(self, image):
        results = self._results(image)
        return [
            Drawn(one["value"]["labels"][0], self._bbox(one), one["id"].partition("-for-")[2] or None, (results, one))
            for one in results
            if one["type"] == "labels"
        ]

    def _bbox(self, result):
        value = result["value"]
        if "rle" in value:
            return None
        x, y = value.get("x"), value.get("y")
        corners = value.get("points") or [[x, y], [x + value["width"], y + value["height"]]]
        return bbox_of(np.multiply(corners, [result["original_width"], result["original_height"]]) / 100)

    def rename(self, shape, label):
        shape.raw[1]["value"]["labels"] = [label]

    def judge(self, flag, verdict):
        results, own = flag.raw
        results[:] = [one for one in results if (one["id"], one["type"]) != (own["id"], "choices")]
        results.append(own | {"from_name": "verdict", "type": "choices", "value": {"choices": [verdict]}})

    def delete(self, image, shape):
        self._results(image)[:] = [one for one in self._results(image) if one["id"] != shape.raw[1]["id"]]

    def move(self, image, shape, bbox):
        place = self._place(image, bbox)
        for one in (one for one in self._results(image) if one["id"] == shape.raw[1]["id"]):
            one["value"] = {k: v for k, v in one["value"].items() if k in ("labels", "choices", "text")} | place
            one["type"] = "rectangle" if one["type"] in ("polygon", "brush") else one["type"]

    def _place(self, image, bbox):
        model = self._results(image)[0]
        shares = np.divide(bbox, [model["original_width"], model["original_height"]] * 2) * 100
        return dict(zip(("x", "y", "width", "height"), shares.tolist(), strict=True))

    def _add(self, image, label, tool, value):
        results = self._results(image)
        own = results[0] | {"id": f"new{hash((label, str(value)))}"}
        results.append(own | {"from_name": tool, "type": tool, "value": value})
        results.append(own | {"from_name": "label", "type": "labels", "value": value | {"labels": [label]}})

    def draw(self, image, label, bbox):
        self._add(image, label, "rectangle", self._place(image, bbox))

    def paint(self, image, label, mask):
        for shape in [one for one in self.labels(image) if one.label == label]:
            self.delete(image, shape)
        self._add(image, label, "brush", {"format": "rle", "rle": encode_brush(mask)})

    def save(self, images):
        """The other tasks are in the file too, and nobody has submitted them."""
        tasks = [
            {"id": number, "annotations": [{"result": self._results(image)}] * (image in images), "data": task["data"]}
            for number, (image, task) in enumerate(self.images.items())
        ]
        (path := self.folder.with_suffix(".json")).write_text(json.dumps(tasks))
        return path


def real_findings(folder):
    """The others, of scores near 0, are right labels that the reference is a little unsure of."""
    return [one for one in lederr.Audit(folder).findings if one["score"] > 0.1]


def bbox_of(points):
    points = np.array(points, float)
    return [*points.min(0).round(2).tolist(), *np.ptp(points, axis=0).round(2).tolist()]


def stem(finding):
    return finding["file_name"].partition(".")[0]


def verdicts(folder):
    """Each key's last line."""
    path = folder / "verdicts.jsonl"
    return {line["finding"]: line for line in map(json.loads, path.read_text().splitlines())} if path.exists() else {}


def whys(done):
    return sorted(remark["why"] for remark in done["remarks"])
