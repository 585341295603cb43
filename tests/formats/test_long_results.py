"""A results list that is read in pieces gives what one read at once gives."""

import json
import pickle

import pytest

from lederr.formats import text
from lederr.formats.coco import outlines
from lederr.formats.predictions import long_results
from lederr.support.errors import InputError
from tests.formats import builders as make
from tests.formats.builders import predict, put, read

IMAGES = make.scene(count=4)


@pytest.fixture
def dataset(tmp_path):
    return read(put(tmp_path / "labels.json", make.coco_document(IMAGES, "polygons")))


@pytest.fixture
def results():
    """Masks of each form, texts that look like structure, a bad result, and one image's results far apart."""
    rles, polygons = (make.coco_document(IMAGES, form)["annotations"] for form in ("rle", "polygons"))
    results = [one | {"score": 0.5 + at / 99} for at, one in enumerate([*rles, *polygons[::-1]])]
    results[1] |= {"note": 'é"},{"a":\\', "attributes": {"parts": [{"a": 1}, {"b": "{"}]}}
    results[2] |= {"segmentation": {"size": [80, 100], "counts": [810, 30, 7160]}}
    results[3] |= {"score": float("nan")}
    results[4] |= {"segmentation": None}
    return results


def as_long(monkeypatch, block=64):
    monkeypatch.setattr(text, "MAX_DATASET_BYTES", 100)
    monkeypatch.setattr(long_results, "LONG_BYTES", 100)
    monkeypatch.setattr(long_results, "BLOCK_BYTES", block)
    monkeypatch.setattr(outlines, "CHUNK", 5)


def content(predictions):
    return [layer.load().regions for layer in predictions.layers], predictions.has_outlines, predictions.faults


@pytest.mark.parametrize(("block", "indent", "encoding"), [(1, None, "utf-8"), (64, 1, "utf-8-sig"), (99, 0, "cp1252")])
def test_past_the_limit_of_one_file_it_reads_the_same(dataset, results, tmp_path, monkeypatch, block, indent, encoding):
    (path := tmp_path / "results.json").write_text(json.dumps(results, indent=indent, ensure_ascii=False), encoding)
    at_once = predict(path, dataset)
    as_long(monkeypatch, block)
    in_pieces = predict(path, dataset)
    assert content(pickle.loads(pickle.dumps(in_pieces))) == content(at_once)
    assert at_once.has_outlines and len(at_once.faults) == 1
    counts = results[0]["segmentation"]["counts"].encode()
    assert counts in pickle.dumps(at_once) and counts not in pickle.dumps(in_pieces)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda whole: whole[:-40], "is not valid JSON"),
        (lambda whole: whole[:-1], "is not valid JSON"),
        (lambda whole: whole.replace('}, {"id": 6,', '} {"id": 6,'), "is not valid JSON"),
        (lambda whole: whole.replace('}, {"id": 6,', '}, 7, {"id": 6,'), "no result"),
    ],
)
def test_a_broken_one_is_refused(dataset, results, tmp_path, monkeypatch, damage, cause):
    as_long(monkeypatch)
    with pytest.raises(InputError, match=rf"results\.json, counting from byte .*{cause}"):
        predict(put(tmp_path / "results.json", damage(json.dumps(results))), dataset)


def test_one_that_is_replaced_later_is_not_misread(dataset, results, tmp_path, monkeypatch):
    as_long(monkeypatch)
    predictions = predict(put(tmp_path / "results.json", results), dataset)
    put(tmp_path / "results.json", results[1:])
    with pytest.raises(InputError, match="has changed"):
        predictions.layers[0].load()
