import subprocess
import sys

import numpy as np
import pytest

from lederr.detectors.rcnn.frames import TrainingFrames
from lederr.structures import Classes, Entry, ImageInfo, Layer, Task
from lederr.support.errors import InputError
from tests.detectors.rcnn.tiny import examples_of, scenes_dataset
from tests.tasks import WITH_PLACES

WHOLE_FRAMES = ["crops.size=320", "crops.zoom=[1,1]", "crops.mirror=false", "noise.rate=0.5"]


@pytest.fixture(scope="module", params=WITH_PLACES)
def dataset(request, tmp_path_factory):
    return scenes_dataset(tmp_path_factory.mktemp("scenes"), request.param)


def test_an_example_depends_on_its_number_and_the_seed_alone(dataset):
    forwards, backwards = examples_of(dataset), examples_of(dataset)
    first = [forwards[number].composite for number in range(6)]
    again = [backwards[number].composite for number in reversed(range(6))][::-1]
    assert all(map(np.array_equal, first, again))
    assert len({composite.tobytes() for composite in first}) == 6
    assert not np.array_equal(first[0], examples_of(dataset, "seed=1")[0].composite)


@pytest.mark.parametrize("recipe", ["paper", "regions"])
def test_the_targets_lie_where_the_labels_were_changed(dataset, recipe):
    common = [f"recipe={recipe}", "crops.focus=0", "composite.image=false"]
    noisy, clean = examples_of(dataset, *common, "noise.rate=0.6"), examples_of(dataset, *common, "noise.rate=0")
    errors = 0
    for number in range(12):
        example = noisy[number]
        changed = (example.composite[..., :3] != clean[number].composite[..., :3]).any(axis=2)
        assert not len(clean[number].boxes)
        marked = np.zeros_like(changed)
        for left, top, right, bottom in example.boxes.round().astype(int):
            marked[max(top - 1, 0) : bottom + 1, max(left - 1, 0) : right + 1] = True
            assert changed[top:bottom, left:right].any()
            errors += 1
        assert (changed & ~marked).sum() <= 0.01 * changed.sum()
        if dataset.task is Task.SEMANTIC:
            assert np.array_equal(example.masks.any(axis=0), changed)
    assert errors >= 6


def test_t_copies_repeat_their_errors_and_fresh_ones_do_not(dataset):
    def different_label_sets(copies):
        examples = examples_of(dataset, *WHOLE_FRAMES, f"crops.copies={copies}")
        return len({examples[number].composite[..., 3:6].tobytes() for number in range(4 * 5)})

    assert 4 < different_label_sets(2) <= 4 * 2 < different_label_sets("null")


def test_focus_puts_more_errors_into_the_crops(dataset):
    def with_errors(focus):
        examples = examples_of(dataset, f"crops.focus={focus}", "crops.size=64")
        return sum(len(examples[number].boxes) > 0 for number in range(40))

    assert with_errors(1) > 1.5 * with_errors(0)


def test_a_flipped_label_is_a_region_of_full_quality(dataset):
    examples = examples_of(dataset, *WHOLE_FRAMES, "noise.mix={drop:0,flip:1,spawn:0}")
    batch = [examples[number] for number in range(4)]
    errors, perfect = sum(len(one.boxes) for one in batch), sum((one.quality == 1).sum() for one in batch)
    assert perfect >= 0.6 * errors > 0
    for example in batch:
        inside, boxes = example.probes.points[:, 0], example.probes.boxes[:, None]
        assert ((inside >= boxes[..., :2] - 0.5) & (inside <= boxes[..., 2:] + 0.5)).all()


@pytest.mark.parametrize(("stride", "kept"), [(1, (256, 512)), (2, (256, 512)), (8, (128, 256))])
def test_a_large_frame_keeps_exact_classes_and_at_most_a_quarter_size_of_probabilities(stride, kept):
    class_map = np.zeros((1024, 2048), np.int16)
    class_map[:, 1001] = 1
    planes = np.zeros((2, 1024 // stride, 2048 // stride), np.float32)
    planes[0, :, : 1024 // stride] = planes[1, :, 1024 // stride :] = 1
    entry = Entry(ImageInfo("a", 2048, 1024), Layer(class_map=class_map), Layer((), class_map, planes))
    prediction = TrainingFrames([entry], Classes.of_objects("ab"), 100, False, 0)[0].sample.prediction
    assert prediction.probabilities.shape[1:] == kept
    assert np.array_equal(prediction.probabilities[1].mean(0), np.arange(kept[1]) >= kept[1] / 2)
    assert np.array_equal(prediction.class_map, class_map)


def test_an_unreadable_image_is_named_and_left_out(tmp_path, capsys):
    dataset = scenes_dataset(tmp_path, "boxes", count=2)
    first, second = (entry.image.path for entry in dataset.entries)
    first.write_bytes(b"no image")
    examples = examples_of(dataset)
    assert all(examples[number].composite.any() for number in range(4))
    assert capsys.readouterr().err.count(first.name) == 1
    second.write_bytes(b"no image")
    with pytest.raises(InputError, match="no other training image"):
        examples_of(dataset)[0]


@pytest.mark.parametrize(
    "call", ["from lederr.commands.train import train as f", "from lederr.detectors.rcnn import load_run as f"]
)
def test_without_detectron2_there_is_one_clear_error(call):
    script = f"import sys\nsys.modules['detectron2'] = sys.modules['torch'] = None\n{call}\nf('run')"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert "InputError" in done.stderr.splitlines()[-1]
    assert "needs detectron2" in done.stderr.splitlines()[-1]
