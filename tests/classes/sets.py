"""Small datasets of whole images, audited with chosen findings, to follow verdicts through many rounds."""

import csv
from collections import defaultdict

import numpy as np
from PIL import Image

import lederr
from lederr.audits.writing import Provenance, write_audit
from lederr.config import load_config
from lederr.formats import read_labels
from lederr.formats.options import DataOptions
from lederr.structures import Finding, Kind, Region
from lederr.structures.whole import frame_of

NAMES = ("0", "1", "2", "3")  # what an array's classes are called too
FORMS = ("tree", "table", "column", "matrix")
OPTIONS = load_config().section("data", DataOptions, task="classes")


def picture(path, number):
    """Its width tells it from the others."""
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.random.default_rng(number).integers(256, size=(8, 8 + number, 3), dtype=np.uint8)).save(path)
    return path


def written(folder, form, labels):
    """`labels` has a list of classes for each image. In a tree, files of many folders have one name."""
    folder.mkdir(parents=True, exist_ok=True)
    if form == "tree":
        counts = defaultdict(int)
        for name in NAMES:
            (folder / "tree" / name).mkdir(parents=True)
        for number, own in enumerate(labels):
            file = f"{max(counts[name] for name in own)}.png"
            first = picture(folder / "tree" / own[0] / file, number)
            for name in own[1:]:
                (folder / "tree" / name / file).hardlink_to(first)
            counts.update(dict.fromkeys(own, int(first.stem) + 1))
        return folder / "tree"
    if form == "table":
        with (folder / "labels.csv").open("w", newline="") as stream:
            rows = [(f"{number}.png", name) for number, own in enumerate(labels) for name in own]
            csv.writer(stream).writerows([("image", "label"), *rows])
        return folder / "labels.csv"
    matrix = [[name in own for name in NAMES] for own in labels]
    column = [int(own[0]) if own else -1 for own in labels]
    np.save(folder / "labels.npy", np.array(column if form == "column" else matrix, int))
    return folder / "labels.npy"


def number_of(image):
    return image.width - 8 if image.path else int(image.stem)


def labels_in(path):
    """Each labelled image's sorted classes, by its number."""
    return {number_of(image): classes for image, classes in listed(path) if classes}


def listed(path):
    dataset = read_labels(path, OPTIONS)
    names = dataset.classes.names
    return [(one.image, sorted(names[x.category] for x in one.labels.load().regions)) for one in dataset.entries]


class Rounds:
    """A claim is (image, given, suggested), where the image is its number or its name."""

    def __init__(self, folder, labels):
        self.folder, self.labels, self._outputs = folder / "audit", labels, 0

    def audit(self, *claims, labels=None):
        self.labels = labels or self.labels
        dataset = read_labels(self.labels, OPTIONS)
        names, findings, self._scores = dataset.classes.names, [], {}
        for entry in dataset.entries:
            findings.append([])
            for at, claim in enumerate(claims):
                if claim[0] in (entry.image.name, number_of(entry.image)):
                    self._scores[claim] = 1 - at / 1000
                    findings[-1].append(_finding(entry, names, *claim[1:]).replace(score=self._scores[claim]))
        write_audit(self.folder, dataset, findings, Provenance("audit", "chosen", 0, {"data": OPTIONS}), 0)
        self.opened = lederr.Audit(self.folder)
        return self.opened.summary["verdicts"]

    def key(self, claim):
        return next(one["key"] for one in self.opened.findings if one["score"] == self._scores[claim])

    def judge(self, verdict, *claims, to=None):
        for claim in claims:
            self.opened.judge(self.key(claim), verdict, reviewer="ada", edit=to and {"class": to})

    def accepted(self, *claims, labels=None):
        self.audit(*claims, labels=labels)
        self.judge("accept", *claims)
        return self.fix()

    def waiting(self):
        return [one["file_name"] for one in self.opened.next(1000, reviewer="ada")]

    def fix(self, **options):
        self._outputs += 1
        self.fixed = self.folder.with_name(f"fixed-{self._outputs}{self.labels.suffix}")
        self.log = lederr.fix(self.folder, out=self.fixed, **options)
        self.whys = sorted(one["why"] for one in self.log["not_applied"])
        return self.fixed


def _finding(entry, names, given, suggested, copy=0):
    new = None if suggested is None else names.index(suggested)
    if given is None:
        return Finding(Kind.MISSING, Region(new, frame_of(entry.image)), new)
    label = [one for one in entry.labels.load().regions if names[one.category] == given][copy]
    return Finding(Kind.SPURIOUS if new is None else Kind.WRONG_CLASS, label, new)
