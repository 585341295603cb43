import json
import pickle
import shutil
import subprocess
import sys
import threading
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import lederr
from lederr.commands.predict import predict
from lederr.config import load_config
from lederr.references.outlining import with_outlines
from lederr.references.pretrained import helpers_of_self
from lederr.references.settings import ReferenceSettings
from lederr.scenes import STUFF, THINGS, write_scenes
from lederr.structures import VOID, Finding, Kind, Task
from lederr.structures.boxes import areas, box_array
from lederr.structures.masks import crop_of
from lederr.structures.overlap import region_iou
from lederr.support.errors import InputError
from lederr.support.workers import Workers
from tests.references.tiny import mask2former, mask_rcnn, save, segformer, yolos


@pytest.fixture(scope="module")
def detector(transformers, tmp_path_factory):
    """Finds five crates in any image."""
    model = yolos(transformers, ("zebra", "Crate"))
    model.class_labels_classifier.layers[-1].bias.data[1] = 5
    processor = transformers.YolosImageProcessor(size={"shortest_edge": 48, "longest_edge": 64})
    return save(tmp_path_factory.mktemp("models") / "crates", model, processor)


@pytest.fixture
def scenes(tmp_path):
    return write_scenes(tmp_path / "scenes", Task.INSTANCES, 6, seed=0)


@pytest.fixture
def maps(tmp_path, read):
    scenes = write_scenes(tmp_path / "maps", Task.SEMANTIC, 2, seed=0)
    return read(scenes.labels, images=scenes.images, classes=scenes.classes)


def test_a_detector_speaks_of_the_classes_that_it_shares(gather, read, scenes, detector):
    (scenes.images / "scene_0002.jpg").write_bytes(b"broken")
    predictions = gather(read(scenes.labels, images=scenes.images), references=[detector]).predictions
    assert predictions.covered == {THINGS.index("crate")}
    assert not predictions.has_outlines
    assert [region.category for region in predictions.layers[0].load().regions] == [THINGS.index("crate")] * 5
    assert "no class for ball, cone, star" in predictions.notices[0]
    assert predictions.layers[1] is None
    assert [fault.file for fault in predictions.faults] == ["scene_0002.jpg"]


def test_predictions_are_reused_until_an_input_changes(tmp_path, gather, read, scenes, detector, capsys):
    model = shutil.copytree(detector, tmp_path / "crates")

    def is_reused(*overrides):
        gather(read(scenes.labels, images=scenes.images), references=[model], overrides=overrides)
        return "reusing" in capsys.readouterr().err

    assert [is_reused(), is_reused()] == [False, True]
    document = json.loads(scenes.labels.read_text())
    scenes.labels.write_text(json.dumps(document | {"annotations": document["annotations"][1:]}))
    assert is_reused(), "a frozen model does not depend on the labels"
    shutil.copy(scenes.images / "scene_0001.jpg", scenes.images / "scene_0002.jpg")
    assert not is_reused()
    (model / "config.json").write_text((model / "config.json").read_text().replace("Crate", "cone"))
    assert not is_reused()
    (tmp_path / "saved/crates.json").write_text("[]")
    assert not is_reused()
    assert not is_reused("+reference.aliases.cone=star")


def test_only_new_pixels_are_predicted(tmp_path, gather, read, scenes, detector, monkeypatch):
    from lederr.references import images

    def regions():
        layers = gather(read(scenes.labels, images=scenes.images), references=[detector]).predictions.layers
        return [layer.load().regions for layer in layers]

    before, read_image, seen = regions(), images.read_image, []
    monkeypatch.setattr(images, "read_image", lambda image: seen.append(image.name) or read_image(image))
    (scenes.images / "scene_0001.jpg").rename(scenes.images / "renamed.jpg")
    scenes.labels.write_text(scenes.labels.read_text().replace("scene_0001", "renamed"))
    Image.open(scenes.images / "scene_0002.jpg").rotate(180).save(scenes.images / "scene_0002.jpg")
    after = regions()
    assert seen == ["scene_0002.jpg"]
    assert after[:1] + after[2:] == before[:1] + before[2:]
    shutil.rmtree(tmp_path / "saved")
    assert regions() == after


def test_a_killed_run_goes_on_where_it_stopped(gather, read, scenes, detector, monkeypatch):
    from lederr.references import images

    read_image, seen = images.read_image, []

    def dying(image):
        seen.append(image.name)
        if len(seen) == 5:
            raise KeyboardInterrupt
        return read_image(image)

    monkeypatch.setattr(images, "read_image", dying)
    dataset = read(scenes.labels, images=scenes.images)
    with pytest.raises(KeyboardInterrupt):
        gather(dataset, references=[detector])
    assert all(gather(dataset, references=[detector]).predictions.layers)
    assert seen[5:] == ["scene_0005.jpg", "scene_0006.jpg"]


def test_predict_runs_on_a_cluster_without_labels_and_only_workers_load_the_model(
    tmp_path, scenes, detector, monkeypatch
):
    from lederr.references import huggingface

    distributed = pytest.importorskip("distributed", reason="needs the `cluster` extra")
    alone = predict(scenes.images, reference=detector, out=tmp_path / "alone.json")
    load, threads = huggingface._load, []
    monkeypatch.setattr(huggingface, "_load", lambda name: threads.append(threading.current_thread()) or load(name))
    with distributed.LocalCluster(1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None) as pool:
        shared = predict(
            scenes.images, reference=detector, out=tmp_path / "shared.json", cluster=pool.scheduler_address
        )
    assert threads and threading.current_thread() not in threads
    results = json.loads(shared.read_text())
    assert results == json.loads(alone.read_text())
    assert (len(results), results[0]["file_name"], results[0]["category_id"]) == (30, "scene_0001.jpg", 1)


@pytest.mark.parametrize(("favourite", "expected"), [(0, STUFF.index("grass")), (1, VOID)])
def test_a_segmenter_makes_no_claim_where_it_sees_a_foreign_class(
    transformers, tmp_path, gather, maps, favourite, expected
):
    model = segformer(transformers, ("grass", "sea"))
    model.decode_head.classifier.bias.data[favourite] = 5
    folder = save(tmp_path / "model", model, transformers.SegformerImageProcessor(size={"height": 64, "width": 64}))
    assert (gather(maps, references=[folder]).predictions.layers[0].load().class_map == expected).all()


def test_a_query_segmenter_serves_masks_and_label_maps(transformers, tmp_path, gather, read, scenes, maps):
    import torch

    torch.manual_seed(0)
    processor = transformers.Mask2FormerImageProcessor(size={"height": 64, "width": 64})
    folder = save(tmp_path / "model", mask2former(transformers, ("star", "cone")), processor)

    predictions = gather(read(scenes.labels, images=scenes.images), references=[folder]).predictions
    regions = predictions.layers[0].load().regions
    assert predictions.has_outlines and regions
    assert all(region.outline and crop_of(region, (240, 320)).box == region.box for region in regions)
    probabilities = gather(maps, references=[folder]).predictions.layers[0].load().probabilities
    assert probabilities[-2:].sum(0) == pytest.approx(1, abs=0.01)


def test_unfit_models_are_refused(tmp_path, gather, read, scenes, maps, detector):
    dataset = read(scenes.labels, images=scenes.images)
    with pytest.raises(InputError, match="label maps need a semantic segmenter"):
        gather(maps, references=[detector])
    with pytest.raises(InputError, match="shares no class name"):
        gather(dataset, references=[detector], overrides=["+reference.aliases.crate=lorry"])
    with pytest.raises(InputError, match="cannot be loaded as a model"):
        gather(dataset, references=[scenes.images])
    with pytest.raises(InputError, match="device=abacus"):
        gather(dataset, references=[detector], overrides=["reference.device=abacus"])


def test_predict_never_replaces_a_users_files(tmp_path, scenes, detector):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/notes.txt").write_text("keep")
    for out in (tmp_path / "mine", scenes.labels, scenes.images / "out.json"):
        with pytest.raises(InputError, match="choose another --out"):
            predict(scenes.images, reference=detector, labels=scenes.labels, out=out)
    assert (tmp_path / "mine/notes.txt").read_text() == "keep"


def test_a_folder_of_other_predictions_is_not_replaced(tmp_path, gather, maps, detector):
    (tmp_path / "saved/crates").mkdir(parents=True)
    np.savez(tmp_path / "saved/crates/mine.npz", [1])
    with pytest.raises(InputError, match="holds other files"):
        gather(maps, references=[detector])


def test_without_torch_one_message_says_what_to_install(tmp_path, scenes):
    program = "import sys; sys.modules['torch'] = None; from lederr.cli.app import main; main()"
    arguments = ["predict", scenes.images, "--reference", "self", "--labels", scenes.labels, "--out", tmp_path / "out"]
    done = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True, text=True, check=False)
    assert done.returncode == 2
    assert done.stderr.count("\n") == 1
    assert "[models]" in done.stderr


def test_a_detectron2_model_runs_from_its_config_and_weights(transformers, tmp_path, gather, read, scenes):
    pytest.importorskip("detectron2", reason="needs detectron2")
    import torch

    file, state = mask_rcnn(tmp_path)
    (tmp_path / "model.pkl").write_bytes(pickle.dumps({"model": {name: v.numpy() for name, v in state.items()}}))
    torch.save({"model": dict(list(state.items())[:5])}, tmp_path / "part.pth")
    dataset = read(scenes.labels, images=scenes.images)

    def regions(**settings):
        overrides = [f"reference.detectron2.{key}={value}" for key, value in settings.items()]
        return gather(dataset, references=[file], overrides=overrides).predictions.layers[0].load().regions

    names = tmp_path / "names.txt"
    found = regions(classes=names)
    assert found and all(region.category == THINGS.index("star") and region.outline for region in found)
    assert regions(classes=names, weights=tmp_path / "model.pkl", trust=True) == found
    with pytest.raises(InputError, match="2 classes, and 0 names"):
        regions()
    with pytest.raises(InputError, match="does not fit the config"):
        regions(classes=names, weights=tmp_path / "part.pth")
    (tmp_path / "model.pkl").write_bytes(pickle.dumps({}))
    with pytest.raises(InputError, match="can run code"):
        regions(classes=names, weights=tmp_path / "model.pkl")


@pytest.fixture(scope="module")
def photo(transformers, shared_data, read, tmp_path_factory):
    """The COCO image whose two labels, of different classes, are the largest."""
    document = json.loads((shared_data / "coco/instances.json").read_text())
    by_image = {}
    for label in document["annotations"]:
        by_image.setdefault(label["image_id"], []).append(label)
    fitting = [labels for labels in by_image.values() if len({a["category_id"] for a in labels}) == len(labels) == 2]
    labels = max(fitting, key=lambda labels: min(label["area"] for label in labels))
    images = [image for image in document["images"] if image["id"] == labels[0]["image_id"]]
    names = {label["category_id"] for label in labels} | {5, 25}
    categories = [category for category in document["categories"] if category["id"] in names]
    file = tmp_path_factory.mktemp("photo") / "labels.json"
    file.write_text(json.dumps({"images": images, "annotations": labels, "categories": categories}))
    return read(file, images=shared_data / "coco/images")


def test_detr_siglip_and_sam_on_a_real_photograph(gather, photo):
    sample = photo.entries[0].load()
    label = sample.labels.regions[int(np.argmin(areas(box_array(sample.labels.regions))))]
    panel = gather(photo, references=["facebook/detr-resnet-50", "siglip"], overrides=["reference.sam.enabled=true"])
    same = [region for region in panel.predictions.layers[0].load().regions if region.category == label.category]
    assert region_iou([label], same, sample.image.shape, by_mask=False).max() > 0.8

    box, giraffe = label.replace(outline=None, place=None), photo.classes.names.index("giraffe")
    wrong = Finding(Kind.MISSING, box.replace(category=giraffe), giraffe, score=0.41)
    [siglip], right = panel.crop_voters(photo, []), Finding(Kind.MISSING, box, label.category, score=0.4)
    [(wrong, right)] = panel.with_opinion(siglip, photo, [[wrong, right]])
    assert right.score > wrong.score
    assert next(iter(right.candidates)) == label.category
    assert [row["name"] for row in panel.weights] == ["facebook/detr-resnet-50", "google/siglip-base-patch16-224"]
    moved = Finding(Kind.MISPLACED, label, label.category, box)
    [(right, moved)] = with_outlines(photo, [[right, moved]], panel.settings, False, [])
    assert right.region.outline == moved.replacement.outline is not None
    assert region_iou([label], [right.region], sample.image.shape, by_mask=True)[0, 0] > 0.75


def test_fixes_get_outlines_by_default_and_a_model_that_fails_only_leaves_a_notice(photo, tmp_path):
    document = json.loads(photo.path.read_text())
    lost = document["annotations"].pop()
    seen = [{name: lost[name] for name in ("image_id", "category_id", "bbox")} | {"score": 0.9}]

    def missing(**options):
        report = lederr.audit(document, predictions=seen, images=photo.entries[0].image.path.parent, **options)
        [finding] = [one for one in report.findings if one["kind"] == "missing"]
        return finding, " ".join(report.summary["notices"])

    finding, _ = missing()
    assert not finding.get("box_only") and finding["area"] < 0.9 * lost["bbox"][2] * lost["bbox"][3]
    assert missing(detector="difference")[0]["box_only"]
    finding, notices = missing(overrides=[f"reference.sam.model={tmp_path}"])
    assert finding["box_only"] and "SAM could not outline" in notices
    with pytest.raises(InputError, match="cannot be loaded"):
        missing(overrides=[f"reference.sam.model={tmp_path}", "reference.sam.enabled=true"])


def test_a_pretrained_model_votes_only_where_it_knows_the_names_and_sees_the_objects(photo, tmp_path):
    def helpers(names, *overrides):
        settings = load_config(overrides).section("reference", ReferenceSettings)
        renamed = replace(photo, classes=replace(photo.classes, names=tuple(names)))
        return helpers_of_self(renamed, settings, 0, [], Workers(1))

    names = photo.classes.names
    assert helpers(names) == ["facebook/detr-resnet-50"]
    assert helpers(["toaster", "carrot", "toothbrush", "kite"]) == []
    assert helpers(f"sort {number}" for number in range(len(names))) == []
    assert helpers(names, "reference.pretrained=null") == helpers(names, f"reference.pretrained={tmp_path}") == []
