"""Tables of whole images' labels."""

import json

import pytest

import lederr
from lederr.formats import holds_one_label, is_left_out
from lederr.structures import Region
from lederr.support.errors import InputError
from tests.formats.builders import causes, put, read, says
from tests.formats.test_fuzzing import fuzz
from tests.formats.whole_builders import labelled, rewritten, tree

ONE = {"a.jpg": ["cat"], "b.jpg": ["dog"], "c.jpg": ["hen"]}
SEVERAL = {"a.jpg": ["cat", "dog"], "b.jpg": ["dog"], "c.jpg": ["hen"]}
# A label gets another class, one is removed, and one is added.
WANTED = {"a.jpg": ["hen", "dog"], "b.jpg": [None], "c.jpg": ["hen", "cat"]}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "\ufeffPets\r\n\r\nLabel; File ;by\r\ncat;a.jpg;Zoë\r\ndog;b.jpg;x\r\n;;\r\nhen;c.jpg; y",
            "\ufeffPets\r\n\r\nLabel; File ;by\r\nhen;a.jpg;Zoë\r\ndog;a.jpg;Zoë\r\n;;\r\nhen;c.jpg; y\r\ncat;c.jpg; y",
        ),
        ("a.jpg\tcat\nb.jpg\tdog\nc.jpg\then\n", "a.jpg\then\na.jpg\tdog\nc.jpg\then\nc.jpg\tcat\n"),
        (
            'pic,"class_name",label\na.jpg,"cat",0\nb.jpg,"dog",1\nc.jpg,"hen",2\n',
            'pic,"class_name",label\na.jpg,"hen",2\na.jpg,"dog",1\nc.jpg,"hen",2\nc.jpg,"cat",0\n',
        ),
        (
            '{"file_name":"a.jpg","label":"cat","n":1.50}\r\n{"file_name":"b.jpg","label":"dog"}\r\n'
            '{"file_name":"c.jpg",  "label":"hen"}',
            '{"file_name":"a.jpg","label":"hen","n":1.50}\r\n{"file_name":"a.jpg","label":"dog","n":1.50}\r\n'
            '{"file_name":"c.jpg",  "label":"hen"}\r\n{"file_name":"c.jpg",  "label":"cat"}',
        ),
        (
            json.dumps([{"image": name, "label": own} for name, (own,) in ONE.items()], indent=2),
            json.dumps(
                [{"image": f"{a}.jpg", "label": b} for a, b in zip("acac", ["hen", "hen", "dog", "cat"], strict=True)],
                indent=2,
            ),
        ),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
def test_one_label_a_row(before, after, encoding, tmp_path):
    file = put(tmp_path / f"a.{'json' if before[0] in '[{' else 'csv'}", before.encode(encoding))
    dataset = read(file)
    assert (dataset.format, dataset.task, labelled(dataset), dataset.faults) == ("class_table", "classes", ONE, [])
    assert dataset.entries[0].labels.load().regions[0].box == (0, 0, 1, 1) and not holds_one_label(dataset.entries[0])
    assert rewritten(dataset, {}, tmp_path / "same").read_bytes() == file.read_bytes()
    out = rewritten(dataset, WANTED, tmp_path / f"out{file.suffix}")
    assert out.read_bytes().decode(encoding) == after
    assert labelled(read(out)) == {"a.jpg": ["hen", "dog"], "c.jpg": ["hen", "cat"]}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (["cat|dog", "dog", "hen"], ["hen|dog", "", "hen|cat"]),
        (["cat; dog", "dog", "hen"], ["hen; dog", "", "hen; cat"]),
        (['"cat,dog"', "dog", "hen"], ['"hen,dog"', "", '"hen,cat"']),
        (["cat dog", "dog", "hen"], ["hen dog", "", "hen cat"]),
        (["\"['cat', 'dog']\"", "['dog']", "['hen']"], ["\"['hen', 'dog']\"", "[]", "\"['hen', 'cat']\""]),
        (["['cat' 'dog']", "['dog']", "['hen']"], ["['hen' 'dog']", "[]", "['hen' 'cat']"]),
        (
            ['"[""cat"",""dog""]"', '"[""dog""]"', '"[""hen""]"'],
            ['"[""hen"",""dog""]"', '"[]"', '"[""hen"",""cat""]"'],
        ),
        (["0 1", "1", "2"], ["2 1", "", "2 0"]),
        (['"[0, 1]"', "[1]", "[2]"], ['"[2, 1]"', "[]", '"[2, 0]"']),
        (["[1 1 0]", "[0 1 0]", "[0 0 1]"], ["[0 1 1]", "[0 0 0]", "[1 0 1]"]),
    ],
)
def test_several_in_a_cell(before, after, tmp_path):
    def table(cells):
        return "image_name,tags,by\n" + "".join(f"{name},{cell},x\n" for name, cell in zip(ONE, cells, strict=True))

    names = put(tmp_path / "names.txt", "cat\ndog\nhen") if before[0] == "cat dog" or "0" in before[0] else None
    dataset = read(put(tmp_path / "a.csv", table(before)), classes=names)
    assert labelled(dataset) == SEVERAL
    assert rewritten(dataset, WANTED, tmp_path / "out.csv").read_text() == table(after)


def test_lists_in_json(tmp_path):
    def lines(labels):
        return "".join(json.dumps({"file_name": n, "labels": own}) + "\n" for n, own in zip(ONE, labels, strict=True))

    put(tmp_path / "in" / "train" / "metadata.jsonl", lines([[0, 1], [1], [2]]))
    put(tmp_path / "in" / "classes.txt", "cat\ndog\nhen")
    dataset = read(tree(tmp_path / "in" / "train", *ONE).parent)
    assert labelled(dataset) == SEVERAL and dataset.entries[1].labels.load().regions[0].box == (0, 0, 11, 8)
    out = rewritten(dataset, WANTED, tmp_path / "out")
    assert (out / "train" / "metadata.jsonl").read_text() == lines([[2, 1], [], [2, 0]])
    assert lederr.check(out)["images_found"] == 3


def test_repeated_rows(tmp_path):
    dataset = read(put(tmp_path / "a.csv", "id,label\na,cat\nb,dog\nc,hen\na,dog\nc,hen\nd,\n"))
    assert labelled(dataset) == {"a": ["cat", "dog"], "b": ["dog"], "c": ["hen", "hen"], "d": []}
    wanted = {"a": ["dog", "dog"], "b": [None], "c": ["hen", None], "d": ["cat"]}
    assert rewritten(dataset, wanted, tmp_path / "b.csv").read_text() == "id,label\nc,hen\na,dog\nd,cat\n"
    injected = rewritten(dataset, wanted, tmp_path / "c.csv", disguise=True)
    assert injected.read_text() == "id,label\nb,\nc,hen\na,dog\nd,cat\n"


def test_roboflows_column_for_each_class(tmp_path):
    root = tree(tmp_path / "in", "train/a.jpg", "train/b.jpg", "valid/a.jpg")
    put(root / "train" / "_classes.csv", "filename, mask, cat, hen\na.jpg, 1, 1, 0\nb.jpg, 0, 1, 0\n")
    put(root / "valid" / "_classes.csv", "filename, mask, cat\na.jpg, 1, 0")
    put(root / "README.roboflow.txt", "Pets")
    dataset = read(root)
    assert dataset.classes.names == ("mask", "cat", "hen") and [e.image.width for e in dataset.entries] == [10, 11, 12]
    assert labelled(dataset) == {"train/a.jpg": ["mask", "cat"], "train/b.jpg": ["cat"], "valid/a.jpg": ["mask"]}
    wanted = {"train/a.jpg": ["hen", "cat"], "train/b.jpg": [None], "valid/a.jpg": ["mask", "hen"]}
    out = rewritten(dataset, wanted, tmp_path / "out")
    assert (out / "train/_classes.csv").read_text() == "filename, mask, cat, hen\na.jpg, 0, 1, 1\nb.jpg, 0, 0, 0\n"
    assert (out / "valid/_classes.csv").read_text() == "filename, mask, cat,hen\na.jpg, 1, 0,1"
    assert (out / "README.roboflow.txt").exists() and (out / "valid/a.jpg").exists()


@pytest.mark.parametrize(
    ("off", "on"), [("0.0", "1.0"), ("0.00e+00", "1.00e+00"), ("FALSE", "TRUE"), ("-1", "1"), ("", "1")]
)
def test_flags_keep_their_spelling(off, on, tmp_path):
    text = ",path,age,is_valid,cat,dog\n0,a.jpg,31,1,{},{}\n1,b.jpg,1,0,{},{}\n"
    dataset = read(put(tmp_path / "a.csv", text.format(on, off, off, on)))
    assert labelled(dataset) == {"a.jpg": ["cat"], "b.jpg": ["dog"]}
    assert rewritten(dataset, {"a.jpg": ["dog"]}, tmp_path / "b.csv").read_text() == text.format(off, on, off, on)


def test_what_spreadsheets_and_pandas_leave(tmp_path):
    dataset = read(put(tmp_path / "a.csv", "id,cat,dog\n7.0,1,0\n8.0,1,1\nTotal,2,1\nSaved by Ann\n```\n"))
    assert labelled(dataset) == {"7": ["cat"], "8": ["cat", "dog"]} and not dataset.faults
    dataset = read(put(tmp_path / "a.csv", "id,label\n7,#REF!\n8,cat\n9,#N/A\n"))
    assert dataset.classes.names == ("cat",) and [fault.detail[:13] for fault in dataset.faults] == ["line 2: #REF!"]
    with pytest.raises(InputError, match="'label' holds neither names nor numbers"):
        read(put(tmp_path / "a.csv", "id,label\n7,\n"))


def test_letters_as_classes_are_no_box(tmp_path):
    file = put(tmp_path / "_classes.csv", "filename,H,W,X,Y\na.jpg,0,1,0,0\nb.jpg,0,0,0,1\n")
    assert labelled(read(file, task="classes")) == {"a.jpg": ["W"], "b.jpg": ["Y"]}


def test_numbers(tmp_path):
    file = put(tmp_path / "a.csv", "id;label\na;10,0\nb;2,0\nc;-1,0\n")
    dataset = read(file)
    assert dataset.classes.names == ("2", "10") and labelled(dataset) == {"a": ["10"], "b": ["2"], "c": []}
    assert rewritten(dataset, {"a": ["2"]}, tmp_path / "b.csv").read_text() == "id;label\na;2,0\nb;2,0\nc;-1,0\n"
    assert read(put(file, "id,label,label_name\na,1,ant\nb,0,bee\n")).classes.names == ("bee", "ant")
    with pytest.raises(InputError, match="has none of the classes"):
        read(file, classes=put(tmp_path / "names.txt", "cat\ndog"))


@pytest.mark.parametrize(
    ("heading", "cells", "first"),
    [
        ("label", ["golden retriever", "labrador retriever", "beagle"], ["golden retriever"]),
        ("label", ["polar bear", "bear", "teddy bear", "cat"], ["polar bear"]),
        ("label", ["red car", "red bus", "blue car", "blue bus"], ["red car"]),
        ("labels", ["SNOWY OWL", "BARN OWL", "HOUSE FINCH"] * 3, ["SNOWY OWL"]),
        ("label", ['"tench, Tinca tinca"', '"goldfish, Carassius auratus"', "hen"] * 2, ["tench, Tinca tinca"]),
        ("label", ["scab rust", "scab", "rust", "rust complex"], ["scab", "rust"]),
        ("tags", ["haze primary", "clear primary water", "clear primary", "haze water", "cloudy"], ["haze", "primary"]),
        ("label", ["hot dog|ice cream", "ice cream"], ["hot dog", "ice cream"]),
        ("label", ["none", "rock"], ["none"]),
        ("labels", ["golden retriever", "beagle"], None),
        ("label", ["hot dog", "dog", "hot"], None),
    ],
)
def test_spaces_and_commas_in_names(heading, cells, first, tmp_path):
    file = put(tmp_path / "a.csv", f"id,{heading}\n" + "".join(f"{at},{cell}\n" for at, cell in enumerate(cells)))
    if first:
        assert labelled(read(file))["0"] == first
        return
    with pytest.raises(InputError, match=r"one label or several.*data\.label_separator=space"):
        read(file)
    assert labelled(read(file, label_separator="none"))["0"] == [cells[0]]
    assert labelled(read(file, label_separator="space"))["0"] == cells[0].split()
    assert labelled(read(file, classes=put(tmp_path / "names.txt", "\n".join(cells))))["0"] == [cells[0]]


def test_a_name_that_a_cell_cannot_hold_is_refused(tmp_path):
    listed = put(tmp_path / "names.txt", "cat\ndog\nguinea pig")
    dataset = read(put(tmp_path / "a.csv", "id,tags\na,cat dog\n"), classes=listed)
    with pytest.raises(InputError, match="'guinea pig' cannot be written"):
        rewritten(dataset, {"a": ["guinea pig"]}, tmp_path / "b.csv")


def test_columns_that_cannot_be_told_are_named_by_options(tmp_path):
    file = put(tmp_path / "a.csv", "scan,label,category,cat,dog\na,p,u,1,0\nb,p,v,1,1\nc,q,v,0,0\n")
    with pytest.raises(InputError, match=r"data\.image_column"):
        lederr.check(file, task="classes")
    with pytest.raises(InputError, match=r"'label', 'category' could hold the labels; pass data\.label_column"):
        lederr.check(file, overrides=["data.image_column=scan"])
    with pytest.raises(InputError, match="has no column 'kind'"):
        lederr.check(file, overrides=["data.image_column=scan", "data.label_column=kind"])
    for chosen, classes in (("Category", {"u": 1, "v": 2}), ("[dog,cat]", {"dog": 1, "cat": 2})):
        overrides = ["data.image_column=scan", f"data.label_column={chosen}", "data.label_separator=none"]
        assert lederr.check(file, overrides=overrides)["classes"] == classes


def test_the_only_other_column_is_the_label(tmp_path):
    dataset = read(put(tmp_path / "a.csv", "id,has_cactus\n" + "".join(f"{at}.jpg,{at % 2}\n" for at in range(4))))
    assert labelled(dataset)["3.jpg"] == ["1"] and says(dataset, "'has_cactus' is read as the labels")


@pytest.mark.parametrize("task", [None, "classes"])
@pytest.mark.parametrize(
    "text",
    [
        "filename,class,xmin,ymin,xmax\na.jpg,cat,1,2,30\n",
        "image,label,polygon\na.jpg,cat,1 2 3 4 5 6\n",
        "ImageId,ClassId,EncodedPixels\na.jpg,1,1 5\n",
        "ImageID,Source,LabelName,Confidence\na,verification,/m/01,0\n",
        "image,label\na.jpg,a_mask.png\n",
        "image,target\na.jpg,0.25\nb.jpg,0.5\n",
        "file_name,caption\na.jpg,A cat\nb.jpg,A cat\n",
        "image,label\n",
        "image,label\na.jpg,\n",
        '[{"image_id": 1, "category_id": 1, "bbox": [1, 2, 3, 4], "score": 0.5}]',
        '[{"image_id": 1, "category_id": 1, "rbox": [9, 9, 3, 4, 0.1]}]',
    ],
)
def test_other_tables_are_refused(text, task, tmp_path):
    with pytest.raises(InputError):
        read(put(tmp_path / ("a.json" if text[0] == "[" else "a.csv"), text), task=task)


@pytest.mark.parametrize("top", ["filename,xmin,ymin,xmax,ymax,class", "b.jpg,,,,,"])
def test_a_table_of_boxes_stays_one(top, tmp_path):
    file = put(tmp_path / "a.csv", f"{top}\na.jpg,1,2,30,40,cat\n")
    assert read(file).task == "boxes"
    with pytest.raises(InputError, match="not classes"):
        read(file, task="classes")


def test_bad_rows_are_faults_and_stay(tmp_path):
    text = "image,label\na.jpg,{}\nb.jpg,cat,dog\n,dog\nc.jpg,fox\n"
    dataset = read(put(tmp_path / "a.csv", text.format("cat")), classes=put(tmp_path / "names.txt", "cat\ndog"))
    assert labelled(dataset) == {"a.jpg": ["cat"], "b.jpg": [], "c.jpg": []}
    assert causes(dataset) == ["annotation of an unknown image", "malformed annotation", "unknown class"]
    assert [is_left_out(entry, Region(1, (0, 0, 1, 1))) for entry in dataset.entries] == [False, True, True]
    assert rewritten(dataset, {"a.jpg": ["dog"]}, tmp_path / "b.csv").read_text() == text.format("dog")
    lines = '{"image": "a", "label": "cat"\n{"image": "b", "label": "cat"}\n{"image": "c", "label": "dog"}\n7\n'
    dataset = read(put(tmp_path / "a.jsonl", lines))
    assert labelled(dataset) == {"b": ["cat"], "c": ["dog"]} and len(dataset.faults) == 2


@pytest.mark.parametrize("folder", ["", "images", "train_images", "train-jpg", "elsewhere/deep"])
def test_images_are_found_with_or_without_a_suffix(folder, tmp_path):
    tree(tmp_path / folder, "a.jpg", "b.PNG")
    tree(tmp_path / "test", "a.jpg", "b.jpg")
    put(tmp_path / "sample_submission.csv", "id,label\na,cat\n")
    file = put(tmp_path / "train.csv", "id,label\na,cat\nb.png,dog\nc,dog\n")
    for start in (file, tmp_path):
        dataset = read(start, tmp_path / "elsewhere" if "/" in folder else None)
        assert [entry.image.width for entry in dataset.entries] == [10, 11, 1] and causes(dataset) == ["missing image"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "image,label,class_id\na.jpg,cat,0\nb.jpg,dog,1\nb.jpg,cat,0\n"),
        ("a.csv", "image,tags\na.jpg,\"['cat', 'dog']\"\nb.jpg,['dog']\n"),
        ("a.csv", "image,tags\na.jpg,1 2\nb.jpg,2\n"),
        ("_classes.csv", "filename, cat, dog\na.jpg, 1, 0\nb.jpg, 1, 1\n"),
        ("a.jsonl", '{"image": "a.jpg", "label": 0}\n{"image": "b.jpg", "label": 1}\n'),
        ("a.json", '[{"image": "a.jpg", "labels": ["cat", "dog"]}, {"image": "b.jpg", "labels": ["dog"]}]'),
    ],
)
def test_damaged_tables(name, text, tmp_path):
    def use():
        dataset = read(file, task="classes")
        first, last = dataset.classes.names[0], dataset.classes.names[-1]
        wanted = dict.fromkeys(labelled(dataset), (None, last, first))
        fixed = labelled(read(rewritten(dataset, wanted, tmp_path / "out" / name), task="classes"))
        assert fixed.keys() == wanted.keys()

    file = put(tmp_path / name, text)
    fuzz(text, [file], use)
