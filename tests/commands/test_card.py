import csv
import hashlib
import html
import json
import shutil
from collections import Counter

import pytest
import yaml
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from PIL import Image

import lederr
from lederr.commands.options import data_options
from lederr.config import load_config
from lederr.formats import inner_splits, read_labels
from lederr.reports.markdown import as_text
from lederr.scenes import write_scenes
from lederr.structures import Task
from tests.estimates.audits import annotations, judge, planted_audit, write_audit

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def test_a_reviewed_audit_gives_rates_agreement_and_errata(cli, tmp_path):
    audit, wrong = planted_audit(tmp_path, names=("<b>x</b>", "a|b", "=1+1"))
    lederr.estimate(audit, draw=200)
    for reviewer in "ab":
        judge(audit, annotations(audit, "sample.json"), wrong, reviewer)
    log = lederr.fix(audit, out=tmp_path / "fixed.json")
    cli("card", audit, "card.rows=3")
    _, front, text = (audit / "README.md").read_text().split("---\n", 2)
    assert (
        yaml.safe_load(front).items() >= {"task_categories": ["object-detection"], "size_categories": ["n<1K"]}.items()
    )
    assert hashlib.sha256((tmp_path / "labels.json").read_bytes()).hexdigest() in text
    assert "{estimate:.1%} ({low:.1%} to {high:.1%})".format(**lederr.estimate(audit)["wrong_labels"]["rate"]) in text
    assert "Cohen's kappa: 1.00" in text
    assert f"{len(log['changes'])} corrections" in text
    assert text.count(".jpg |") == 3
    assert "[More Information Needed]" in text
    labels = Counter(
        label["category_id"] for label in json.loads((tmp_path / "labels.json").read_text())["annotations"]
    )
    page = MARKDOWN.render(text).replace("\n", "")
    assert "<b>" not in page
    assert f"<td>&lt;b&gt;x&lt;/b&gt;</td><td>{labels[0]}</td><td>100</td><td>{labels[0]}</td><td>0</td>" in page
    assert f"<td>a|b</td><td>{labels[1]}</td>" in page


@given(st.text("a_*`[]()<>&|\\!~#:/ \n", min_size=1))
@example("![x](//a)")
@example("_a_ a_b &amp; \\|")
def test_any_name_shows_as_itself_in_a_table(name):
    page = MARKDOWN.render(f"| h |\n| --- |\n| {as_text(name)} |")
    assert f"<td>{html.escape(' '.join(name.split()), quote=False)}</td>" in page


def test_an_unreviewed_card_gives_no_rate_and_is_kept_once_edited(tmp_path):
    scenes = write_scenes(tmp_path, Task.SEMANTIC, 3, 0)
    audit = write_audit(tmp_path / "audit", scenes.labels, lambda sample: [], classes=scenes.classes).path
    first = lederr.card(audit).read_text()
    assert "error rate is not known" in first
    assert "semantic-segmentation" in first
    assert "%" not in first
    assert lederr.card(audit).read_text() == first
    (audit / "README.md").write_text(first.replace("unknown", "mit"))
    for out in (None, scenes.classes):
        with pytest.raises(lederr.InputError, match="was edited, or is not"):
            lederr.card(audit, out=out)
    assert "license: mit" in (audit / "README.md").read_text()


def test_copies_across_splits_are_listed_and_other_images_are_not(shared_data, tmp_path):
    photos = sorted((shared_data / "coco" / "images").iterdir())[:30]
    for number, photo in enumerate(photos):
        folder = tmp_path / ("images/train" if number < 10 else "images/val" if number < 20 else "test")
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(photo, folder / f"{number}.jpg")
    Image.open(photos[0]).save(tmp_path / "images" / "val" / "same.png")
    Image.open(photos[1]).reduce(2).save(tmp_path / "test" / "smaller.jpg", quality=40)
    shutil.copy(photos[20], tmp_path / "test" / "within.jpg")
    (tmp_path / "test" / "broken.jpg").write_bytes(b"not an image")
    images = [
        dict(
            zip(("width", "height"), Image.open(file).size, strict=True),
            id=n,
            file_name=f"{file.parent.name}/{file.name}",
        )
        for n, file in enumerate(sorted((tmp_path / "images").glob("*/*")))
    ]
    labels = [{"id": 1, "image_id": 0, "category_id": 1, "bbox": [0, 0, 9, 9]}]
    (tmp_path / "labels.json").write_text(
        json.dumps({"images": images, "annotations": labels, "categories": [{"id": 1, "name": "a"}]})
    )
    audit = write_audit(
        tmp_path / "audit", tmp_path / "labels.json", lambda sample: [], images=tmp_path / "images"
    ).path
    text = lederr.card(audit, tmp_path / "test").read_text()
    rows = csv.DictReader((audit / "README.duplicates.csv").read_text().splitlines())
    assert [(row["first"], row["second"], row["identical"]) for row in rows] == [
        ("train/0.jpg", "val/same.png", "True"),
        ("train/1.jpg", "smaller.jpg", "False"),
    ]
    assert "| audit/train | train/0.jpg | audit/val | val/same.png | identical |" in text
    assert "12 of 13 in test" in text


def test_pascal_vocs_lists_are_its_splits(shared_data):
    dataset = read_labels(shared_data / "bccd", data_options(load_config(), None, None, None, None))
    assert {name: len(images) for name, images in inner_splits(dataset).items()} == {
        "train": 205,
        "val": 87,
        "test": 72,
    }
