"""A folder for each class."""

import os

import numpy as np
import pytest

import lederr
from lederr.formats import inner_splits, names_after, read_labels
from lederr.formats.editing import link_file
from lederr.support.errors import InputError
from lederr.support.files import content_hash, visible_files
from tests.formats import builders as make
from tests.formats.builders import causes, options, photo, put, read, says, scene
from tests.formats.whole_builders import changes, labelled, rewritten, tree


def widths(root):
    return {entry.image.name: entry.image.width for entry in read(root, task="classes").entries}


@pytest.mark.parametrize("task", [None, "classes"])
def test_the_folders_are_the_classes_in_image_folders_order(task, tmp_path):
    tree(
        tmp_path, "dog/b.JPG", "cat/z.jpg", "cat/a/1.jpg", "cat/a-b/1.jpg", "cat/a/x/1.jpg", "Zebra/1.jpg", "cover.jpg"
    )
    (tmp_path / "hen").mkdir()
    for name in ("hen/Thumbs.db", "cat/.DS_Store", "cat/._z.jpg", "__MACOSX/cat/z.jpg", "README.md", "meta/notes.md"):
        put(tmp_path / name, "x")
    dataset = read(tmp_path, task=task)
    assert (dataset.format, dataset.task, dataset.faults) == ("class_folders", "classes", [])
    assert dataset.classes.names == ("Zebra", "cat", "dog", "hen")
    order = ["Zebra/1.jpg", "cat/z.jpg", "cat/a/1.jpg", "cat/a-b/1.jpg", "cat/a/x/1.jpg", "dog/b.JPG"]
    assert list(labelled(dataset).items()) == [(name, [name.split("/")[0]]) for name in order]
    (label,) = dataset.entries[1].labels.load().regions
    assert (label.box, label.place) == ((0, 0, 11, 8), 0) and says(dataset, "cover.jpg")


@pytest.mark.parametrize(
    ("names", "classes"),
    [
        (["train/cat/1.jpg", "train/dog/1.jpg", "val/cat/2020/1.jpg", "test/1.jpg"], ["cat", "dog", "cat"]),
        (["pets/train/cat/1.jpg", "pets/train/dog/1.jpg"], ["cat", "dog"]),
        (["images/cat/1.jpg", "images/dog/1.jpg"], ["cat", "dog"]),
        (["seg_train/seg_train/cat/1.jpg", "seg_train/seg_train/dog/1.jpg"], ["cat", "dog"]),
        (["extra/dog/1.jpg", "train/cat/1.jpg", "train/dog/1.jpg"], ["dog", "cat", "dog"]),
        (["bus/1.jpg", "train/1.jpg"], ["bus", "train"]),
        (["mask/1.jpg", "no_mask/1.jpg"], ["mask", "no_mask"]),
        (["0/1.jpg", "1/1.jpg", "10/1.jpg", "2/1.jpg"], ["0", "1", "10", "2"]),
    ],
)
def test_splits_and_wrappers_are_no_classes(names, classes, tmp_path):
    dataset = read(tree(tmp_path, *names))
    assert labelled(dataset) == {name: [own] for name, own in zip(names, classes, strict=False)}
    assert dataset.classes.names == tuple(sorted(set(classes)))


def test_the_splits_are_known(tmp_path):
    dataset = read(tree(tmp_path, "train/cat/1.jpg", "train/dog/1.jpg", "val/cat/1.jpg"))
    assert {split: len(images) for split, images in inner_splits(dataset).items()} == {"train": 2, "val": 1}


@pytest.mark.parametrize("task", [None, "classes"])
@pytest.mark.parametrize(
    "names",
    [
        ["images/train/1.jpg", "images/val/1.jpg"],
        ["train/1.jpg", "val/1.jpg"],
        ["train/images/1.jpg", "valid/images/1.jpg"],
        ["images/1.jpg", "masks/1.jpg"],
        ["cat/1.jpg"],
        ["1.jpg", "2.jpg"],
    ],
)
def test_other_folders_of_photos_are_refused(names, task, tmp_path):
    with pytest.raises(InputError):
        read(tree(tmp_path, *names), task=task)


def test_what_is_read_otherwise_needs_the_task(tmp_path):
    for name in ("0/a.png", "1/a.png"):
        put(tmp_path / "digits" / name, np.eye(9, dtype=np.uint8))
    assert read(tmp_path / "digits").task == "semantic"
    assert lederr.check(tmp_path / "digits", task="classes")["classes"] == {"0": 1, "1": 1}
    root = tree(tmp_path / "photos", "day/1.jpg", "night/2.jpg")
    put(root / "boxes.json", {"day/1.jpg": [[1, 2, 3, 4]]})
    with pytest.raises(InputError, match="holds photos"):
        read(root)
    assert read(root, task="classes").classes.names == ("day", "night")


@pytest.mark.parametrize("form", ["coco", "yolo", "voc", "label_maps"])
def test_labels_of_objects_are_refused(form, tmp_path):
    path = getattr(make, form)(tmp_path, scene())
    for start in (path, tmp_path):
        with pytest.raises(InputError, match=r"labels serve --task .*, not classes"):
            read(start, task="classes")


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_one_file_under_one_name_is_one_image(link, tmp_path):
    tree(tmp_path, "cat/a.jpg", "cat/b.jpg", "dog/c.jpg")
    link(tmp_path / "cat/a.jpg", tmp_path / "dog/a.jpg")
    link(tmp_path / "cat/b.jpg", tmp_path / "dog/other.jpg")
    put(tmp_path / "dog/b.jpg", (tmp_path / "cat/b.jpg").read_bytes())
    alone = {name: [name[:3]] for name in ("cat/b.jpg", "dog/b.jpg", "dog/c.jpg", "dog/other.jpg")}
    assert labelled(read(tmp_path)) == {"cat/a.jpg": ["cat", "dog"], **alone}


def test_a_fix_moves_links_and_loses_no_file(tmp_path):
    names = ["cat/1.jpg", "cat/2.jpg", "cat/x/3.jpg", "cat/4.jpg", "dog/1.jpg", "dog/1_2.png", "dog/4.jpg", "hen/5.jpg"]
    root = tree(tmp_path / "in", *(f"train/{name}" for name in names), "val/cat/6.jpg")
    put(root / "README.md", "Pets")
    dataset, before = read(root), content_hash(root)
    wanted = {
        "train/cat/1.jpg": ["dog"], "train/cat/2.jpg": [None], "train/cat/x/3.jpg": ["cat", "hen"],
        "train/cat/4.jpg": ["cat", "dog"], "train/hen/5.jpg": [None], "val/cat/6.jpg": [None, "dog"],
    }  # fmt: skip
    out = rewritten(dataset, wanted, tmp_path / "out")
    assert widths(out) == {
        "train/cat/4_2.jpg": 13, "train/cat/x/3.jpg": 12, "train/dog/1.jpg": 14, "train/dog/1_2.png": 15,
        "train/dog/1_3.jpg": 10, "train/dog/4.jpg": 16, "val/dog/6.jpg": 18,
    }  # fmt: skip
    fixed = labelled(read(out))
    assert (fixed["train/cat/4_2.jpg"], fixed["train/cat/x/3.jpg"]) == (["cat", "dog"], ["cat", "hen"])
    assert (out / "README.md").read_text() == "Pets" and (out / "val/cat").is_dir() and content_hash(root) == before
    renamed = names_after(dataset, changes(dataset, wanted))
    assert (renamed["train/cat/1.jpg"], renamed["train/cat/2.jpg"]) == ("train/dog/1_3.jpg", None)
    again = rewritten(read(out), {"train/cat/x/3.jpg": [None, "hen"]}, tmp_path / "again")
    assert labelled(read(again))["train/hen/x/3.jpg"] == ["hen"] and len(visible_files(again)) == 9


def test_a_class_list_names_numbered_folders(tmp_path):
    root = tree(tmp_path / "in", "0/a.jpg", "1/b.jpg", "7/c.jpg")
    listed = put(tmp_path / "classes.txt", "cat\ndog\nhen")
    dataset = read(root, classes=listed)
    assert labelled(dataset) == {"0/a.jpg": ["cat"], "1/b.jpg": ["dog"], "7/c.jpg": []}
    assert causes(dataset) == ["unknown class"]
    assert list(widths(rewritten(dataset, {"0/a.jpg": ["hen"]}, tmp_path / "out"))) == ["1/b.jpg", "2/a.jpg", "7/c.jpg"]


def test_a_class_cannot_lead_out_of_the_tree(tmp_path):
    root = tree(tmp_path / "in", "cat/a.jpg", "dog/b.jpg")
    dataset = read(root, classes=put(tmp_path / "classes.txt", "cat\ndog\n../hen"))
    with pytest.raises(InputError, match="cannot be a folder's name"):
        rewritten(dataset, {"cat/a.jpg": ["../hen"]}, tmp_path / "out")


def test_a_broken_image_is_a_fault_and_keeps_its_label(tmp_path):
    root = tree(tmp_path / "in", "cat/a.jpg", "cat/b.jpg", "dog/b.jpg", "dog/c.jpg", "dog/d.jpg")
    known = [entry.image for entry in read(root).entries]
    put(root / "cat/a.jpg", b"x")
    (root / "cat/c.jpg").symlink_to("gone.jpg")
    dataset = read(root)
    assert causes(dataset) == ["unreadable or truncated image"]
    assert dataset.entries[0].labels.load().regions[0].box == (0, 0, 1, 1)
    assert read_labels(root, options(task="classes"), None, known, "class_folders").entries[0].image.width == 10
    assert (rewritten(dataset, {"cat/a.jpg": ["dog"], "cat/c.jpg": ["dog"]}, tmp_path / "out") / "dog/a.jpg").exists()


@pytest.mark.parametrize(
    ("name", "label", "form"),
    [("list.csv", "cat", "class_folders"), ("metadata.csv", "cat", "class_table"), ("list.csv", "hen", "class_table")],
)
def test_a_table_that_repeats_the_folders_yields_to_them(name, label, form, tmp_path):
    for own in ("cat/a.jpg", "dog/b.jpg"):
        photo(tmp_path / own)
    put(tmp_path / name, f"file_name,label\ncat/a.jpg,{label}\ndog/b.jpg,dog\n")
    assert read(tmp_path).format == read(tmp_path, task="classes").format == form


def test_a_link_is_never_written_through(tmp_path):
    first, second = (tree(tmp_path, "1.jpg", "2.jpg") / name for name in ("1.jpg", "2.jpg"))
    before = first.read_bytes()
    link_file(first, tmp_path / "link.jpg")
    with pytest.raises(FileExistsError):
        link_file(second, tmp_path / "link.jpg")
    assert first.read_bytes() == before
