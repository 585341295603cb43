"""What holds for every labelling tool's own files."""

import json
import pickle
import shutil
import sys
from functools import cache

import pytest

import lederr
from lederr.config import load_config
from lederr.formats import write_labels
from lederr.structures import Layer, Region
from tests.formats import builders as make
from tests.formats.builders import NAMES, causes, put, read, scene
from tests.formats.test_everywhere import SAVINGS
from tests.formats.test_fuzzing import fuzz, use
from tests.formats.tool_builders import EVERY_SHAPE, TOOLS, labels_in, named, stored

pytestmark = pytest.mark.usefixtures("image_cache")
every_tool = pytest.mark.parametrize("tool", TOOLS)
QUIET = ["report.top=0"]
TEXT_SUFFIXES = (".json", ".jsonl", ".xml", ".txt", ".csv")


_configured = cache(load_config)


@pytest.fixture(autouse=True)
def configuration_composed_once(monkeypatch):
    """Composing it takes nine tenths of each of these small commands."""
    for command in (lederr.audit, lederr.fix, lederr.inject):
        monkeypatch.setattr(sys.modules[command.__module__], "load_config", lambda words: _configured(tuple(words)))


def build(tool, root, images):
    return TOOLS[tool][0](root, images)


@every_tool
def test_reads_what_was_drawn_from_the_file_or_its_folder(tool, tmp_path):
    for path in {build(tool, tmp_path, scene()), tmp_path}:
        dataset = read(path)
        assert (dataset.format, dataset.task, causes(dataset)) == (*TOOLS[tool][1:], [])
        assert labels_in(dataset) == named(scene())
        assert all(entry.image.path for entry in pickle.loads(pickle.dumps(dataset.entries)))


def with_last(images, stem, change):
    *others, last = images[stem]
    return images | {stem: [*others, *change(*last)]}


@every_tool
def test_fix_changes_nothing_without_verdicts_and_only_its_own_label_with_one(tool, tmp_path):
    """The corrected files are those that the tool would have written for the corrected labels."""
    images, kinds = scene(count=5), ("wrong_class", "misplaced", "spurious", "missing")
    images["img1"][-1] = (2, (30, 62, 50, 74))
    changes = (lambda c, box: [(0, box)], lambda c, box: [(c, (38, 62, 58, 78))], lambda *_: [])
    changes += (lambda *label: [label, (1, (70, 64, 90, 76))],)
    truth = images
    for stem, change in zip(images, changes, strict=False):
        truth = with_last(truth, stem, change)
    labels = build(tool, tmp_path / "in", images)
    names = {entry.image.stem.rpartition("/")[2]: entry.image.name for entry in read(labels).entries}
    results = [
        {"file_name": names[stem], "category_id": NAMES[category], "bbox": make.xywh(box), "score": 0.9}
        for stem, own in truth.items()
        for category, box in own
    ]
    before, folder = stored(tmp_path / "in"), tmp_path / "audit"
    lederr.audit(
        labels, predictions=put(tmp_path / "p.json", results), detector="difference", out=folder, overrides=QUIET
    )

    def fixed(name, **options):
        out = tmp_path / f"{name}{labels.suffix}"
        assert lederr.fix(folder, out=out, **options)["counts"]["applied"] == bool(options)
        return out

    assert stored(fixed("same")) == stored(labels)
    for stem, kind, change in zip(images, kinds, changes, strict=False):
        wanted, out = with_last(images, stem, change), fixed(kind, min_score=0, kinds=kind)
        if kind != "missing":
            assert stored(out) == stored(build(tool, tmp_path / f"wanted {kind}", wanted))
    # A new label has fields of its own, so it is shown to be all that differs by taking it away again.
    home = shutil.copytree(tmp_path / "in", tmp_path / "again") / labels.relative_to(tmp_path / "in")
    dataset = read(shutil.copyfile(out, home) if out.is_file() else out)
    assert labels_in(dataset) == named(wanted) and causes(dataset) == []
    entry = dataset.entries[3]
    without = Layer(tuple(one for one in entry.labels.load().regions if one.box != (70, 64, 90, 76)))
    assert stored(write_labels(dataset, [(entry, without)], tmp_path / f"undone{labels.suffix}")) == stored(labels)
    assert stored(tmp_path / "in") == before


@every_tool
def test_fix_undoes_inject(tool, tmp_path):
    images = scene(count=6) | {"alone": [(0, (5, 5, 30, 30))]}
    labels, overrides = build(tool, tmp_path / "in", images), ["noise=realistic", *QUIET]
    noisy = lederr.inject(labels, out=tmp_path / "noisy", rate=0.8, overrides=overrides).labels
    log = lederr.fix(tmp_path / "noisy", out=tmp_path / "noisy" / f"fixed{labels.suffix}", min_score=0)
    assert all(log["counts"]["kinds"].values()) and log["not_applied"] == []
    listed = next(labels.parent.glob("class-descriptions.csv"), None)
    options = {"images": tmp_path / "in" / "images" if listed else None, "classes": listed}
    assert labels_in(read(noisy, **options)) != named(images)
    assert labels_in(read(log["corrected"]["path"], **options)) == named(images)


@pytest.mark.parametrize("tool", [tool for tool in TOOLS if "polygons" not in tool and tool != "parquet"])
def test_however_it_was_saved_it_reads_the_same_and_is_written_so(tool, tmp_path):
    path = build(tool, tmp_path / "in", scene(count=2))
    files = {file: file.read_text("utf-8") for file in (tmp_path / "in").rglob("*") if file.suffix in TEXT_SUFFIXES}

    def edited(name):
        dataset = read(path)
        first, second, _, *others = (entry := dataset.entries[0]).labels.load().regions
        layer = Layer(
            (first.replace(category=1), second.replace(box=(1, 2, 9, 12)), *others, Region(0, (4, 64, 9, 72)))
        )
        return dataset, write_labels(dataset, [(entry, layer)], tmp_path / f"{name}{path.suffix}")

    for file, text in files.items():
        files[file] = put(file, text.replace("car", "carré")).read_text("utf-8")
    clean, clean_out = edited("clean")
    assert "carré" in clean.classes.names
    for name, saved in SAVINGS.items():
        for file, text in files.items():
            file.write_bytes(saved(text))
        dataset, out = edited(name)
        assert (labels_in(dataset), causes(dataset)) == (labels_in(clean), []), name
        if name not in ("blank lines", "no last newline"):
            for own, content in stored(clean_out).items():
                assert (out / own).suffix not in TEXT_SUFFIXES or (out / own).read_bytes() == saved(content.decode()), (
                    name
                )


@pytest.mark.parametrize("tool", [*TOOLS, *EVERY_SHAPE])
def test_damaged_labels(tool, tmp_path):
    path = EVERY_SHAPE[tool](tmp_path / "in") if tool in EVERY_SHAPE else build(tool, tmp_path / "in", scene(count=2))
    assert causes(read(path)) == []
    files = [file for file in (tmp_path / "in").rglob("*") if file.suffix in (*TEXT_SUFFIXES, ".parquet")]
    fuzz(tool, sorted(files), lambda: use(read(path), tmp_path / f"out{path.suffix}"))


def test_a_class_name_stays_text(tmp_path):
    odd = '=1+1, <b a="x">&amp;\\'
    listed = put(tmp_path / "names.json", json.dumps([*NAMES, odd]))
    for tool in ("labelme rectangles", "cvat boxes", "studio rectangles", "tensorflow csv"):
        dataset = read(build(tool, tmp_path / tool, scene(count=1)), classes=listed)
        first, *others = (entry := dataset.entries[0]).labels.load().regions
        layer = Layer((first.replace(category=3), *others, Region(3, (4, 64, 9, 72))))
        again = read(write_labels(dataset, [(entry, layer)], tmp_path / "out" / tool))
        assert [name for name, _ in labels_in(again)["img0"]].count(odd) == 2
