import json
import os
import subprocess
import sys
from importlib import import_module
from inspect import signature

import pytest

from lederr.scenes import write_scenes
from lederr.structures import Task


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    return write_scenes(tmp_path_factory.mktemp("scenes"), Task.BOXES, 8, seed=0)


def test_the_demo_prints_the_ap_that_evaluate_measures(cli, tmp_path):
    quick = "regions.max_copies=3", "regions.folds=2", "regions.opinions.inspector.max_steps=30"
    printed = cli("demo", "--out", tmp_path, "--task", "boxes", *quick).stdout
    scores = json.loads(cli("evaluate", tmp_path / "injected/errors.json", tmp_path / "errors.json", "--json").stdout)
    assert scores["AP50"] > 70 and f"{scores['AP']:.1f}" in printed
    assert str(tmp_path / "report.html") in printed
    assert (tmp_path / "report.html").read_text().count("data:image/jpeg") == 200


def test_names_that_the_terminal_cannot_show_are_escaped(cli, tmp_path):
    image = {"id": 1, "file_name": "猫.png", "width": 99, "height": 99}
    box = {"id": 1, "image_id": 1, "category_id": 1, "bbox": [5, 5, 20, 20]}
    labels = {"images": [image], "categories": [{"id": 1, "name": "猫"}], "annotations": [box]}
    (tmp_path / "labels.json").write_text(json.dumps(labels))
    (tmp_path / "seen.json").write_text(json.dumps([box | {"bbox": [x, x, 20, 20], "score": 1} for x in (5, 50)]))
    (tmp_path / "images").mkdir()
    plain = {"cwd": tmp_path, "env": os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}}
    assert "\\u732b" in cli("check", "labels.json", **plain).stdout
    cli("audit", "labels.json", "--predictions", "seen.json", "--detector", "difference", "--out", "audit", **plain)
    assert "applied: 1" in cli("fix", "audit", "--min-score", 0, "--out", "fixed.json", **plain).stdout


def test_help_loads_no_heavy_library():
    code = "import sys, lederr, lederr.cli.app; print(*{'numpy', 'torch', 'hydra', 'cv2'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"


def test_copies_have_errors_of_their_own_and_repeat_exactly(cli, scenes, tmp_path):
    cli("inject", scenes.labels, "--out", tmp_path / "two", "--copies", 2)
    cli("inject", scenes.labels, "--out", tmp_path / "one")
    first, second, single = (
        (tmp_path / name / "labels/labels.json").read_bytes() for name in ("two/0", "two/1", "one")
    )
    assert single == first != second


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("audit absent.json --predictions {predictions} --out out", "absent.json"),
        ("audit {labels} --predictions absent.json --out out", "absent.json"),
        ("audit {labels} --predictions {predictions} --out out --detector best", "best: is no detector"),
        ("audit {labels} --predictions {predictions} --out out regions.tres=1", "tres"),
        ("audit {labels} --predictions {predictions} --out out regions.folds=1", "folds"),
        ("audit {labels} --predictions {predictions} --out out stray", "stray"),
        ("inject {labels} --out out --rate 2", "rate must lie between 0 and 1"),
        ("evaluate {predictions} {labels}", "predictions.json"),
        ("benchmark imagenet", "imagenet: is no benchmark"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_nothing(cli, scenes, tmp_path, arguments, named):
    done = cli(*(word.format(**vars(scenes)) for word in arguments.split()), status=2, cwd=tmp_path)
    assert named in done.stderr and done.stderr.count("\n") == 1
    assert not list(tmp_path.iterdir())


def test_one_unreadable_file_is_a_fault_and_the_audit_goes_on(cli, tmp_path):
    maps = write_scenes(tmp_path, Task.SEMANTIC, 6, seed=0)
    broken = maps.predictions / "scene_0003.npz"
    broken.write_bytes(broken.read_bytes()[:200])
    cli("audit", maps.labels, "--predictions", maps.predictions, "--classes", maps.classes, "--out", tmp_path / "out")
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert "scene_0003.npz" in summary["faults"][0]["examples"][0]
    assert summary["counts"]["findings"] > 0


@pytest.mark.parametrize(("task", "name"), [(Task.BOXES, "coco"), (Task.SEMANTIC, "camvid")])
def test_a_benchmark_runs_cleanlab_beside_our_detectors(cli, tmp_path, task, name):
    data = write_scenes(tmp_path, task, 10, seed=0)
    case = f"{{labels:{data.labels.name},predictions:[{data.predictions.name}],inject:{{rate:0.2}}}}"
    settings = [f"benchmark.root={tmp_path}", f"+benchmark.cases.small={case}", "data.only=null", "data.ignore=null"]
    done = cli("benchmark", name, "--case", "small", "--json", "--out", tmp_path / "kept", *settings)
    rows = {row["detector"]: row for row in json.loads(done.stdout)["small"]}
    assert {"regions", "difference", "confident", "uncertainty", "cleanlab", "labels alone"} <= set(rows)
    assert rows["difference"]["AP50"] > rows["labels alone"]["AP50"]
    assert rows["cleanlab"]["AP50"] > 10


@pytest.mark.parametrize("name", ["compare", "inject", "predict", "review"])
def test_each_option_is_a_keyword_of_its_function(name):
    command, function = import_module(f"lederr.cli.commands.{name}"), import_module(f"lederr.commands.{name}")
    own = {"context", "words", "as_json", "copies", "no_browser"}
    assert signature(command.command).parameters.keys() - own <= signature(getattr(function, name)).parameters.keys()
