"""A script that saves untrained Ultralytics models, their exports, and what Ultralytics itself predicts with them.

It has a process of its own, as importing Ultralytics changes the one that it is in.
"""

import json
import sys
from pathlib import Path

import numpy as np
from PIL import Image

HEADS = {"detect": ["Detect", []], "segment": ["Segment", [8, 16]], "obb": ["OBB", [1]], "pose": ["Pose", [[3, 3]]]}
MODELS = {
    "detect": ("detect", {}),
    "segment": ("segment", {"dynamic": True}),
    "obb": ("obb", {}),
    "pose": ("pose", {"batch": 2}),
    "suppressed": ("segment", {"nms": True, "conf": 0.05}),
}
SIDE, LEAST = 96, 0.4


def architecture(task, classes):
    head, arguments = HEADS[task]
    backbone = [[-1, 1, "Conv", [16, 3, 2]] for _ in range(5)]
    layers = {"backbone": backbone, "head": [[[2, 3, 4], 1, head, ["nc", *arguments]]]}
    return json.dumps({"nc": classes, "kpt_shape": [3, 3], **layers})


def save_classifier(folder, images, names):
    import torch
    from ultralytics import YOLO
    from ultralytics.data.augment import classify_transforms

    layers = {"backbone": [[-1, 1, "Conv", [16, 3, 2]]] * 2, "head": [[-1, 1, "Classify", ["nc"]]]}
    (config := Path(folder, "classify.yaml")).write_text(json.dumps({"nc": len(names), **layers}))
    torch.manual_seed(0)
    network = YOLO(config, task="classify").model
    network.model[-1].linear.weight.data.mul_(3000)  # so that the picture matters ...
    usual = network.eval()(torch.full((1, 3, SIDE, SIDE), 0.45))[1][0]
    network.model[-1].linear.bias.data -= usual.detach()  # ... and no class always wins
    network.names, network.args = dict(enumerate(names)), {"imgsz": SIDE, "task": "classify"}
    network.transforms = classify_transforms(SIDE)  # as training leaves them
    torch.save({"model": network.eval(), "train_args": network.args}, weights := config.with_suffix(".pt"))
    chances = [result.probs.data.tolist() for result in YOLO(weights).predict(images, verbose=False)]
    config.with_suffix(".json").write_text(json.dumps(chances))
    YOLO(weights).export(format="onnx", simplify=False)


def main(folder, images, *names):
    import torch
    from ultralytics import YOLO

    for name, (task, export) in MODELS.items():
        torch.manual_seed(0)
        (config := Path(folder, f"{name}.yaml")).write_text(architecture(task, len(names)))
        model = YOLO(config, task=task)
        network = model.model
        # As it is made, it gives every image the same faint scores.
        for layer in network.modules():
            if isinstance(layer, torch.nn.BatchNorm2d):
                layer.momentum = 1.0
        for branch in network.model[-1].cv3:
            branch[-1].bias.data.fill_(-0.9)
        for branch in network.model[-1].cv2:
            branch[-1].bias.data.copy_(-0.6 * torch.arange(16).repeat(4))
        pictures = np.stack([Image.open(file).resize((SIDE, SIDE)) for file in sorted(Path(images).iterdir())])
        network.train()(torch.tensor(pictures).permute(0, 3, 1, 2) / 255)
        network.names, network.args = dict(enumerate(names)), {"imgsz": SIDE, "task": task}
        torch.save({"model": network.eval(), "train_args": network.args}, weights := config.with_suffix(".pt"))
        saved = {"project": folder, "name": name, "save_txt": True, "save_conf": True}
        YOLO(weights).predict(images, conf=LEAST, rect=False, verbose=False, **saved)
        YOLO(weights).export(format="onnx", simplify=False, **export)
    save_classifier(folder, images, names)


if __name__ == "__main__":
    main(*sys.argv[1:])
