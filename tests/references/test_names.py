import pytest

from lederr.formats.synonyms import match_names
from lederr.references.run import file_name
from lederr.structures import VOID, Task

OURS = ("pedestrian", "Traffic_Light", "sofa", "car", "person")


@pytest.mark.parametrize(
    ("name", "aliases", "index"),
    [
        ("car", {}, 3),
        ("traffic light", {}, 1),
        ("couch", {}, 2),
        ("auto, car", {}, 3),
        ("person", {}, 4),
        ("person", {"Person": "pedestrian"}, 0),
        ("giraffe", {}, VOID),
        ("", {}, VOID),
    ],
)
def test_classes_map_by_name(name, aliases, index):
    assert match_names([name], OURS, aliases) == (index,)


def test_a_synonym_or_a_plural_serves_only_a_class_that_the_model_lacks_by_name():
    assert match_names(["TV_Monitor", "car", "people"], ["tv", "Cars", "person"], {}) == (0, 1, 2)
    assert match_names(["plane", "airplane"], ["airplane"], {}) == (VOID, 0)


@pytest.mark.parametrize(
    ("name", "task", "file"),
    [
        ("self", Task.BOXES, "self.json"),
        ("self", Task.SEMANTIC, "self"),
        ("facebook/detr-resnet-50", Task.INSTANCES, "detr-resnet-50.json"),
        ("../configs/mask rcnn.yaml", Task.BOXES, "mask-rcnn.json"),
    ],
)
def test_predictions_are_named_after_their_model(name, task, file):
    assert file_name(name, task) == file
