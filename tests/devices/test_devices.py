"""Everything that runs a model: on the machine's GPU, or else on a pretended second one, where a stray tensor fails."""

import contextlib
from types import SimpleNamespace

import numpy as np
import pytest

from lederr.commands.audit import audit
from lederr.commands.predict import predict
from lederr.commands.train import train
from lederr.detectors.opinions.inspector import Inspector
from lederr.scenes import THINGS, write_scenes
from lederr.structures import Task
from lederr.support.workers import Workers
from tests.detectors.rcnn.tiny import NEEDS, TINY, examples_of, scenes_dataset, settings, tiny_cascades
from tests.references import tiny

pytest.importorskip("detectron2", reason=NEEDS)

import torch
import transformers

from lederr.config import load_config
from lederr.detectors.opinions.training import train_inspector
from lederr.detectors.rcnn import trainer
from lederr.detectors.rcnn.ranks import Ranks
from lederr.detectors.rcnn.training import new_card
from lederr.detectors.regions.settings import RegionsSettings
from lederr.formats.images import read_image
from lederr.references.sam import Sam
from lederr.references.settings import SiglipSettings
from lederr.references.siglip import Siglip
from lederr.support.device import pick_device
from tests.devices.pretend import DeviceError, PretendGpus

pytestmark = pytest.mark.filterwarnings("ignore:.*CUDA is not available", "ignore:`torch.jit.script`")
ON_GPU = ["reference.device=cuda", "run.processes=1"]


@pytest.fixture
def gpus(monkeypatch):
    """This process is the second of Slurm's tasks on a node with two GPUs."""
    monkeypatch.delenv("LOCAL_RANK", raising=False)
    monkeypatch.setenv("SLURM_LOCALID", "1")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (7, 0))
    monkeypatch.setattr(torch.cuda, "set_device", lambda _: None)
    monkeypatch.setattr(torch.random, "fork_rng", lambda _: contextlib.nullcontext())
    with PretendGpus() as pretended:
        yield pretended


@pytest.fixture
def only_on_its_gpu(request):
    if torch.cuda.is_available():
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        yield
        assert torch.cuda.max_memory_allocated() > before
    else:
        gpus = request.getfixturevalue("gpus")
        yield
        assert gpus.convolved_on == {"cuda:1"}


@pytest.mark.parametrize(
    "mistake",
    [
        lambda on_gpu: on_gpu + torch.ones(2),
        lambda on_gpu: torch.cat([on_gpu[:1].exp(), torch.ones(2, device="cuda")]),
        lambda on_gpu: torch.nn.Linear(2, 1)(on_gpu),
        lambda on_gpu: torch.nn.Linear(2, 1).to(on_gpu.device)(on_gpu.cpu()),
        lambda on_gpu: torch.ones(2)[on_gpu > 0],
        lambda on_gpu: np.asarray(on_gpu.new_zeros(3)),
    ],
)
def test_the_pretence_fails_where_cuda_would(gpus, mistake):
    on_gpu = torch.from_numpy(np.ones(2, np.float32)).to(pick_device("cuda"))
    assert (on_gpu[torch.tensor([0])] * torch.tensor(2)).cpu().numpy() == 2
    with pytest.raises(DeviceError):
        mistake(on_gpu)


@pytest.mark.parametrize(
    ("task", "rank", "visible", "own"), [("0", None, 2, 0), ("3", None, 2, 1), ("3", None, 1, 0), ("0", "1", 2, 1)]
)
def test_each_task_or_rank_takes_its_own_gpu(gpus, monkeypatch, task, rank, visible, own):
    monkeypatch.setenv("SLURM_LOCALID", task)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: visible)
    if rank:
        monkeypatch.setenv("LOCAL_RANK", rank)
    assert pick_device("cuda") == torch.device("cuda", own)


@pytest.mark.usefixtures("only_on_its_gpu")
@pytest.mark.parametrize(("task", "recipe"), [("semantic", "regions"), ("boxes", "paper")])
def test_the_cascade_trains_and_audits(tmp_path, task, recipe):
    small = ["solver.steps=1", "train.scenes=3", "crops.max_side=96", "noise.rate=0.9", "solver.precision=fp32"]
    metrics = train(tmp_path, overrides=[*TINY, *small, f"data.task={task}", f"recipe={recipe}", "runtime.device=cuda"])
    assert metrics["validation"]["images"] == 1


@pytest.mark.usefixtures("only_on_its_gpu")
def test_an_audit_trains_its_own_sharpener_and_cascades(tmp_path):
    scenes = write_scenes(tmp_path, Task.SEMANTIC, 6, 0)
    small = ["regions.sharpener.min_blurred=1", "regions.sharpener.max_steps=1", "regions.max_copies=1", "report.top=0"]
    small += ["regions.min_labels=1", "regions.min_errors=1", tiny_cascades("solver.steps=1", "solver.precision=fp32")]
    given = {"images": scenes.images, "predictions": scenes.predictions, "classes": scenes.classes, "only": THINGS}
    assert audit(scenes.labels, detector="cascade", overrides=[*ON_GPU, *small], **given).findings


def test_several_gpus_keep_the_activations_in_timms_norm_layers(tmp_path, gpus, monkeypatch):
    overrides = ["model.backbone=regnetx_002", "model.width=8", "crops.size=64"]
    examples, device = examples_of(scenes_dataset(tmp_path, "boxes", 1), *overrides), pick_device("cuda")
    card = new_card(examples, {}, settings()[1], Ranks(device))
    monkeypatch.setattr(trainer, "DistributedDataParallel", lambda model, _: model)
    alone, synced = (trainer.Trainer(card, examples.recipe, Ranks(device, 0, count)).model.eval() for count in (1, 2))
    assert any(isinstance(layer, torch.nn.SyncBatchNorm) for layer in synced.modules())
    images = torch.randn(1, 12, 32, 32, device=device)
    assert torch.equal(alone.backbone(images)["p2"], synced.backbone(images)["p2"])


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder, size = tmp_path_factory.mktemp("models"), {"height": 64, "width": 64}
    torch.manual_seed(0)
    tiny.dinov2(transformers).save_pretrained(folder / "dinov2")
    tiny.mask_rcnn(folder)
    padded = {"size": size, "do_pad": True, "pad_size": {"height": 96, "width": 96}}
    for build in (tiny.yolos, tiny.segformer, tiny.mask2former):
        tiny.save(folder / build.__name__, build(transformers, THINGS), transformers.DetrImageProcessor(**padded))
    return folder


@pytest.mark.usefixtures("only_on_its_gpu")
@pytest.mark.parametrize("task", [Task.INSTANCES, Task.SEMANTIC])
def test_self_trains_and_predicts_seen_and_unseen_images(models, tmp_path, task):
    scenes = write_scenes(tmp_path, task, 3, 0)
    own = {"backbone": models / "dinov2", "folds": 2, "width": 8, "min_steps": 2, "max_steps_gpu": 2, "cache_gb": 1e-9}
    overrides = [*ON_GPU, "reference.min_score=0", *(f"reference.self.{key}={value}" for key, value in own.items())]
    given = {"labels": scenes.labels, "classes": scenes.classes, "overrides": overrides}
    predict(scenes.images, reference="self", out=tmp_path / "out", **given)


@pytest.mark.usefixtures("only_on_its_gpu")
def test_self_embeds_whole_images(models, tmp_path):
    images = write_scenes(tmp_path, Task.BOXES, 4, 0).images
    overrides = [*ON_GPU, f"reference.self.backbone={models}/dinov2"]
    report = audit([0, 1, 0, 1], images=images, reference="self", overrides=overrides)
    assert report.summary["counts"]["audited_images"] == 4


@pytest.mark.usefixtures("only_on_its_gpu")
@pytest.mark.parametrize("name", ["yolos", "segformer", "mask2former", "rcnn.yaml"])
def test_a_frozen_model_predicts(models, tmp_path, name):
    own = ["reference.max_side=112", f"reference.detectron2.classes={models}/names.txt"]
    images = write_scenes(tmp_path, Task.BOXES, 1, 0).images
    predict(images, reference=models / name, out=tmp_path / "out", overrides=[*ON_GPU, *own])


@pytest.mark.usefixtures("only_on_its_gpu")
@pytest.mark.parametrize("with_masks", [False, True])
def test_the_inspector_learns_and_gives_its_opinion(tmp_path, with_masks):
    dataset = scenes_dataset(tmp_path, "instances", 2)
    samples = [(fold, entry.load()) for fold, entry in enumerate(dataset.entries)]
    config = load_config(["regions.opinions.inspector.max_steps=3", "reference.device=cuda"])
    state = train_inspector(
        samples, dataset.classes, with_masks, config.section("regions", RegionsSettings).opinions, 0, Workers(1)
    )
    inspector = Inspector.of(state, with_masks, "cuda")
    sample = samples[0][1]
    assert len(inspector(read_image(sample.image), sample.labels.regions, 0).iou) == len(sample.labels.regions)


@pytest.mark.usefixtures("only_on_its_gpu")
def test_sam_outlines_a_box():
    sam = Sam(load_config().values["reference"]["sam"]["model"], "cuda", 128)
    assert len(sam.masks(np.zeros((40, 40, 3), np.uint8), [(5, 5, 30, 30)])) == 1


@pytest.mark.usefixtures("only_on_its_gpu")
def test_siglip_names_a_box(tmp_path, monkeypatch):
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = transformers.SiglipConfig(text_config=sizes, vision_config=sizes | {"image_size": 32})
    transformers.SiglipModel(config).save_pretrained(tmp_path)
    processor = SimpleNamespace(
        tokenizer=lambda texts, **_: SimpleNamespace(input_ids=torch.ones(len(texts), 4, dtype=torch.long)),
        image_processor=transformers.SiglipImageProcessor(size={"height": 32, "width": 32}),
    )
    monkeypatch.setattr(transformers.AutoProcessor, "from_pretrained", lambda *_, **__: processor)
    siglip = Siglip(SiglipSettings(True, str(tmp_path), 1, "{}"), THINGS, "cuda")
    assert siglip.chances(np.zeros((40, 40, 3), np.uint8), [(5, 5, 30, 30)]).shape == (1, len(THINGS))
